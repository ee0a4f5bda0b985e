#include "generator/config/source.h"

#include "generator/config/json.h"

// Defaults and indents can make a config twenty times as long, so a config.json may be larger.
enum { MAX_TYPED_BYTES = 4 << 20, MAX_FILLED_IN_BYTES = 128 << 20 };

bool source_is_filled_in(const cJSON *root) {
    static const char *const keys[] = {"name",     "seed", "equation", "grid",
                                       "boundary", "time", "solver",   "output"};
    for (int k = 0; k < COUNT_OF(keys); k++)
        if (!cJSON_HasObjectItem(root, keys[k])) return false;
    return true;
}

static bool refuse_size(const ConfigSource *source, int limit, Error *error) {
    return error_set(error, ERROR_USAGE,
                     "%s: larger than the limit of %d MB; use distributions in place of long lists",
                     source->path, limit >> 20);
}

static bool read_text(const ConfigSource *source, Text *text, Error *error) {
    if (!source->text) return text_read_file(text, source->path, MAX_FILLED_IN_BYTES, ERROR_USAGE, error);
    if (source->length > MAX_FILLED_IN_BYTES) return refuse_size(source, MAX_FILLED_IN_BYTES, error);
    text_add_bytes(text, source->text, source->length);
    return true;
}

cJSON *source_parse(const ConfigSource *source, Error *error) {
    Text text = {0};
    bool read = read_text(source, &text, error), is_large = read && text.length > MAX_TYPED_BYTES;
    cJSON *root =
        read && text_accept(&text, source->path, error) ? json_parse(&text, source->path, error) : NULL;
    text_free(&text);
    if (!is_large || (root ? source_is_filled_in(root) : error->kind != ERROR_USAGE)) return root;
    cJSON_Delete(root);
    (void)refuse_size(source, MAX_TYPED_BYTES, error);
    return NULL;
}
