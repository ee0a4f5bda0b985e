// --set key.path=VALUE, applied to the parsed config before it is read.
#include "generator/base/words.h"
#include "generator/config/json.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_PATH_STEPS = 16 };

// Whatever is not JSON is a text. A # or // in a bare word, such as a path, starts no comment.
static cJSON *parse_value(const char *value) {
    SCOPED(text_free) Text text = {0};
    text_add(&text, value);
    bool is_bare = !strchr("[{\"", value[0]) && strpbrk(value, "#/");
    cJSON *node = is_bare ? NULL : json_parse(&text, "--set", &(Error){0});
    return node ? node : cJSON_CreateString(value);
}

// Expands a short form, such as "samples": 100, into its object, so that a key inside it can be set.
static bool expand(cJSON *node) {
    static const char *const forms[][2] = {{"samples", "train"}, {"equation", "type"}, {"boundary", "all"}};
    for (int i = 0; i < COUNT_OF(forms); i++)
        if (!cJSON_IsObject(node) && node->string && keyword_equal(node->string, forms[i][0]))
            return json_wrap(node, forms[i][1]);
    return true;
}

// Moves to an item of a list, or to a member of an object, which is added if it is missing.
static bool step_into(cJSON **node, const char *step, const char *setting, Error *error) {
    cJSON *parent = *node;
    if (!expand(parent)) return error_no_memory(error);
    parent->valueint &= ~MARK_SUPPLIED;
    if (cJSON_IsArray(parent)) {
        bool is_index = strspn(step, "0123456789") == strlen(step) && strlen(step) < 9;
        *node = is_index ? cJSON_GetArrayItem(parent, (int)strtol(step, NULL, 10)) : NULL;
        return *node ||
               error_set(error, ERROR_USAGE, "--set %s: \"%s\" is no place in a list of %d; count from 0",
                         setting, step, cJSON_GetArraySize(parent));
    }
    if (!cJSON_IsObject(parent))
        return error_set(error, ERROR_USAGE,
                         "--set %s: \"%s\" would lie inside a plain value; set that as a whole", setting,
                         step);
    *node = json_get(parent, step) ? json_get(parent, step) : cJSON_AddObjectToObject(parent, step);
    return *node || error_no_memory(error);
}

bool json_apply_setting(cJSON *root, const char *setting, Error *error) {
    const char *equals = strchr(setting, '=');
    if (!equals) return error_set(error, ERROR_USAGE, "--set %s: write it as key.path=VALUE", setting);
    if (!text_is_utf8(setting, strlen(setting)))
        return error_set(error, ERROR_USAGE, "--set: its text is not UTF-8; use that encoding");
    SCOPED(memory_free) char *path = memory_allocate((size_t)(equals - setting) + 1, 1, error);
    if (!path) return false;
    memcpy(path, setting, (size_t)(equals - setting));
    cJSON *parent = NULL, *node = root;
    char *rest = NULL, *step = strtok_r(path, ".[]", &rest);
    for (int steps = 0; step && steps < MAX_PATH_STEPS; steps++, step = strtok_r(NULL, ".[]", &rest)) {
        parent = node;
        if (!step_into(&node, step, setting, error)) return false;
    }
    if (!parent || step)
        return error_set(error, ERROR_USAGE, "--set %s: name a key, as in time.steps=100", setting);
    cJSON *value = parse_value(equals + 1);
    if (!value) return error_no_memory(error);
    json_become(node, value);
    json_place(node, 0, 0);
    if (cJSON_IsNull(node)) cJSON_Delete(cJSON_DetachItemViaPointer(parent, node));
    return true;
}
