#include "preload/tree/identity.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/number.h"

#define WORD_COUNT (sizeof(struct tree_identity) / sizeof(uint64_t))
#define WORD_DIGITS 16

_Static_assert(sizeof TREE_VARIABLE + WORD_COUNT * WORD_DIGITS < TREE_VARIABLE_SIZE, "");

static uint64_t fingerprint(const struct settings *settings) {
    const char *texts[] = {PROFHTTP_VERSION, settings->token, settings->token_file,
                           settings->address_file};
    uint64_t hash = hash_bytes(hash_mix(0, settings->port), &settings->bind, sizeof settings->bind);
    for (size_t i = 0; i < ELEMENTSOF(texts); i++)
        hash = hash_bytes(hash, texts[i], strlen(texts[i]));
    return hash;
}

bool tree_identity_inherit(char *const *environment, const struct settings *settings,
                           struct tree_identity *identity) {
    const char *text = environment_get(environment, TREE_VARIABLE);
    uint64_t words[WORD_COUNT];
    if (!text || strlen(text) != WORD_COUNT * WORD_DIGITS)
        return false;
    for (size_t i = 0; i < WORD_COUNT; i++) {
        const char *end = text + WORD_DIGITS;
        if (scan_u64(&text, end, 16, &words[i]) < 0 || text != end)
            return false;
    }
    memcpy(identity, words, sizeof words);
    return identity->sandboxed ||
           (identity->fingerprint == fingerprint(settings) && identity->port <= UINT16_MAX);
}

void tree_identity_create(const struct settings *settings, struct tree_identity *identity) {
    uint64_t random[3];
    random_bytes(random, sizeof random);
    *identity = (struct tree_identity){.id = random[0],
                                       .secret = {random[1], random[2]},
                                       .founder_pid = getpid(),
                                       .founder_uid = geteuid(),
                                       .fingerprint = fingerprint(settings)};
}

void tree_identity_format(const struct tree_identity *identity, char entry[TREE_VARIABLE_SIZE]) {
    uint64_t words[WORD_COUNT];
    memcpy(words, identity, sizeof words);
    char *next = stpcpy(entry, TREE_VARIABLE "=");
    for (size_t i = 0; i < WORD_COUNT; i++)
        for (int shift = 60; shift >= 0; shift -= 4)
            *next++ = "0123456789abcdef"[words[i] >> shift & 15];
    *next = '\0';
}
