#include "lib/format/assets.h"

#include <errno.h>
#include <stdio.h>

#include "base/text.h"

#define TAG_SIZE 48

const struct asset *asset_find(const char *name) {
    for (const struct asset *asset = asset_table; asset->name; asset++)
        if (streq(asset->name, name))
            return asset;
    return NULL;
}

static const char *value_of(const char *name, const struct template_field *fields) {
    for (; fields->name; fields++)
        if (streq(fields->name, name))
            return fields->text ? fields->text : "";
    const struct asset *asset = asset_find(name);
    return asset ? asset->text : NULL;
}

/* Acts on a tag, and moves *rest past a section that is left out. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the assets include each other
static int fill_tag(const char *tag, const struct template_field *fields, const char **rest,
                    struct buffer *out) {
    const char *name = tag + strspn(tag, "&>#^/");
    const char *value = value_of(name, fields);
    if (!value)
        return -EINVAL;

    if (tag[0] == '>')
        return template_fill(name, fields, out);
    if (tag[0] == '&')
        buffer_puts(out, value);
    else if (name == tag)
        text_append_markup(out, value);
    else if (tag[0] == (*value ? '^' : '#')) {
        char closing[TAG_SIZE + sizeof("{{/}}")];
        snprintf(closing, sizeof(closing), "{{/%s}}", name);
        *rest = strstr(*rest, closing);
    }
    return *rest ? 0 : -EINVAL;
}

// NOLINTNEXTLINE(misc-no-recursion)
int template_fill(const char *name, const struct template_field *fields, struct buffer *out) {
    const struct asset *asset = asset_find(name);
    if (!asset)
        return -EINVAL;

    const char *rest = asset->text;
    for (const char *start; (start = strstr(rest, "{{"));) {
        buffer_append(out, rest, start - rest);
        start += strlen("{{");
        const char *end = strstr(start, "}}");
        if (!end || end - start >= TAG_SIZE)
            return -EINVAL;

        char tag[TAG_SIZE] = {0};
        memcpy(tag, start, end - start);
        rest = end + strlen("}}");
        int r = fill_tag(tag, fields, &rest, out);
        if (r < 0)
            return r;
    }
    buffer_puts(out, rest);
    return buffer_status(out);
}
