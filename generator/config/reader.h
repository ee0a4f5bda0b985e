// Tables of keys, and the reader that they drive. Reading fills structs, and rewrites the JSON tree into its
// resolved form: keys in the table's order and spelling, with the defaults added. A fingerprint hashes that.
//
// A function that takes a Reader returns only if it succeeds. The first fault sets the error, and jumps to
// `escape`. So whatever such a function allocates must belong to the ConfigStorage.
#ifndef WAVEGEN_READER_H
#define WAVEGEN_READER_H

#include "generator/base/words.h"
#include "generator/config/distribution.h"
#include "generator/config/json.h"
#include "generator/config/source.h"
#include "kernels/core/problem.h"

#include <setjmp.h>

typedef struct {
    struct Ensemble *ensemble; // filled as far as the keys that are read so far
    Problem *problem; // the ensemble's, whose grid gives vectors their length and lengths their limits
    ConfigStorage *storage;
    const ConfigSource *source;
    Error *error;
    jmp_buf escape;
    cJSON *root;
    const char *folder; // of input files
    // For a key's own functions: the JSON object that it is in, and the struct that its table fills.
    const cJSON *parent;
    void *object;
    Text fallback;
    Text warnings;              // each ends in a NUL
    struct File *files;         // the sources and media that are open, as a list
    struct MediumScope *medium; // NULL outside a medium
} Reader;

// ---- Keys

typedef struct Key Key;

typedef struct {
    void (*read)(Reader *reader, const Key *key, cJSON *node,
                 void *field); // NULL if it is read ahead of its turn
    // The members of its JSON Schema, with ' for ". The placeholders <number>, <distribution>, <length>,
    // <words> and <keys> are filled in from the key, and <rest> by `describe_rest`.
    const char *schema;
    size_t size; // of its field, if it can be an item of a list
    void (*describe_rest)(const Key *key, Text *schema);
    const char *const *words; // optional; these two replace the key's own in the schema
    const Key *keys;
    const struct PartType *const *types; // for an object whose "type" decides its further keys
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
    const char *fallback; // the default, as JSON with ' for "
    const char *help;
    double min, max;
    unsigned flags;
    int dims; // unless 0, it is only for a grid of so many axes
    const char *const *words;
    const Key *keys;
    // The rest is optional. A default may follow from earlier keys, as a number (NaN for none) or as JSON.
    double (*usual)(const Reader *reader);
    void (*derive)(const Reader *reader, Text *fallback);
    // It is refused, for `reason`, on a grid of other `dims`, or without the key that it `needs` beside it or
    // at the top level. `excluded` gives any further reason, or NULL.
    const char *needs, *reason;
    const char *(*excluded)(Reader *reader);
    const char *replaced_by;                    // another key of the object, which takes this one's place
    void (*check)(Reader *reader, cJSON *node); // runs once the key is read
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

// A key's name, type and offset, from the member that it fills. An enum is one of `words`.
// clang-format off
#define KEY(Struct, member) NAMED(#member, Struct, member)
#define NAMED(name, Struct, member) name, _Generic(&((Struct *)0)->member,                                   \
    const char **: &key_text, unsigned *: &key_word, bool *: &key_boolean, double *: &key_number,            \
    int *: &key_int, int64_t *: &key_int64, Distribution *: &key_distribution,                               \
    Distribution (*)[MAX_DIMS]: &key_vector), offsetof(Struct, member)
// clang-format on

const Key *key_find(const Key *keys, const char *name);
bool key_is_whole(const Key *key);

// ---- Reading

// A table, and the struct that it fills. One with no keys is skipped.
typedef struct {
    const Key *keys;
    void *object;
} Binding;

enum { MAX_BINDINGS = 4 };
#define read_object(reader, node, ...) read_bindings(reader, node, (const Binding[MAX_BINDINGS]){__VA_ARGS__})
void read_bindings(Reader *reader, cJSON *node, const Binding bindings[MAX_BINDINGS]);
int read_word(Reader *reader, cJSON *node, const char *const *words);
double read_number(Reader *reader, const Key *key, const cJSON *node);
// The length of a list of `least` to `most` items. Anything else is refused, as not being `what`.
int list_length(Reader *reader, const cJSON *node, int least, int most, const char *what);
// Reads a list's items into the array, or into a new one if that is NULL, and returns it.
void *read_items(Reader *reader, const Key *key, cJSON *node, const KeyType *item, void *array);
// Adds a member that the user did not type, from JSON with ' for ".
cJSON *reader_supply(Reader *reader, cJSON *parent, const char *name, const char *json);

// ---- Faults

_Noreturn void reader_escape(Reader *reader);                       // once the error is set
_Noreturn void reader_escape_at(Reader *reader, const cJSON *node); // adds the node's place to the error
_Noreturn void reader_fail(Reader *reader, const cJSON *node, const char *format, ...) PRINTF_LIKE(3, 4);
// Fails with "expected WHAT, not" what is there.
_Noreturn void reader_expected(Reader *reader, const cJSON *node, const char *what);
// Fails with "REASON; remove it".
_Noreturn void reader_refuse(Reader *reader, const cJSON *node, const char *reason);
// Fails with the nearest of the words, or with all of them.
_Noreturn void reader_unknown(Reader *reader, const cJSON *node, const char *kind, const char *given,
                              const char *const *words);
void reader_warn(Reader *reader, const cJSON *node, const char *format, ...) PRINTF_LIKE(3, 4);

static inline void need_memory(Reader *reader, bool has_it) {
    if (has_it) return;
    error_write_no_memory(reader->error);
    reader_escape(reader);
}

// ---- Memory that lives as long as the ensemble

// It is zeroed. `release`, if any, gets it just before it is freed.
void *reader_allocate(Reader *reader, size_t count, size_t size, void (*release)(void *));
Text *reader_text(Reader *reader);
const char *reader_string(Reader *reader, const Text *text); // fails if the text has
const char *reader_printf(Reader *reader, const char *format, ...) PRINTF_LIKE(2, 3);
const char *reader_input_path(Reader *reader, const char *path);
void storage_free(ConfigStorage *storage);

// ---- The schema

// Appends the JSON Schema of an object of these keys. `head` has its first members, with ' for ", and
// `definition` goes under #/$defs.
void schema_write(const Key *keys, const Key *definition, const char *head, Text *text);
// These append the members of one value's schema: from a template as in KeyType, or for an object of the
// tables' keys. Unless `type_name` is NULL, the object's key "type" must have that value.
void describe_value(const char *form, const Key *key, Text *schema);
void describe_object(const Key *const tables[MAX_BINDINGS], const char *type_name, Text *schema);

#endif
