#include "preload/evidence/file.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/crc32.h"
#include "base/file.h"
#include "base/lock.h"
#include "preload/evidence/folder.h"
#include "preload/runtime/gate.h"
#include "preload/runtime/process.h"

#define CREATION_WAIT (500 * NS_PER_MS)
#define NAME_SIZE 48

struct file {
    struct lock lock;                       /* over making and removing it */
    struct evidence_header *_Atomic header; /* mapped; NULL while there is no file */
    atomic_bool is_left;
    atomic_bool was_marked; /* as left, since its header was last written */
    char name[NAME_SIZE];

    /* The service thread's. */
    int folder, fd;
    ino_t inode;
    size_t size;
    uint64_t sequence;
};

#define NO_FILE                                                                                    \
    { .folder = -1, .fd = -1 }

static struct file file = NO_FILE;
static char path[PATH_MAX + NAME_SIZE] _bulky_;

/* The thread blocks SIGXFSZ, which the kernel sends to the writer alone. */
static int write_at(int fd, const void *data, size_t size, size_t offset) {
    for (size_t done = 0; done < size;) {
        ssize_t written =
            pwrite(fd, (const char *)data + done, size - done, (off_t)(offset + done));
        if (written <= 0)
            return written < 0 ? -errno : -EIO;
        done += written;
    }
    return 0;
}

static int write_header(int fd) {
    static const struct evidence_header header = {EVIDENCE_MAGIC, EVIDENCE_VERSION};
    return write_at(fd, &header, sizeof header, 0);
}

/* The kernel does the store. Ours would raise SIGBUS if the file was cut or the disk is full. */
static void stamp(struct timespec *mapped_field) {
    sys_call(SYS_clock_gettime, CLOCK_REALTIME, mapped_field);
}

static void close_file(void) {
    closep(&file.fd);
    file.fd = -1;
}

/* With the lock held. */
static void let_go(void) {
    struct evidence_header *header = atomic_exchange(&file.header, NULL);
    if (header) {
        stamp(&header->left);
        unlinkat(file.folder, file.name, 0);
        munmap(header, sizeof *header);
    }
    close_file();
}

/* A fork child must not get the mapping, or it would hold the lock for its parent. */
static int map_header(int fd, struct evidence_header **out) {
    gate_enter();
    void *page = mmap(NULL, sizeof **out, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    int r = page == MAP_FAILED ? -errno : 0;
    if (r == 0) {
        madvise(page, sizeof **out, MADV_DONTFORK);
        *out = page;
    }
    gate_leave();
    return r;
}

static int lock_file(int fd) {
    return fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) < 0 ? -errno : 0;
}

