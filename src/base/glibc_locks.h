/* What the fields of glibc's locks mean. Their places are part of its ABI, and their meanings have
 * held since glibc 2.25. Safe anywhere, on a lock that other threads are using. */
#pragma once

#include <linux/futex.h>
#include <pthread.h>

#include "base/macro.h"

#define READ_FIELD(lock, field) __atomic_load_n(&(lock)->__data.field, __ATOMIC_RELAXED)

/* Bits of a mutex's kind. */
enum {
    MUTEX_TYPE_BITS = 3,
    MUTEX_IS_ROBUST = 16,
    MUTEX_INHERITS_PRIORITY = 32,
    MUTEX_HAS_CEILING = 64,
    MUTEX_IS_SHARED = 128,
    MUTEX_ELISION_BITS = 256 | 512,
};

/* The value of a plain lock's word while threads sleep on it. A ceiling lies above these bits. */
#define LOCK_WORD_CONTENDED 2
#define LOCK_WORD_BITS 0x7ffff

/* Bits of an rwlock's count of readers. */
enum {
    RWLOCK_IN_WRITE_PHASE = 1,
    RWLOCK_HAS_WRITER = 2, /* who may still be waiting for readers */
    RWLOCK_READERS_WAIT = 4,
    RWLOCK_ONE_READER = 8,
};

static inline bool mutex_may_be_held(const pthread_mutex_t *mutex) {
    return READ_FIELD(mutex, __lock) != 0;
}

static inline bool mutex_is_held(const pthread_mutex_t *mutex) {
    int bits = READ_FIELD(mutex, __kind) & MUTEX_HAS_CEILING ? LOCK_WORD_BITS : FUTEX_TID_MASK;
    return (READ_FIELD(mutex, __lock) & bits) != 0;
}

/* Whether one unlock would leave it held. */
static inline bool mutex_is_held_again(const pthread_mutex_t *mutex) {
    return (READ_FIELD(mutex, __kind) & MUTEX_TYPE_BITS) == PTHREAD_MUTEX_RECURSIVE &&
           READ_FIELD(mutex, __count) > 1;
}

/* glibc marks every robust mutex as shared. */
static inline bool mutex_may_be_shared(const pthread_mutex_t *mutex) {
    return READ_FIELD(mutex, __kind) & MUTEX_IS_SHARED;
}

/* 0 if it is free, and for a moment after it is taken. */
static inline pid_t mutex_owner(const pthread_mutex_t *mutex) {
    if (READ_FIELD(mutex, __kind) & (MUTEX_IS_ROBUST | MUTEX_INHERITS_PRIORITY))
        return READ_FIELD(mutex, __lock) & FUTEX_TID_MASK;
    return READ_FIELD(mutex, __owner);
}

static inline bool rwlock_stops_readers(const pthread_rwlock_t *rwlock) {
    unsigned readers = READ_FIELD(rwlock, __readers);
    return (readers & RWLOCK_HAS_WRITER) &&
           ((readers & RWLOCK_IN_WRITE_PHASE) ||
            READ_FIELD(rwlock, __flags) == PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
}

static inline bool rwlock_stops_writers(const pthread_rwlock_t *rwlock) {
    return READ_FIELD(rwlock, __readers) > RWLOCK_IN_WRITE_PHASE;
}

/* 0 if readers have it, whom glibc only counts. */
static inline pid_t rwlock_writer(const pthread_rwlock_t *rwlock) {
    return READ_FIELD(rwlock, __cur_writer);
}

static inline bool futex_command_waits(int command) {
    return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET;
}
