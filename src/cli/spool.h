/* The folder in which each process of a recorded tree keeps its profile, PID.RANDOM.pb.gz. */
#pragma once

#include <limits.h>

#include "lib/profile/profile.h"

/* Workers may run as other users, so anybody may write into the inner folder. Its name is a secret
 * of the tree: nobody else may list either folder. */
struct spool {
    char outer[PATH_MAX], inner[PATH_MAX];
};

/* These two return an exit status, having reported a failure. The first sets PROFHTTP_OUTPUT. */
int spool_init(struct spool *spool);
int spool_collect(struct spool *spool, bool name_jit_frames, struct profile **sum, size_t *count);

void spool_remove(const struct spool *spool);
