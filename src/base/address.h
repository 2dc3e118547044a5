/* Internet addresses of both families. One of IPv4 is kept as ::ffff:a.b.c.d. Allocates nothing. */
#pragma once

#include <netinet/in.h>

#include "base/macro.h"

/* Enough for any URL that address_url() writes. */
#define URL_SIZE 64

struct in6_addr address_from_ipv4(in_addr_t address);

/* Takes either family, and IPv6 in brackets too. -EINVAL for anything else. */
int address_parse(const char *text, struct in6_addr *address);

bool address_is_loopback(struct in6_addr address);

/* 0.0.0.0 or ::, on which a server takes clients of every address of the machine. */
bool address_is_any(struct in6_addr address);

/* The URL by which this machine reaches a server that is bound to the address. Returns its length,
 * or -ERANGE. */
int address_url(struct in6_addr address, unsigned port, char *url, size_t size);
