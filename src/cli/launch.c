#include "cli/launch.h"

#include <fcntl.h>
#include <gelf.h>
#include <paths.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/buffer.h"
#include "cli/report.h"

#define LIBRARY "libprofhttp.so"
#define PRELOAD_SEPARATORS " :"

DEFINE_CLEANUP(Elf *, elf_end)

/* Beside the command (a build folder), in its installed place, or in the tarball's. */
static char *find_library(void) {
    static const char *const places[] = {".", BIN_TO_LIB, "../lib"};
    _cleanup_(freep) char *folder = realpath("/proc/self/exe", NULL);
    if (!folder) {
        report("Cannot tell where this command is, so as to find " LIBRARY ": is /proc mounted?");
        return NULL;
    }
    *strrchr(folder, '/') = '\0';
    for (size_t i = 0; i < ELEMENTSOF(places); i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s/" LIBRARY, folder, places[i]);
        char *found = realpath(path, NULL);
        if (found)
            return found;
    }
    report("There is no " LIBRARY " in %s or in %s/" BIN_TO_LIB ". Install the two together.",
           folder, folder);
    return NULL;
}

static bool is_preloaded(const char *list) {
    _cleanup_(freep) char *copy = strdup(list);
    for (char *rest = copy, *entry; (entry = strsep(&rest, PRELOAD_SEPARATORS));)
        if (streq(basename(entry), LIBRARY))
            return true;
    return false;
}

static int add_preload(void) {
    const char *old = getenv("LD_PRELOAD");
    if (old && is_preloaded(old))
        return EXIT_SUCCESS;
    _cleanup_(freep) char *library = find_library();
    if (!library)
        return EXIT_OWN_FAILURE;
    if (strpbrk(library, PRELOAD_SEPARATORS)) {
        report("LD_PRELOAD cannot hold a path with a space or a colon. Move %s.", library);
        return EXIT_OWN_FAILURE;
    }
    /* Ours goes last in LD_PRELOAD, since a sanitizer's runtime insists on being first. */
    _cleanup_(buffer_done) struct buffer list = {0};
    buffer_printf(&list, "%s%s%s", old ? old : "", old && old[0] ? ":" : "", library);
    if (list.failed || setenv("LD_PRELOAD", list.data, true) < 0) {
        report_failure(NULL, NULL, -ENOMEM);
        return EXIT_OWN_FAILURE;
    }
    return EXIT_SUCCESS;
}

/* The file that execvp() would run. */
static bool find_program(const char *name, char path[PATH_MAX], struct stat *status) {
    const char *search = getenv("PATH");
    if (strchr(name, '/'))
        search = ""; /* one empty folder, so that the name is tried as it is */
    else if (!search)
        search = _PATH_DEFPATH;
    _cleanup_(freep) char *folders = strdup(search);
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
        snprintf(path, PATH_MAX, "%s%s%s", folder, folder[0] ? "/" : "", name);
        if (stat(path, status) == 0 && S_ISREG(status->st_mode) && access(path, X_OK) == 0)
            return true;
    }
    return false;
}

/* Why the ELF file cannot load the library, or NULL. */
static const char *linking_obstacle(const char *path) {
    elf_version(EV_CURRENT);
    _cleanup_(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
    _cleanup_(elf_endp) Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    size_t count;
    if (elf_kind(elf) != ELF_K_ELF || elf_getphdrnum(elf, &count) < 0)
        return NULL;
    if (gelf_getclass(elf) != ELFCLASS64)
        return "is a 32-bit program";
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr header;
        if (!gelf_getphdr(elf, (int)i, &header) || header.p_type != PT_INTERP)
            continue;
        char loader[PATH_MAX] = "";
        if (pread(fd, loader, sizeof loader - 1, (off_t)header.p_offset) < 0)
            return NULL;
        return strstr(loader, "ld-musl") ? "is linked with musl in place of glibc" : NULL;
    }
    return startswith(basename(path), "ld-linux") ? NULL : "is statically linked";
}

static bool exports_function(Elf *elf, Elf_Scn *section, const char *name) {
    GElf_Shdr header;
    GElf_Sym symbol;
    if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM)
        return false;
    Elf_Data *symbols = elf_getdata(section, NULL);
    for (int i = 0; gelf_getsym(symbols, i, &symbol); i++)
        if (symbol.st_shndx != SHN_UNDEF &&
            streq(elf_strptr(elf, header.sh_link, symbol.st_name) ?: "", name))
            return true;
    return false;
}

bool launch_defines_malloc(const char *program) {
    char path[PATH_MAX];
    struct stat status;
    if (!find_program(program, path, &status))
        return false;
    elf_version(EV_CURRENT);
    _cleanup_(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
    _cleanup_(elf_endp) Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (exports_function(elf, section, "malloc"))
            return true;
    return false;
}

static void warn_of_obstacles(const char *program) {
    char path[PATH_MAX];
    struct stat status;
    if (!find_program(program, path, &status))
        return;
    const char *obstacle = linking_obstacle(path);
    if (obstacle)
        report("%s %s, so it cannot load the profiler. It runs unprofiled.", path, obstacle);
    else if (status.st_mode & (S_ISUID | S_ISGID) ||
             getxattr(path, "security.capability", NULL, 0) > 0)
        report("%s is setuid, setgid or has capabilities. If that changes its privileges it runs "
               "unprofiled: use a plain copy of the file.",
               path);
}

int launch_prepare(const char *program) {
    int status = add_preload();
    if (status == EXIT_SUCCESS)
        warn_of_obstacles(program);
    return status;
}

int launch_exec(char *const *argv) {
    execvp(argv[0], argv);
    int code = errno;
    report("Cannot run %s: %s.", argv[0], errno_text(code));
    return code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}
