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

static cJSON *refuse_size(const ConfigSource *source, int limit, Error *error) {
    error_write(error, ERROR_USAGE,
                "%s: larger than the limit of %d MB; use distributions in place of long lists", source->path,
                limit >> 20);
    return NULL;
}

cJSON *source_parse(const ConfigSource *source, Error *error) {
    SCOPED(text_free) Text text = {0};
    if (source->text && source->length > MAX_FILLED_IN_BYTES)
        return refuse_size(source, MAX_FILLED_IN_BYTES, error);
    if (source->text) text_add_bytes(&text, source->text, source->length);
    if (!source->text && !text_read_file(&text, source->path, MAX_FILLED_IN_BYTES, ERROR_USAGE, error))
        return NULL;
    bool is_large = text.length > MAX_TYPED_BYTES;
    cJSON *root = text_accept(&text, source->path, error) ? json_parse(&text, source->path, error) : NULL;
    if (!is_large || (root ? source_is_filled_in(root) : error->kind != ERROR_USAGE)) return root;
    cJSON_Delete(root);
    return refuse_size(source, MAX_TYPED_BYTES, error);
}
