#include "generator/config/reader.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_KEYS = 32 };

// ---- Memory

typedef struct Allocation {
    struct Allocation *next;
    void (*release)(void *);
    max_align_t memory[];
} Allocation;

void *reader_allocate(Reader *reader, size_t count, size_t size, void (*release)(void *)) {
    Allocation *allocation = calloc(1, sizeof *allocation + count * size);
    need_memory(reader, allocation);
    allocation->next = reader->storage->allocations;
    allocation->release = release;
    reader->storage->allocations = allocation;
    return allocation->memory;
}

void storage_free(ConfigStorage *storage) {
    for (Allocation *allocation = storage->allocations, *next; allocation; allocation = next) {
        next = allocation->next;
        if (allocation->release) allocation->release(allocation->memory);
        free(allocation);
    }
    cJSON_Delete(storage->root);
}

static void release_text(void *text) {
    text_free(text);
}

Text *reader_text(Reader *reader) {
    return reader_allocate(reader, 1, sizeof(Text), release_text);
}

const char *reader_string(Reader *reader, const Text *text) {
    need_memory(reader, !text->failed);
    return text_get(text);
}

const char *reader_printf(Reader *reader, const char *format, ...) {
    Text *text = reader_text(reader);
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text->bytes, format, arguments) < 0) *text = (Text){.failed = true};
    va_end(arguments);
    return reader_string(reader, text);
}

const char *reader_input_path(Reader *reader, const char *path) {
    return reader_printf(reader, "%s%s%s", *path == '/' ? "" : reader->folder, *path == '/' ? "" : "/", path);
}

// ---- Messages

static const char *path_of(Reader *reader, const cJSON *node) {
    Text *path = reader_text(reader);
    json_path(path, reader->root, node);
    return reader_string(reader, path);
}

// The start of a message, such as "waves.json:3: time.end: ".
static const char *locate(Reader *reader, const cJSON *node) {
    const char *path = path_of(reader, node);
    return reader_printf(reader, "%s%s: %s%s%s", reader->source->path,
                         json_line(node) ? label_printf(":%d", json_line(node)).text : " with --set", path,
                         *path && json_marked(node, MARK_SUPPLIED) ? " (left at its default)" : "",
                         *path ? ": " : "");
}

void reader_escape(Reader *reader) {
    longjmp(reader->escape, 1);
}

void reader_escape_at(Reader *reader, const cJSON *node) {
    Error cause = *reader->error;
    error_write(reader->error, cause.kind, "%s%s", locate(reader, node), cause.message);
    reader_escape(reader);
}

void reader_fail(Reader *reader, const cJSON *node, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    reader->error->kind = ERROR_USAGE;
    (void)vsnprintf(reader->error->message, sizeof reader->error->message, format, arguments);
    va_end(arguments);
    reader_escape_at(reader, node);
}

void reader_warn(Reader *reader, const cJSON *node, const char *format, ...) {
    if (reader->warnings.length > 2000) return; // more would hide the first ones
    char message[sizeof reader->error->message] = "";
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    text_printf(&reader->warnings, "%s%s%c", locate(reader, node), message, '\0');
}

void reader_expected(Reader *reader, const cJSON *node, const char *what) {
    Text *found = reader_text(reader);
    json_print(found, node, 0);
    const char *kind = cJSON_IsArray(node) ? "this list" : cJSON_IsObject(node) ? "this object" : "this text";
    reader_fail(reader, node, "expected %s, not %s", what, found->length > 60 ? kind : text_get(found));
}

void reader_refuse(Reader *reader, const cJSON *node, const char *reason) {
    // The conflict may well come from --set, whose user would rather not edit the file.
    if (!reader->source->setting_count || !json_line(node))
        reader_fail(reader, node, "%s; remove it", reason);
    reader_fail(reader, node, "%s; remove it, or add --set '%s=null'", reason, path_of(reader, node));
}

static const char *word_list(Reader *reader, const char *const *words) {
    return words[1] ? reader_printf(reader, "%s, %s", words[0], word_list(reader, words + 1)) : words[0];
}

void reader_unknown(Reader *reader, const cJSON *node, const char *kind, const char *given,
                    const char *const *words) {
    const char *nearest = word_nearest(given, words);
    Text *quoted = reader_text(reader);
    text_add_quoted(quoted, strlen(given) > 80 ? "..." : given);
    if (nearest)
        reader_fail(reader, node, "unknown %s %s; did you mean \"%s\"?", kind, text_get(quoted), nearest);
    reader_fail(reader, node, "unknown %s %s; use one of %s", kind, text_get(quoted),
                word_list(reader, words));
}

