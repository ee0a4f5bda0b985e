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

#include <limits.h>
#include <setjmp.h>

typedef struct {
    struct Ensemble *ensemble; // filled in as far as the keys have been read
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
    Text warnings;       // each ends in a NUL
    struct File *files;  // the sources and media that are open, as a list
    struct Part *medium; // the typed medium that is being read, or NULL
    int family;          // the family that is being read; -1 before the first
} Reader;

// ---- Keys

typedef struct Key Key;

typedef struct KeyType {
    void (*read)(Reader *reader, const Key *key, cJSON *node, void *field); // NULL if other code reads it
    // The members of its JSON Schema, with ' for ". The placeholders <number>, <distribution>, <length>,
    // <boolean>, <words>, <keys> and <items> are filled in from the key, and <rest> by `describe_rest`.
    const char *schema;
    size_t size; // of its field, if it can be an item of a list
    void (*describe_rest)(const Key *key, Text *schema);
    const char *const *words; // optional; these two replace the key's own in the schema
    const Key *keys;
    const struct PartType *const *types; // for an object whose "type" decides its further keys
    // A list has `least` to `most` items, and anything else is refused as not being `what`, in which
    // %d stands for the number of axes.
    const struct KeyType *item;
    int least, most;
    const char *what;
} KeyType;

// A list's `most` may be one of these. With ANY_LENGTH it fills a LIST, and otherwise an array. With
// FOR_EACH_AXIS it has an item for each axis of the grid.
enum { ANY_LENGTH = INT_MAX, FOR_EACH_AXIS = -1 };
#define VECTOR_SCHEMA "'type': 'array', 'minItems': 2, 'maxItems': 3, 'items': {<distribution>}"
#define LIST_OF(type, ...) read_list, "<items>", .item = &(type), __VA_ARGS__

typedef enum {
    KEY_REQUIRED = 1 << MARK_BITS, // the lower bits are Marks for the key's node
    KEY_WHOLE = 2 << MARK_BITS,
    KEY_BOUNDED = 4 << MARK_BITS,   // no normal distribution
    KEY_LENGTH = 8 << MARK_BITS,    // min and max count in the domain's longest side
    KEY_OWN_FLAG = 16 << MARK_BITS, // this and the higher bits are left to the key's type
} KeyFlag;

struct Key {
    const char *name; // NULL ends a table
    const KeyType *type;
    size_t offset;
    const char *fallback; // the default, as JSON with ' for "
    const char *help;
    double min, max;
    unsigned flags;
    int dims; // if not 0, the key is only for a grid with this many axes
    const char *const *words;
    const Key *keys;
    // The rest is optional. A default may follow from earlier keys: as a number (NaN for none), as JSON, or
    // as the value of the key that it `copies`, which lies beside it or has that path from the top level.
    double (*usual)(const Reader *reader);
    void (*derive)(const Reader *reader, Text *fallback);
    const char *copies;
    // The key is refused with `reason` if the grid has other `dims`, or if the key that it `needs` is absent;
    // that is looked up as `copies` is. `excluded` returns any further reason to refuse it, or NULL.
    const char *needs, *reason;
    const char *(*excluded)(Reader *reader);
    const char *replaced_by;                    // another key of the object, which takes this one's place
    void (*check)(Reader *reader, cJSON *node); // runs once the key is read
    void *object;                               // the struct that it fills, if that is not its table's
};

extern const KeyType key_text;         // const char *
extern const KeyType key_word;         // an int or enum: the index into `words`
extern const KeyType key_word_set;     // unsigned: a bit for each of `words`
extern const KeyType key_boolean;      // bool; with two `words`, the second is true
extern const KeyType key_number;       // double
extern const KeyType key_int;          // int
extern const KeyType key_int64;        // int64_t
extern const KeyType key_sizes;        // int[MAX_DIMS]
extern const KeyType key_range;        // Range
extern const KeyType key_distribution; // Distribution
extern const KeyType key_vector;       // Distribution[MAX_DIMS]
extern const KeyType key_section;      // an object of `keys`, whose offsets count from this key's
extern const KeyType key_unread;       // other code reads it

