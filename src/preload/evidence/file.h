/* This process's file in PROFHTTP_DUMP_DIR.
 *
 * It is written through a descriptor of the service thread, which keeps working after a chroot or a
 * change of user. Its header is also mapped. The mapping holds the file's lock while that thread is
 * away, and lets any thread mark the file without needing a descriptor or a permission. */
#pragma once

#include "abi/evidence.h"
#include "base/buffer.h"

/* The service thread. */

/* Makes sure that there is a file to append to. *is_new says that it has no record yet. */
int evidence_file_open(bool *is_new);

/* Before the thread ends, and takes its descriptors with it. */
void evidence_file_close(void);

/* Starts a record in an empty buffer, for the caller to add the content to. */
void evidence_record_begin(struct buffer *record, enum evidence_type type);
int evidence_file_append(struct buffer *record);

size_t evidence_file_size(void);

/* Drops the records before that offset. Whenever the process dies, the later ones are whole. */
int evidence_file_drop_before(size_t offset);

/* Notes in the header whether the last records are missing. */
void evidence_file_set_failed(bool failed);

/* After evidence_file_leave(): removes the file, or else empties it. */
void evidence_file_remove(void);

/* The program's threads, also in their handlers. */

bool evidence_file_exists(void);

/* The process is leaving cleanly: marks the file so, and keeps another from being made. */
void evidence_file_leave(void);
bool evidence_file_is_left(void);

/* For when the service thread cannot remove the file. */
void evidence_file_remove_by_path(void);

/* It has not left after all. */
void evidence_file_come_back(void);

void evidence_file_after_fork(void);
