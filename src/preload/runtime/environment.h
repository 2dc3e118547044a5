/* What we put in the environment, for the programs that this one executes. In the constructor. */
#pragma once

/* Adds PROFHTTP_TREE. */
void environment_publish_tree(void);

/* Rewrites it in place. Safe anywhere. */
void environment_update_tree(void);

/* Replaces our relative path in LD_PRELOAD, which would fail after a change of directory. */
void environment_fix_preload(const char *own_path);

/* Makes the relative path of a setting absolute, in the environment too. */
void environment_anchor_path(const char *name, char *path);
