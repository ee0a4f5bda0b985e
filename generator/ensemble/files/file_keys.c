// The keys of a source or medium of type "file".
#include "generator/ensemble/files/file.h"
#include "generator/ensemble/media/medium.h"
#include "generator/input/binary.h"

static bool check_dtype(Reader *reader, cJSON *node, void *object) {
    BinaryType type;
    return binary_type_parse(((const File *)object)->dtype, &type) ||
           reader_expected(
               reader, node,
               "a NumPy type such as \"float32\" or \"uint16\", or for big-endian one such as \">f4\"");
}

static bool read_extent(Reader *reader, const Key *key, cJSON *node, void *field) {
    Extent *extent = field;
    if (!cJSON_IsArray(node) || cJSON_GetArraySize(node) < 2 || cJSON_GetArraySize(node) > MAX_RANK)
        return reader_expected(reader, node, "the sizes of the file's axes, such as [500, 70, 70]");
    for (cJSON *item = node->child; item; item = item->next)
        if (!key_int64.read(reader, &(Key){.type = &key_int64, .min = key->min, .max = key->max}, item,
                            &extent->sizes[extent->rank++]))
            return false;
    return true;
}

static void describe_extent(const Key *key, JsonWriter *schema) {
    describe_list(2, MAX_RANK, schema);
    describe_number(key, schema);
    json_end(schema);
}

static const KeyType key_extent = {read_extent, describe_extent};

static const char *const transpose_words[] = {"each", "all", "entries_last", NULL};

static bool read_transpose(Reader *reader, const Key *key, cJSON *node, void *field) {
    (void)key;
    Transpose *transpose = field;
    *transpose = cJSON_IsTrue(node) ? TRANSPOSE_EITHER : TRANSPOSE_NONE;
    for (int i = 0; cJSON_IsString(node) && transpose_words[i]; i++)
        if (keyword_equal(node->valuestring, transpose_words[i])) {
            *transpose = (Transpose)(TRANSPOSE_EACH + i);
            return json_set_string(node, transpose_words[i]) || error_no_memory(reader->error);
        }
    return cJSON_IsBool(node) ||
           reader_expected(reader, node, "true or false, or \"each\", \"all\" or \"entries_last\"");
}

static void describe_transpose(const Key *key, JsonWriter *schema) {
    (void)key;
    describe_first_form(schema);
    json_write_string(schema, "type", "boolean");
    describe_next_form(schema);
    describe_words(transpose_words, schema);
    describe_end_forms(schema);
}

static const KeyType key_transpose = {read_transpose, describe_transpose};

static bool check_order(Reader *reader, cJSON *node, void *object) {
    const File *file = object;
    return file->entries == ENTRIES_RESTART || !(file->index.drawn.kind || file->index.speed) ||
           reader_fail(reader, node, "\"index\" already chooses the entries; remove one of the two keys");
}

static void derive_first_entry(const Reader *reader, const void *object, Text *fallback) {
    (void)reader;
    if (((const File *)object)->entries == ENTRIES_CONTINUE) text_add(fallback, "{}");
}

static bool check_first_entry(Reader *reader, cJSON *node, void *object) {
    if (((const File *)object)->entries == ENTRIES_CONTINUE)
        return file_fill_first_entries(reader, node, object);
    return reader_fail(reader, node, "this key needs \"entries\": \"continue\"; add that, or remove it");
}

static const Key first_entry_keys[] = {
    {"valid", &key_int64, SPLIT_VALID * sizeof(int64_t), NULL, "By default the one after train's last.", 0,
     1e13},
    {"test", &key_int64, SPLIT_TEST * sizeof(int64_t), NULL, "By default the one after valid's last.", 0,
     1e13},
    {0},
};

static const char *const order_words[] = {"restart", "continue", NULL};
static const char *const crop_words[] = {"none", "random", NULL};
static const char *const missing_words[] = {"refuse", "keep", NULL};

// The keys that say how to read the values are cosmetic, because "content" hashes the values themselves.
// clang-format off
#define FILE_KEYS                                                                                            \
    {"path", &key_text, offsetof(File, path), NULL,                                                          \
     "A .npy, HDF5, PNG or raw binary file; or a folder or a pattern. Relative to the config.", 1,           \
     .flags = KEY_REQUIRED | MARK_COSMETIC | MARK_PATH},                                                     \
    {"dataset", &key_text, offsetof(File, dataset), NULL,                                                    \
     "The array in the HDF5 file: of the grid's shape, or a stack of such.", 1, .flags = MARK_COSMETIC},     \
    {"dtype", &key_text, offsetof(File, dtype), NULL,                                                        \
     "Raw binary: the type of its numbers, as NumPy names it, such as float32 or >f4.", 1,                   \
     .flags = MARK_COSMETIC, .check = check_dtype},                                                          \
    {"shape", &key_extent, offsetof(File, shape), NULL,                                                      \
     "Raw binary: the sizes of each file's axes. The last varies fastest.", 1, 1e12,                         \
     KEY_WHOLE | MARK_COSMETIC},                                                                             \
    {"transpose", &key_transpose, offsetof(File, transpose), NULL,                                           \
     "true reverses the axes, as for MATLAB 7.3. Or each (of each entry), or all (of the whole array). "     \
     "entries_last takes [x, y, entries] as it is.",                                                         \
     .flags = MARK_COSMETIC},                                                                                \
    {"multiply", &key_number, offsetof(File, multiply), "1",                                                 \
     "Scales the values as they are read, as from km/s to m/s.", -1e300, 1e300,                              \
     MARK_COSMETIC},                                                                                         \
    {"missing", &key_word, offsetof(File, missing), "\"refuse\"",                                            \
     "keep takes fill values, missing values and unwritten parts of an HDF5 array as data.",                 \
     .flags = MARK_COSMETIC, .words = missing_words},                                                        \
    {"crop", &key_word, offsetof(File, crop), "\"none\"",                                                    \
     "random takes a window of the grid's shape from a larger entry, drawn for each sample.",                \
     .words = crop_words},                                                                                   \
    {"index", &key_file_index, offsetof(File, index), NULL,                                                  \
     "Which entry, from 0; or speed, for the one that the speed takes. By default they are taken in order, " \
     "and repeat.", 0, 1e12, KEY_WHOLE},                                                                     \
    {"entries", &key_word, offsetof(File, entries), "\"restart\"",                                           \
     "restart begins each split at entry 0. With continue, valid and test follow train.",                    \
     .words = order_words, .check = check_order},                                                            \
    {"first_entry", &key_section, offsetof(File, first_entry), NULL,                                         \
     "With continue: where valid and test start. gen fills it in.", .keys = first_entry_keys,                \
     .derive = derive_first_entry, .check = check_first_entry}
#define CONTENT_KEY                                                                                          \
    {"content", &key_text, offsetof(File, content), NULL,                                                    \
     "A hash of the values, which gen fills in. If it is given, the file must match it.", 1}
// clang-format on

const Key file_source_keys[] = {
    FILE_KEYS, AMPLITUDE_KEY(offsetof(File, amplitude), "Multiplies the values."), CONTENT_KEY, {0}};
const Key file_medium_keys[] = {FILE_KEYS, SMOOTH_KEY(offsetof(File, is_smooth)), CONTENT_KEY, {0}};
