// --set key.path=VALUE, applied to the parsed config before it is read.
#include "generator/config/json.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_STEPS = 16 };

static cJSON *parse_value(const char *value) {
    Text text = {0};
    Error ignored;
    text_add(&text, value);
    // A # or // in a bare word, such as a path, is no comment.
    bool bare = !strchr("[{\"", value[0]) && strpbrk(value, "#/");
    cJSON *node = bare ? NULL : json_parse(&text, "--set", &ignored);
    text_free(&text);
    if (!node) node = cJSON_CreateString(value);
    if (node) json_place(node, 0, 0);
    return node;
}

// A short form becomes the long one when a key inside it is set.
static bool expand(cJSON *node) {
    static const struct {
        const char *key, *member;
    } short_forms[] = {{"samples", "train"}, {"equation", "type"}, {"boundary", "all"}};
    for (int i = 0; i < COUNT_OF(short_forms); i++)
        if (!cJSON_IsObject(node) && node->string && strcasecmp(node->string, short_forms[i].key) == 0)
            return json_wrap(node, short_forms[i].member);
    return true;
}

static cJSON *find_child(cJSON *node, const char *step, const char *setting, Error *error) {
    cJSON *child = NULL;
    if (!expand(node)) {
        (void)error_no_memory(error);
    } else if (cJSON_IsArray(node)) {
        bool is_index = strspn(step, "0123456789") == strlen(step) && strlen(step) < 9;
        child = is_index ? cJSON_GetArrayItem(node, (int)strtol(step, NULL, 10)) : NULL;
        if (!child)
            error_write(error, ERROR_USAGE, "--set %s: \"%s\" is no place in a list of %d; count from 0",
                        setting, step, cJSON_GetArraySize(node));
    } else if (cJSON_IsObject(node)) {
        child = cJSON_GetObjectItem(node, step);
        if (!child) child = cJSON_AddObjectToObject(node, step);
        if (!child) (void)error_no_memory(error);
    } else {
        error_write(error, ERROR_USAGE,
                    "--set %s: \"%s\" would lie inside a plain value; set that as a whole", setting, step);
    }
    return child;
}

static bool apply(cJSON *root, char *path, const char *value, const char *setting, Error *error) {
    cJSON *parent = NULL, *node = root;
    char *rest = NULL;
    int steps = 0;
    for (char *step = strtok_r(path, ".[]", &rest); step && steps++ < MAX_STEPS;
         step = strtok_r(NULL, ".[]", &rest)) {
        parent = node;
        node = find_child(parent, step, setting, error);
        if (!node) return false;
    }
    if (!parent || steps > MAX_STEPS)
        return error_set(error, ERROR_USAGE, "--set %s: name a key, as in time.steps=100", setting);
    cJSON *replacement = parse_value(value);
    if (!replacement) return error_no_memory(error);
    json_become(node, replacement);
    json_place(node, 0, 0);
    if (cJSON_IsNull(node)) cJSON_Delete(cJSON_DetachItemViaPointer(parent, node));
    return true;
}

bool json_apply_setting(cJSON *root, const char *setting, Error *error) {
    const char *equals = strchr(setting, '=');
    if (!equals) return error_set(error, ERROR_USAGE, "--set %s: write it as key.path=VALUE", setting);
    if (!text_is_utf8(setting, strlen(setting)))
        return error_set(error, ERROR_USAGE, "--set: its text is not UTF-8; use that encoding");
    char *path = strndup(setting, (size_t)(equals - setting));
    bool applied = path ? apply(root, path, equals + 1, setting, error) : error_no_memory(error);
    free(path);
    return applied;
}
