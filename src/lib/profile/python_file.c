#include "lib/profile/python_file.h"

#include "lib/profile/profile.h"

static bool is_for_packages(const char *folder) {
    return startswith(folder, "/site-packages/") || startswith(folder, "/dist-packages/");
}

static bool is_for_libraries(const char *folder) {
    return startswith(folder, "/lib/") || startswith(folder, "/lib64/");
}

struct python_file python_file_of(const char *path) {
    const char *installed = NULL, *standard = NULL;
    /* The slashes before the file's folder and before its name. */
    const char *outer = NULL, *inner = NULL;
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        if (inner && is_for_packages(inner))
            installed = slash + 1;
        if (outer && is_for_libraries(outer) && startswith(inner, "/python3"))
            standard = slash + 1;
        outer = inner;
        inner = slash;
    }

    /* A command such as bin/gunicorn only starts its package. */
    if (!installed && outer && startswith(outer, "/bin/") && !strchr(inner, '.'))
        installed = inner + 1;

    struct python_file file = {PYTHON_OWN, outer ? outer + 1 : path};
    if (installed)
        file = (struct python_file){PYTHON_INSTALLED, installed};
    else if (standard || startswith(path, "<frozen "))
        file = (struct python_file){PYTHON_STANDARD, standard ?: path};
    file.package_size = strcspn(file.module, "/.");
    return file;
}
