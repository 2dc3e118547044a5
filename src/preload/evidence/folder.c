#include "preload/evidence/folder.h"

#include <dirent.h>
#include <sys/stat.h>

#include "abi/evidence.h"
#include "base/array.h"
#include "base/clock.h"

#define DEAD_FILES_MAX 64
#define DEAD_BYTES_MAX (256 * MIB)

/* A new file is empty for a moment before it is locked. */
#define CREATION_SECONDS 60

struct dead_file {
    char name[64];
    int64_t written_ns;
    size_t size;
};

enum verdict {
    LEAVE_ALONE,
    USELESS,
    OF_THE_DEAD,
};

static enum verdict examine(int folder, const char *name, struct dead_file *dead) {
    struct stat file;
    if (!evidence_is_file_name(name) || strlen(name) >= sizeof dead->name)
        return LEAVE_ALONE;
    _cleanup_(closep) int fd =
        openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &file) < 0 || !S_ISREG(file.st_mode) || evidence_is_locked(fd))
        return LEAVE_ALONE;
    if (file.st_size == 0)
        return clock_ns(CLOCK_REALTIME) / NS_PER_S - file.st_mtime > CREATION_SECONDS ? USELESS
                                                                                      : LEAVE_ALONE;

    struct evidence_header header = {0};
    if (pread(fd, &header, sizeof header, 0) < 0 ||
        memcmp(header.magic, EVIDENCE_MAGIC, sizeof EVIDENCE_MAGIC) != 0)
        return LEAVE_ALONE;
    if (header.version == EVIDENCE_VERSION && header.left.tv_sec != 0)
        return USELESS;
    memcpy(dead->name, name, strlen(name) + 1);
    dead->written_ns = file.st_mtim.tv_sec * NS_PER_S + file.st_mtim.tv_nsec;
    dead->size = file.st_size;
    return OF_THE_DEAD;
}

static int newest_first(const void *left, const void *right) {
    const struct dead_file *a = left, *b = right;
    return (a->written_ns < b->written_ns) - (a->written_ns > b->written_ns);
}

static void remove_oldest(int folder, struct dead_file *dead, size_t count) {
    qsort(dead, count, sizeof *dead, newest_first);
    size_t bytes = dead[0].size;
    for (size_t i = 1; i < count; i++) {
        bytes += dead[i].size;
        if (i >= DEAD_FILES_MAX || bytes > DEAD_BYTES_MAX)
            unlinkat(folder, dead[i].name, 0);
    }
}

void evidence_folder_tidy(int folder) {
    _cleanup_(closep) int listing = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *entries = listing >= 0 ? fdopendir(listing) : NULL;
    if (!entries)
        return;
    take_fd(&listing);

    _cleanup_(freep) struct dead_file *dead = NULL;
    size_t count = 0, capacity = 0;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        struct dead_file file;
        enum verdict verdict = examine(folder, entry->d_name, &file);
        if (verdict == USELESS)
            unlinkat(folder, entry->d_name, 0);
        if (verdict == OF_THE_DEAD && ARRAY_RESERVE(dead, capacity, count + 1) == 0)
            dead[count++] = file;
    }
    closedir(entries);
    if (count > 0)
        remove_oldest(folder, dead, count);
}
