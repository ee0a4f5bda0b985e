// Tables of keys, and the reader that they drive. Reading fills structs, and rewrites the JSON tree into its
// resolved form: keys in table order and spelling, with the defaults added.
// A fingerprint hashes that form, defaults included.
#ifndef WAVEGEN_READER_H
#define WAVEGEN_READER_H

#include "generator/base/json_writer.h"
#include "generator/base/words.h"
#include "generator/config/distribution.h"
#include "generator/config/json.h"
#include "generator/config/source.h"
#include "kernels/core/problem.h"

typedef struct Allocation Allocation;

struct ConfigStorage {
    cJSON *root;
    Allocation *allocations;
};

typedef struct {
    struct Ensemble *ensemble; // for the keys' own functions; filled as far as the keys read so far
    const Problem *problem; // the ensemble's, whose grid gives vectors their length and lengths their limits
    struct ConfigStorage *storage;
    const ConfigSource *source;
    const char *folder; // of input files
    Text warnings;      // each ends in a NUL
    Error *error;
    struct File *files;               // the sources and media that are open, as a list
    const struct MediumScope *medium; // NULL outside a medium
} Reader;

typedef struct Key Key;

typedef struct {
    bool (*read)(Reader *reader, const Key *key, cJSON *node, void *field);
    // The members of its JSON Schema, with ' for ". The placeholders <number>, <distribution>, <length>,
    // <words> and <keys> are filled in from the key, and <rest> by `describe_rest`.
    const char *schema;
    void (*describe_rest)(const Key *key, Text *schema);
    const char *const *words; // optional; these two replace the key's own in the schema
    const Key *keys;
} KeyType;

#define LIST_SCHEMA(least, most, item)                                                                       \
    "'type': 'array', 'minItems': " #least ", 'maxItems': " #most ", 'items': {" item "}"
#define ANY_LIST_SCHEMA(item) "'type': 'array', 'minItems': 1, 'items': {" item "}"

typedef enum {
    KEY_REQUIRED = 1 << MARK_BITS, // the lower bits are Marks for the key's node
    KEY_WHOLE = 2 << MARK_BITS,
    KEY_BOUNDED = 4 << MARK_BITS, // no normal distribution
    KEY_LENGTH = 8 << MARK_BITS,  // min and max count in the domain's longest side
} KeyFlag;

struct Key {
    const char *name; // NULL ends a table
    const KeyType *type;
    size_t offset;
    const char *fallback; // the default, as JSON
    const char *help;
    double min, max;
    unsigned flags;
    const char *const *words;
    const Key *keys;
    // Optional. A default that follows from earlier keys.
    void (*derive)(const Reader *reader, const void *object, Text *fallback);
    // Optional. Why the key cannot be in this JSON object, or NULL.
    const char *(*excluded)(Reader *reader, const cJSON *parent);
    // Optional. Runs once the key is read.
    bool (*check)(Reader *reader, cJSON *node, void *object);
    const char *replaced_by; // optional; another key of the object, which takes this one's place
};

extern const KeyType key_text;         // const char *
extern const KeyType key_texts;        // const char **, ending in NULL: one text, or a list
extern const KeyType key_word;         // an int or enum: the index into `words`
extern const KeyType key_word_set;     // unsigned: a bit for each of `words`
extern const KeyType key_boolean;      // bool
extern const KeyType key_number;       // double
extern const KeyType key_int;          // int
extern const KeyType key_int64;        // int64_t
extern const KeyType key_sizes;        // int[MAX_DIMS]
extern const KeyType key_range;        // double[2]
extern const KeyType key_distribution; // Distribution
extern const KeyType key_vector;       // Distribution[MAX_DIMS]
extern const KeyType key_section;      // an object of `keys`, whose offsets count from this key's

// A table, and the struct that it fills.
typedef struct {
    const Key *keys;
    void *object;
} Binding;

bool read_object(Reader *reader, cJSON *node, const Binding *bindings, int count);
bool read_word(Reader *reader, cJSON *node, const char *const *words, int *index);
bool read_number(Reader *reader, const Key *key, const cJSON *node, double *number);
void key_limits(const Reader *reader, const Key *key, double *min, double *max);
bool key_is_whole(const Key *key);
const Key *key_find(const Key *keys, const char *name);

void reader_report(Reader *reader, const cJSON *node, const char *format, ...) PRINTF_LIKE(3, 4);
#define reader_fail(...) (reader_report(__VA_ARGS__), false)
// Fails with: expected WHAT, not what is there.
bool reader_expected(Reader *reader, const cJSON *node, const char *what);
// Fails with: REASON; remove it.
bool reader_refuse(Reader *reader, const cJSON *node, const char *reason);
// Fails with the nearest of the words, or with all of them.
bool reader_unknown(Reader *reader, const cJSON *node, const char *kind, const char *given,
                    const char *const *words);
void reader_warn(Reader *reader, const cJSON *node, const char *format, ...) PRINTF_LIKE(3, 4);

// Zeroed memory that lives as long as the ensemble; `release`, if any, gets it just before it is freed.
void *reader_allocate(Reader *reader, size_t bytes, void (*release)(void *));
// Moves a text into such memory.
const char *reader_keep(Reader *reader, Text *text);
const char *reader_input_path(Reader *reader, const char *path);
void storage_free(struct ConfigStorage *storage);
// Adds a member that the user did not type.
cJSON *reader_supply(Reader *reader, cJSON *parent, const char *name, const char *json);

// Appends the JSON Schema of an object of these keys. `definition` goes under #/$defs.
void schema_write(const Key *keys, const Key *definition, const char *title, Text *text);
// These append the members of one value's schema: from a template as in KeyType, or for an object of the
// tables' keys. Unless `type_name` is NULL, the object's key "type" must have that value.
void describe_value(const char *form, const Key *key, Text *schema);
void describe_object(const Key *const *tables, int count, const char *type_name, Text *schema);

#endif
