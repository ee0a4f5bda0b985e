#include "generator/config/reader.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_KEYS = 32 };

struct Allocation {
    Allocation *next;
    void (*release)(void *);
    max_align_t memory[];
};

void *reader_allocate(Reader *reader, size_t bytes, void (*release)(void *)) {
    Allocation *allocation = calloc(1, sizeof *allocation + bytes);
    if (!allocation) {
        (void)error_no_memory(reader->error);
        return NULL;
    }
    allocation->next = reader->storage->allocations;
    allocation->release = release;
    reader->storage->allocations = allocation;
    return allocation->memory;
}

const char *reader_keep(Reader *reader, Text *text) {
    char *kept = !text->failed || error_no_memory(reader->error)
                     ? reader_allocate(reader, text->length + 1, NULL)
                     : NULL;
    if (kept) memcpy(kept, text_get(text), text->length + 1);
    text_free(text);
    return kept;
}

void storage_free(struct ConfigStorage *storage) {
    for (Allocation *allocation = storage->allocations, *next; allocation; allocation = next) {
        next = allocation->next;
        if (allocation->release) allocation->release(allocation->memory);
        free(allocation);
    }
    cJSON_Delete(storage->root);
}

// ---- Messages

static void locate(const Reader *reader, const cJSON *node, Text *text) {
    Text path = {0};
    json_path(&path, reader->storage->root, node);
    if (json_line(node))
        text_printf(text, "%s:%d: ", reader->source->path, json_line(node));
    else
        text_printf(text, "%s with --set: ", reader->source->path);
    if (path.length)
        text_printf(text, "%s%s: ", path.bytes,
                    json_marked(node, MARK_SUPPLIED) ? " (left at its default)" : "");
    text_free(&path);
}

PRINTF_LIKE(4, 0)
static void compose(const Reader *reader, const cJSON *node, Text *text, const char *format,
                    va_list arguments) {
    char message[sizeof reader->error->message];
    locate(reader, node, text);
    if (vsnprintf(message, sizeof message, format, arguments) >= 0) text_add(text, message);
}

void reader_report(Reader *reader, const cJSON *node, const char *format, ...) {
    Text text = {0};
    va_list arguments;
    va_start(arguments, format);
    compose(reader, node, &text, format, arguments);
    va_end(arguments);
    error_write(reader->error, ERROR_USAGE, "%s",
                text.failed ? "the config is wrong, and memory ran out" : text_get(&text));
    text_free(&text);
}

void reader_warn(Reader *reader, const cJSON *node, const char *format, ...) {
    if (reader->warnings.length > 2000) return; // more would hide the first ones
    va_list arguments;
    va_start(arguments, format);
    compose(reader, node, &reader->warnings, format, arguments);
    va_end(arguments);
    text_add_bytes(&reader->warnings, "", 1);
}

bool reader_expected(Reader *reader, const cJSON *node, const char *what) {
    Text found = {0};
    json_print(&found, node, 0);
    const char *kind = cJSON_IsArray(node) ? "this list" : cJSON_IsObject(node) ? "this object" : "this text";
    reader_report(reader, node, "expected %s, not %s", what, found.length > 60 ? kind : text_get(&found));
    text_free(&found);
    return false;
}

static Text word_list(const char *const *words) {
    Text list = {0};
    for (int i = 0; words[i]; i++) text_printf(&list, "%s%s", i ? ", " : "", words[i]);
    return list;
}

bool reader_unknown(Reader *reader, const cJSON *node, const char *kind, const char *given,
                    const char *const *words) {
    const char *nearest = word_nearest(given, words);
    Text all = word_list(words), quoted = {0};
    text_add_quoted(&quoted, strlen(given) > 80 ? "..." : given);
    if (nearest)
        reader_report(reader, node, "unknown %s %s; did you mean \"%s\"?", kind, text_get(&quoted), nearest);
    else
        reader_report(reader, node, "unknown %s %s; use one of %s", kind, text_get(&quoted), text_get(&all));
    text_free(&all);
    text_free(&quoted);
    return false;
}

// ---- Objects

const Key *key_find(const Key *keys, const char *name) {
    for (; keys->name; keys++)
        if (keyword_equal(keys->name, name)) return keys;
    return NULL;
}

// Why a key of an earlier version is gone, or NULL.
static const char *why_removed(const char *name) {
    if (keyword_equal(name, "fft")) return "this key is gone, since exact labels no longer need an FFT";
    if (keyword_equal(name, "absorbing_layer")) return "this key is gone, since gen now chooses the layer";
    return NULL;
}