static int create(void) {
    HOLD(&file.lock);
    if (file.is_left)
        return -ECANCELED;
    uint32_t random;
    char name[NAME_SIZE];
    random_bytes(&random, sizeof random);
    snprintf(name, sizeof name, EVIDENCE_PREFIX "%d-%08" PRIx32 EVIDENCE_SUFFIX, process.pid,
             random);
    _cleanup_(closep) int fd =
        openat(file.folder, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return -errno;
    struct evidence_header *header = NULL;
    int r = lock_file(fd) ?: write_header(fd) ?: map_header(fd, &header);
    if (r < 0) {
        unlinkat(file.folder, name, 0);
        return r;
    }

    let_go();
    memcpy(file.name, name, sizeof name);
    snprintf(path, sizeof path, "%s/%s", process.settings.dump_dir, name);
    file.fd = take_fd(&fd);
    file.inode = status.st_ino;
    file.size = sizeof *header;
    file.was_marked = false;
    file.header = header;
    return 0;
}

/* By its path if that still leads somewhere, since the folder may have been made anew. */
static int open_folder(void) {
    int folder = open(process.settings.dump_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return file.folder >= 0 ? 0 : -errno;
    closep(&file.folder);
    file.folder = folder;
    return 0;
}

static bool is_usable(struct stat *status) {
    return file.fd >= 0 && fstat(file.fd, status) == 0 && status->st_ino == file.inode &&
           status->st_nlink > 0;
}

static int start_over(void) {
    HOLD(&file.lock);
    if (file.is_left)
        return -ECANCELED;
    file.size = sizeof(struct evidence_header);
    int r = ftruncate(file.fd, (off_t)file.size) < 0 ? -errno : write_header(file.fd);
    file.was_marked = r < 0;
    return r;
}

int evidence_file_open(bool *is_new) {
    struct stat status;
    if (file.header && file.fd < 0 && open_folder() == 0)
        file.fd = openat(file.folder, file.name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (is_usable(&status)) {
        /* Somebody may have cut it to free the disk. */
        *is_new = file.was_marked || (size_t)status.st_size < file.size;
        return *is_new ? start_over() : 0;
    }
    *is_new = true;
    close_file();
    int r = open_folder();
    if (r < 0)
        return r;
    evidence_folder_tidy(file.folder);
    return create();
}

void evidence_file_close(void) {
    close_file();
    closep(&file.folder);
    file.folder = -1;
}

void evidence_record_begin(struct buffer *record, enum evidence_type type) {
    struct evidence_record head = {EVIDENCE_RECORD_MARK, .type = type,
                                   .version = EVIDENCE_RECORD_VERSION, .sequence = ++file.sequence};
    buffer_append(record, &head, sizeof head);
}

int evidence_file_append(struct buffer *record) {
    static const char zeros[EVIDENCE_ALIGNMENT];
    size_t size = record->size;
    buffer_append(record, zeros, roundup(size, EVIDENCE_ALIGNMENT) - size);
    if (buffer_status(record) < 0)
        return -ENOMEM;
    struct evidence_record *head = (struct evidence_record *)record->data;
    head->size = size - sizeof *head;
    head->checksum = crc32_of(record->data + EVIDENCE_CHECKED_FROM, size - EVIDENCE_CHECKED_FROM);
    int r = write_at(file.fd, record->data, record->size, file.size);
    if (r == 0)
        file.size += record->size;
    else if (ftruncate(file.fd, (off_t)file.size) < 0)
        return -errno;
    return r;
}

size_t evidence_file_size(void) {
    return file.size;
}

/* In place, as the process may have lost the right to make a file in the folder. */
int evidence_file_drop_before(size_t offset) {
    size_t start = sizeof(struct evidence_header), kept = file.size - offset;
    if (start + kept > offset)
        return 0;
    char chunk[16 * KIB];
    for (size_t done = 0; done < kept; done += sizeof chunk) {
        size_t size = MIN(sizeof chunk, kept - done);
        if (pread(file.fd, chunk, size, (off_t)(offset + done)) != (ssize_t)size)
            return -EIO;
        int r = write_at(file.fd, chunk, size, start + done);
        if (r < 0)
            return r;
    }
    if (ftruncate(file.fd, (off_t)(start + kept)) < 0)
        return -errno;
    file.size = start + kept;
    return 0;
}

void evidence_file_set_failed(bool failed) {
    static const struct timespec never;
    struct evidence_header *header = file.header;
    if (header && failed)
        stamp(&header->failed);
    else if (header)
        write_at(file.fd, &never, sizeof never, offsetof(struct evidence_header, failed));
}

void evidence_file_remove(void) {
    if (!file.header)
        return;
    if (file.folder < 0)
        open_folder();
    if (unlinkat(file.folder, file.name, 0) == 0) {
        HOLD(&file.lock);
        let_go();
    } else if (ftruncate(file.fd, sizeof(struct evidence_header)) == 0) {
        file.size = sizeof(struct evidence_header);
    }
    /* Workers that gave up their privileges could only empty theirs. */
    if (process_founded_tree())
        evidence_folder_tidy(file.folder);
}

bool evidence_file_exists(void) {
    return file.header != NULL;
}

void evidence_file_leave(void) {
    file.is_left = true;
    if (!lock_acquire_until(&file.lock, now_ns() + CREATION_WAIT))
        return;
    struct evidence_header *header = file.header;
    if (header) {
        file.was_marked = true;
        stamp(&header->left);
    }
    lock_release(&file.lock);
}

bool evidence_file_is_left(void) {
    return file.is_left;
}

void evidence_file_remove_by_path(void) {
    if (file.header)
        sys_call(SYS_unlinkat, AT_FDCWD, path, 0);
}

void evidence_file_come_back(void) {
    file.is_left = false;
}

void evidence_file_after_fork(void) {
    file = (struct file)NO_FILE;
}
