/* What the path of a Python source file tells. Any thread. assets/viewer/python.js has the same
 * rules. */
#pragma once

#include <stddef.h>

enum python_origin {
    PYTHON_OWN, /* the program's */
    PYTHON_STANDARD,
    PYTHON_INSTALLED,
};

struct python_file {
    enum python_origin origin;
    const char *module;  /* the end of the path, such as "flask/app.py" */
    size_t package_size; /* of its start, up to a slash or a dot: "flask" */
};

/* The result points into the path. */
struct python_file python_file_of(const char *path);
