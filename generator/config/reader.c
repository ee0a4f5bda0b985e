#include "generator/config/reader.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_KEYS = 64 };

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
    if (!node) return;
    // The conflict may well come from --set, whose user would rather not edit the file.
    if (!reader->source->setting_count || !json_line(node))
        reader_fail(reader, node, "%s; remove it", reason);
    reader_fail(reader, node, "%s; remove it, or add --set '%s=null'", reason, path_of(reader, node));
}

static const char *word_list(Reader *reader, const char *const *words) {
    return words[1] ? reader_printf(reader, "%s, %s", words[0], word_list(reader, words + 1)) : words[0];
}

int reader_match(Reader *reader, const cJSON *node, const char *kind, char *word, const char *const *words) {
    for (int index = 0; words[index]; index++)
        if (keyword_equal(words[index], word)) return memcpy(word, words[index], strlen(word)), index;
    const char *nearest = word_nearest(word, words);
    Text *quoted = reader_text(reader);
    text_add_quoted(quoted, strlen(word) > 80 ? "..." : word);
    if (nearest)
        reader_fail(reader, node, "unknown %s %s; did you mean \"%s\"?", kind, text_get(quoted), nearest);
    reader_fail(reader, node, "unknown %s %s; use one of %s", kind, text_get(quoted),
                word_list(reader, words));
}

// ---- Objects

const Key *key_find(const Key *keys, const char *name) {
    const Key *found = NULL;
    for (const Key *key = keys; key && key->name && !found; key++)
        found = !key->type ? key_find(key->keys, name) : keyword_equal(key->name, name) ? key : NULL;
    return found;
}

// Adds the names that a user may type to the `count` that are there. Returns their new number.
static int list_names(const Key *keys, const char *names[MAX_KEYS], int count) {
    for (const Key *key = keys; key && key->name && count < MAX_KEYS - 1; key++) {
        if (!key->type) count = list_names(key->keys, names, count);
        if (key->type && !key_is_refused(key)) names[count++] = key->name;
    }
    return count;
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

static const cJSON *find_earlier(const Reader *reader, const char *path) {
    return json_get(reader->parent, path) ? json_get(reader->parent, path) : json_get(reader->root, path);
}

static cJSON *supply_default(Reader *reader, const Key *key, cJSON *parent) {
    if (key->flags & KEY_REQUIRED)
        reader_fail(reader, parent, "the key \"%s\" is missing; add it%s %s", key->name,
                    key->words ? ", as one of" : ".", key->words ? word_list(reader, key->words) : key->help);
    if (key->fallback) return reader_supply(reader, parent, key->name, key->fallback);
    if (!key->usual && !key->derive && !key->copies) return NULL;
    Text *json = reader_text(reader);
    double usual = key->usual ? key->usual(reader) : NAN;
    if (!isnan(usual)) text_add_number(json, usual);
    if (key->derive) key->derive(reader, json);
    if (key->copies && find_earlier(reader, key->copies))
        json_print(json, find_earlier(reader, key->copies), 0);
    return *reader_string(reader, json) ? reader_supply(reader, parent, key->name, text_get(json)) : NULL;
}

static const char *why_excluded(Reader *reader, const Key *key) {
    bool lacks = key->needs && !find_earlier(reader, key->needs);
    if (lacks || key_is_refused(key) || (key->dims && key->dims != reader->problem->dims)) return key->reason;
    return key->excluded ? key->excluded(reader) : NULL;
}

// Returns its node, or NULL if it has none.
static cJSON *read_member(Reader *reader, const Key *key, cJSON *parent, void *field) {
    cJSON *node = json_get(parent, key->name),
          *other = key->replaced_by ? json_get(parent, key->replaced_by) : NULL;
    const char *reason = why_excluded(reader, key);
    if (node && other && !reason)
        reason = reader_printf(reader, "%s is given too, and takes the place of %s", path_of(reader, other),
                               key->name);
    if (reason || other) return reader_refuse(reader, node, reason), NULL;
    if (node) json_move_last(parent, node);
    if (!node) node = supply_default(reader, key, parent);
    if (node && key->type->read) key->type->read(reader, key, node, field);
    if (node) json_mark(node, key->flags & ((1U << MARK_BITS) - 1));
    return node;
}

static void read_members(Reader *reader, cJSON *parent, const Key *keys, void *object) {
    for (const Key *key = keys; key && key->name; key++) {
        char *own = key->object ? key->object : object;
        reader->parent = parent, reader->object = own;
        if (!key->type) read_members(reader, parent, key->keys, own + key->offset);
        cJSON *node = key->type ? read_member(reader, key, parent, own + key->offset) : parent;
        reader->parent = parent, reader->object = own; // the keys within it have changed them
        if (node && key->check) key->check(reader, node);
    }
}

void read_object(Reader *reader, cJSON *node, const Key *keys, void *object) {
    if (!cJSON_IsObject(node)) reader_expected(reader, node, "an object in { }");
    const char *names[MAX_KEYS] = {0};
    list_names(keys, names, 0);
    for (cJSON *member = node->child; member; member = member->next) {
        const Key *key = key_find(keys, member->string);
        if (key && key_is_refused(key)) reader_refuse(reader, member, key->reason);
        const cJSON *first =
            json_get(node, names[reader_match(reader, member, "key", member->string, names)]);
        if (first != member)
            reader_fail(reader, member, "a duplicate of the key on line %d; keep one of them",
                        json_line(first));
    }
    read_members(reader, node, keys, object);
}

static void read_section(Reader *reader, const Key *key, cJSON *node, void *field) {
    read_object(reader, node, key->keys, field);
}

const KeyType key_section = {read_section, "<keys>"}, key_unread = {0};
