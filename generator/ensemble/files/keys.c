// The keys of a source or medium of type "file".
#include "generator/ensemble/files/file.h"
#include "generator/ensemble/media/medium.h"

static bool read_extent(Reader *reader, const Key *key, cJSON *node, void *field) {
    Extent *extent = field;
    if (!cJSON_IsArray(node) || !node->child || cJSON_GetArraySize(node) > MAX_RANK)
        return reader_expected(reader, node, "the sizes of the file's axes, such as [500, 70, 70]");
    for (cJSON *item = node->child; item; item = item->next)
        if (!key_int64.read(reader, &(Key){.type = &key_int64, .min = key->min, .max = key->max}, item,
                            &extent->sizes[extent->rank++]))
            return false;
    return true;
}

const KeyType key_extent = {read_extent, LIST_SCHEMA(1, 32, "<number>")};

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

static const KeyType key_transpose = {read_transpose, "'anyOf': [{'type': 'boolean'}, {<words>}]",
                                      .words = transpose_words};

// "speed" asks for the entry that the speed takes, and so for the default.
static const char *const index_words[] = {"independent", "speed", NULL};

static bool read_index(Reader *reader, const Key *key, cJSON *node, void *field) {
    FileIndex *index = field;
    int word = 0;
    if (!cJSON_IsString(node)) return key_distribution.read(reader, key, node, &index->drawn);
    if (!read_word(reader, node, index_words, &word)) return false;
    index->is_independent = word == 0;
    return true;
}

static const KeyType key_index = {read_index, "'anyOf': [{<distribution>}, {<words>}]", .words = index_words};

static bool check_order(Reader *reader, cJSON *node, void *object) {
    const File *file = object;
    return file->entries != ENTRIES_CONTINUE || !file->index.drawn.kind ||
           reader_fail(reader, node, "\"index\" already chooses the entries; remove one of the two keys");
}

static bool check_first_entry(Reader *reader, cJSON *node, void *object) {
    return ((const File *)object)->entries != ENTRIES_RESTART ||
           reader_refuse(reader, node, "with \"entries\": \"restart\" every split starts at entry 0");
}

static const Key first_entry_keys[] = {
    {"valid", &key_int64, SPLIT_VALID * sizeof(int64_t), NULL, "The first entry of valid.", 0, 1e13},
    {"test", &key_int64, SPLIT_TEST * sizeof(int64_t), NULL, "The first entry of test.", 0, 1e13},
    {0},
};

static const char *const order_words[] = {"apart", "continue", "restart", NULL};
static const char *const crop_words[] = {"none", "random", NULL};
const char *const missing_words[] = {"refuse", "keep", NULL};

// The keys that gen fills in come last, in the order in which it does so.
// clang-format off
#define FILE_KEYS(own_key)                                                                                   \
    FILE_READING_KEYS(0),                                                                                    \
    {"transpose", &key_transpose, offsetof(File, transpose), NULL,                                           \
     "By default the file's format and the names of its axes decide. false takes [entries, x, y] as it is "  \
     "stored, each [entries, y, x], all [y, x, entries] and entries_last [x, y, entries]. true is "          \
     "whichever of each and all fits.", .flags = MARK_COSMETIC},                                             \
    {"crop", &key_word, offsetof(File, crop), "\"none\"",                                                    \
     "random takes a window of the grid's shape from a larger entry, drawn for each sample.",                \
     .words = crop_words},                                                                                   \
    {"index", &key_index, offsetof(File, index), NULL,                                                       \
     "Which entry all the sample's files take, from 0; by default they are taken in order. With "            \
     "independent, this file draws an entry and a window of its own.", 0, 1e12, KEY_WHOLE},                  \
    {"entries", &key_word, offsetof(File, entries), "\"apart\"",                                             \
     "apart gives valid and test the last entries, and continue those right after train's. With restart "    \
     "all splits share all entries.", .words = order_words, .check = check_order},                           \
    own_key,                                                                                                 \
    FILE_CONTENT_KEY(0),                                                                                     \
    {"first_entry", &key_section, offsetof(File, first_entry), NULL,                                         \
     "Where valid and test start. gen fills it in.", .keys = first_entry_keys, .check = check_first_entry}
// clang-format on

const Key file_source_keys[] = {FILE_KEYS(AMPLITUDE_KEY(offsetof(File, amplitude), "Multiplies the values.")),
                                {0}};
const Key file_medium_keys[] = {FILE_KEYS(SMOOTH_KEY(offsetof(File, is_smooth))), {0}};
