/* One request on one of civetweb's connections: read, check, answer, write. Its threads. */
#pragma once

#include <civetweb.h>

/* civetweb's callbacks of the same purpose. */
int connection_begins(const struct mg_connection *connection, void **data);
void connection_ends(const struct mg_connection *connection);
int connection_answer(struct mg_connection *connection);
int connection_refuse(struct mg_connection *connection, int status, const char *message);
