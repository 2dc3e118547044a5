/* Which of glibc's locks a thread is blocked on, and who holds it. All of it is read from outside.
 * Our threads. */
#pragma once

#include "abi/sample.h"
#include "core/collect/store.h"
#include "core/procfs/proc.h"

/* Where glibc's code is. */
struct glibc_code {
    struct address_range objects[2]; /* they differ before glibc 2.34 */
    struct address_range syscall, private_wait, rwlock[6], condition[3], others[2];
};

void glibc_code_init(struct glibc_code *code);

/* Whether the futex call is glibc's own, and not one that it passes on. */
bool glibc_made_call(const struct glibc_code *code, const struct proc_syscall *call);

/* For such a call. The first is a quick test, which spares reading the stack of an idle thread. */
bool glibc_call_may_be_for_lock(const struct proc_syscall *call);
struct program_lock glibc_find_lock(const struct glibc_code *code, const struct proc_syscall *call,
                                    const struct stack *stack);

/* The id of the thread that holds it, which may have ended or be another process's; or 0. */
pid_t glibc_find_holder(struct program_lock lock);
