/* What the processes of one tree share. Children inherit it, in memory or as PROFHTTP_TREE.
 * Allocates nothing. */
#pragma once

#include <sys/types.h>

#include "settings/settings.h"

#define TREE_VARIABLE "PROFHTTP_TREE"
#define TREE_VARIABLE_SIZE 160

struct tree_identity {
    uint64_t sandboxed; /* a seccomp filter, which children inherit, would kill us */
    uint64_t id;        /* names the socket; anybody can read it */
    uint64_t secret[2];
    uint64_t founder_pid;
    uint32_t founder_uid;
    uint32_t bad_folder;  /* a hash of the PROFHTTP_DUMP_DIR that an ancestor complained of */
    uint64_t port;        /* 0 if there is no server */
    uint64_t fingerprint; /* of the settings that a tree must agree on */
};

/* False if there is no tree in the environment, or its server has other settings than these: a
 * script that gives its program another port or token starts a tree of its own. */
bool tree_identity_inherit(char *const *environment, const struct settings *settings,
                           struct tree_identity *identity);
void tree_identity_create(const struct settings *settings, struct tree_identity *identity);

/* The entry for the environment; always of the same length. */
void tree_identity_format(const struct tree_identity *identity, char entry[TREE_VARIABLE_SIZE]);