// A key's name, type and offset, from the member that it fills. An enum is one of `words`.
// clang-format off
#define KEY(Struct, member) NAMED(#member, Struct, member)
#define NAMED(name, Struct, member) name, _Generic(&((Struct *)0)->member,                                   \
    const char **: &key_text, unsigned *: &key_word, bool *: &key_boolean, double *: &key_number,            \
    int *: &key_int, int64_t *: &key_int64, Distribution *: &key_distribution, Range *: &key_range,          \
    Distribution (*)[MAX_DIMS]: &key_vector), offsetof(Struct, member)
#define WORDS(...) .words = (const char *const[]){__VA_ARGS__, NULL}
// A row that stands for all of another table, which may be NULL. Its `check` gets the whole JSON object.
#define INCLUDE(table) "", .keys = (table)
#define TABLE(...) (const Key[]){__VA_ARGS__, {0}}
// clang-format on
// A row that only gives a better message than an unknown key gets. It is not in the schema.
#define REFUSED(name, why) (name), &key_unread, .reason = (why)

static inline bool key_is_refused(const Key *key) {
    return key->reason && !key->needs && !key->dims;
}

const Key *key_find(const Key *keys, const char *name);
bool key_is_whole(const Key *key);

// ---- Reading

void read_object(Reader *reader, cJSON *node, const Key *keys, void *object);
void read_list(Reader *reader, const Key *key, cJSON *node, void *field);
// Reads a value as if the key had this type.
void read_as(Reader *reader, const KeyType *type, const Key *key, cJSON *node, void *field);
int read_word(Reader *reader, cJSON *node, const char *const *words);
// Adds a member that the user did not type, from JSON with ' for ".
cJSON *reader_supply(Reader *reader, cJSON *parent, const char *name, const char *json);

// ---- Faults

_Noreturn void reader_escape(Reader *reader);                       // once the error is set
_Noreturn void reader_escape_at(Reader *reader, const cJSON *node); // adds the node's place to the error
_Noreturn void reader_fail(Reader *reader, const cJSON *node, const char *format, ...) PRINTF_LIKE(3, 4);
// Fails with "expected WHAT, not" what is there.
_Noreturn void reader_expected(Reader *reader, const cJSON *node, const char *what);
// Fails with "REASON; remove it", unless the node is NULL.
void reader_refuse(Reader *reader, const cJSON *node, const char *reason);
// Returns the word's place among these, and gives it their spelling. `kind` says what it is, as in "key".
int reader_match(Reader *reader, const cJSON *node, const char *kind, char *word, const char *const *words);
void reader_warn(Reader *reader, const cJSON *node, const char *format, ...) PRINTF_LIKE(3, 4);

static inline void need_memory(Reader *reader, bool has_it) {
    if (has_it) return;
    error_write_no_memory(reader->error);
    reader_escape(reader);
}

// ---- Memory that lives as long as the ensemble

// Returns zeroed memory. `release`, if not NULL, is called on it just before it is freed.
void *reader_allocate(Reader *reader, size_t count, size_t size, void (*release)(void *));
Text *reader_text(Reader *reader);
const char *reader_string(Reader *reader, const Text *text); // fails if the text ran out of memory
const char *reader_printf(Reader *reader, const char *format, ...) PRINTF_LIKE(2, 3);
const char *reader_input_path(Reader *reader, const char *path);
void storage_free(ConfigStorage *storage);

// ---- The schema

// Appends the JSON Schema of an object of these keys. `head` has its first members, with ' for ", and
// `definitions` go under #/$defs.
void schema_write(const Key *keys, const Key *definitions, const char *head, Text *text);
// These append the members of one value's schema: from a template as in KeyType, or for an object of these
// keys. Unless `type_name` is NULL, the object's key "type" must have that value.
void describe_value(const char *form, const Key *key, Text *schema);
void describe_object(const Key *keys, const char *type_name, Text *schema);

#endif