// Gives each member its table's spelling, refusing unknown and repeated ones.
static bool check_names(Reader *reader, cJSON *node, const Binding *bindings, int count) {
    const char *names[MAX_KEYS + 1] = {0};
    const cJSON *seen[MAX_KEYS] = {0};
    int known = 0;
    for (int b = 0; b < count; b++)
        for (const Key *key = bindings[b].keys; key->name && known < MAX_KEYS; key++)
            names[known++] = key->name;
    for (cJSON *member = node->child; member; member = member->next) {
        int k = 0;
        while (k < known && !keyword_equal(names[k], member->string)) k++;
        if (k == known && why_removed(member->string))
            return reader_refuse(reader, member, why_removed(member->string));
        if (k == known) return reader_unknown(reader, member, "key", member->string, names);
        if (seen[k])
            return reader_fail(reader, member, "a duplicate of the key on line %d; keep one of them",
                               json_line(seen[k]));
        seen[k] = member;
        memcpy(member->string, names[k], strlen(names[k]));
    }
    return true;
}

cJSON *reader_supply(Reader *reader, cJSON *parent, const char *name, const char *json) {
    cJSON *node = cJSON_Parse(json);
    if (!node || !cJSON_AddItemToObject(parent, name, node)) {
        cJSON_Delete(node);
        (void)error_no_memory(reader->error);
        return NULL;
    }
    json_place(node, json_line(parent), MARK_SUPPLIED);
    return node;
}

static bool report_missing(Reader *reader, const Key *key, const cJSON *parent) {
    if (!key->words)
        return reader_fail(reader, parent, "the key \"%s\" is missing; add it. %s", key->name, key->help);
    Text all = word_list(key->words);
    reader_report(reader, parent, "the key \"%s\" is missing; add it, as one of %s", key->name,
                  text_get(&all));
    text_free(&all);
    return false;
}

static bool read_with_default(Reader *reader, const Key *key, cJSON *parent, void *object,
                              const char *fallback) {
    cJSON *node = cJSON_DetachItemFromObjectCaseSensitive(parent, key->name);
    if (node && !cJSON_AddItemToArray(parent, node)) return error_no_memory(reader->error);
    if (!node && key->flags & KEY_REQUIRED) return report_missing(reader, key, parent);
    if (!node && !*fallback) return true;
    if (!node) node = reader_supply(reader, parent, key->name, fallback);
    if (!node || !key->type->read(reader, key, node, (char *)object + key->offset)) return false;
    json_mark(node, key->flags & ((1U << MARK_BITS) - 1));
    return !key->check || key->check(reader, node, object);
}

bool reader_refuse(Reader *reader, const cJSON *node, const char *reason) {
    // The conflict may well come from --set, whose user would rather not edit the file.
    if (!reader->source->setting_count || !json_line(node))
        return reader_fail(reader, node, "%s; remove it", reason);
    Text path = {0};
    json_path(&path, reader->storage->root, node);
    reader_report(reader, node, "%s; remove it, or add --set '%s=null'", reason, text_get(&path));
    text_free(&path);
    return false;
}

static bool refuse_beside(Reader *reader, const cJSON *node, const cJSON *other) {
    Text reason = {0};
    json_path(&reason, reader->storage->root, other);
    text_printf(&reason, " is given too, and takes the place of %s", node->string);
    reader_refuse(reader, node, text_get(&reason));
    text_free(&reason);
    return false;
}

static bool read_member(Reader *reader, const Key *key, cJSON *parent, void *object) {
    const cJSON *node = cJSON_GetObjectItemCaseSensitive(parent, key->name);
    const cJSON *other = key->replaced_by ? cJSON_GetObjectItemCaseSensitive(parent, key->replaced_by) : NULL;
    const char *reason = key->excluded ? key->excluded(reader, parent) : NULL;
    if (reason) return !node || reader_refuse(reader, node, reason);
    if (other) return !node || refuse_beside(reader, node, other);
    Text fallback = {0};
    if (key->fallback) text_add(&fallback, key->fallback);
    if (key->derive) key->derive(reader, object, &fallback);
    bool read = fallback.failed ? error_no_memory(reader->error)
                                : read_with_default(reader, key, parent, object, text_get(&fallback));
    text_free(&fallback);
    return read;
}

bool read_object(Reader *reader, cJSON *node, const Binding *bindings, int count) {
    if (!cJSON_IsObject(node)) return reader_expected(reader, node, "an object in { }");
    if (!check_names(reader, node, bindings, count)) return false;
    for (int b = 0; b < count; b++)
        for (const Key *key = bindings[b].keys; key->name; key++)
            if (!read_member(reader, key, node, bindings[b].object)) return false;
    return true;
}

static bool read_section(Reader *reader, const Key *key, cJSON *node, void *field) {
    return read_object(reader, node, &(Binding){key->keys, field}, 1);
}

const KeyType key_section = {read_section, "<keys>"};

const char *reader_input_path(Reader *reader, const char *path) {
    Text absolute = {0};
    if (path[0] != '/') text_printf(&absolute, "%s/", reader->folder);
    text_add(&absolute, path);
    return reader_keep(reader, &absolute);
}