// ---- Objects

const Key *key_find(const Key *keys, const char *name) {
    for (; keys->name; keys++)
        if (keyword_equal(keys->name, name)) return keys;
    return NULL;
}

// Gives each member its table's spelling, and refuses unknown and repeated ones.
static void check_names(Reader *reader, cJSON *node, const Binding bindings[MAX_BINDINGS]) {
    const char *names[MAX_KEYS + 1] = {0};
    const cJSON *seen[MAX_KEYS] = {0};
    int known = 0;
    for (int b = 0; b < MAX_BINDINGS; b++)
        for (const Key *key = bindings[b].keys; key && key->name && known < MAX_KEYS; key++)
            names[known++] = key->name;
    for (cJSON *member = node->child; member; member = member->next) {
        if (keyword_equal(member->string, "fft"))
            reader_refuse(reader, member, "this key is gone, since exact labels no longer need an FFT");
        if (keyword_equal(member->string, "absorbing_layer"))
            reader_refuse(reader, member, "this key is gone, since gen now chooses the layer");
        int k = 0;
        while (k < known && !keyword_equal(names[k], member->string)) k++;
        if (k == known) reader_unknown(reader, member, "key", member->string, names);
        if (seen[k])
            reader_fail(reader, member, "a duplicate of the key on line %d; keep one of them",
                        json_line(seen[k]));
        seen[k] = member;
        memcpy(member->string, names[k], strlen(names[k]));
    }
}

cJSON *reader_supply(Reader *reader, cJSON *parent, const char *name, const char *json) {
    char *copy = strdup(json);
    for (char *at = copy; at && (at = strchr(at, '\''));) *at = '"';
    cJSON *node = cJSON_Parse(copy);
    free(copy);
    bool added = cJSON_AddItemToObject(parent, name, node);
    if (!added) cJSON_Delete(node);
    need_memory(reader, added);
    json_place(node, json_line(parent), MARK_SUPPLIED);
    return node;
}

// NULL if the key has no default.
static cJSON *supply_default(Reader *reader, const Key *key, cJSON *parent) {
    if (key->flags & KEY_REQUIRED)
        reader_fail(reader, parent, "the key \"%s\" is missing; add it%s %s", key->name,
                    key->words ? ", as one of" : ".", key->words ? word_list(reader, key->words) : key->help);
    Text *json = &reader->fallback;
    text_cut(json, 0);
    double usual = key->usual ? key->usual(reader) : NAN;
    if (!isnan(usual)) text_add_number(json, usual);
    if (key->fallback) text_add(json, key->fallback);
    if (key->derive) key->derive(reader, json);
    return *reader_string(reader, json) ? reader_supply(reader, parent, key->name, json->bytes) : NULL;
}

static const char *why_excluded(Reader *reader, const Key *key) {
    bool lacks = key->needs && !json_get(reader->parent, key->needs) && !json_get(reader->root, key->needs);
    if (lacks || (key->dims && key->dims != reader->problem->dims)) return key->reason;
    return key->excluded ? key->excluded(reader) : NULL;
}

static void read_member(Reader *reader, const Key *key, cJSON *parent, void *object) {
    reader->parent = parent, reader->object = object;
    cJSON *node = json_get(parent, key->name),
          *other = key->replaced_by ? json_get(parent, key->replaced_by) : NULL;
    const char *reason = why_excluded(reader, key);
    if (node && other && !reason)
        reason = reader_printf(reader, "%s is given too, and takes the place of %s", path_of(reader, other),
                               key->name);
    if (node && reason) reader_refuse(reader, node, reason);
    if (reason || other) return;
    if (node) json_move_last(parent, node);
    if (!node) node = supply_default(reader, key, parent);
    if (!node) return;
    if (key->type->read) key->type->read(reader, key, node, (char *)object + key->offset);
    json_mark(node, key->flags & ((1U << MARK_BITS) - 1));
    reader->parent = parent, reader->object = object; // the keys within it have changed them
    if (key->check) key->check(reader, node);
}

void read_bindings(Reader *reader, cJSON *node, const Binding bindings[MAX_BINDINGS]) {
    if (!cJSON_IsObject(node)) reader_expected(reader, node, "an object in { }");
    check_names(reader, node, bindings);
    for (int b = 0; b < MAX_BINDINGS; b++)
        for (const Key *key = bindings[b].keys; key && key->name; key++)
            read_member(reader, key, node, bindings[b].object);
}

static void read_section(Reader *reader, const Key *key, cJSON *node, void *field) {
    read_object(reader, node, {key->keys, field});
}

const KeyType key_section = {read_section, "<keys>"};
