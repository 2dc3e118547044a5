/* The files of assets/, compiled in by assets/embed.py, and the filling of those that are
 * templates. Our threads. */
#pragma once

#include "base/buffer.h"

struct asset {
    const char *name;
    const char *content_type;
    bool is_public; /* served as it is; the others are only parts of pages */
    const char *text;
};

/* Ends with a row that has no name. */
extern const struct asset asset_table[];

/* They allow the script and the style that the viewer, or the SVG graph, holds, and no other. */
extern const char html_policy[], svg_policy[];

/* The same for the page of a dead process, and the viewers in it, which inherit it. */
extern const char postmortem_policy[];

/* It allows the public assets, and the viewer in a frame. */
extern const char control_policy[];

/* NULL if there is none of that name. */
const struct asset *asset_find(const char *name);

struct template_field {
    const char *name;
    const char *text; /* NULL counts as empty */
};

/* Appends the asset, with its tags replaced. fields ends with one that has no name.
 *
 *   {{name}}                the field, as text
 *   {{&name}}               the field or asset, as markup
 *   {{>name}}               the asset, filled in turn
 *   {{#name}}...{{/name}}   only if the field is not empty
 *   {{^name}}...{{/name}}   only if it is
 *
 * -EINVAL for a tag that is not closed or names nothing. */
int template_fill(const char *name, const struct template_field *fields, struct buffer *out);
