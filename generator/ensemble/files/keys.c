// The keys of a source or medium of type "file".
#include "generator/ensemble/files/file.h"
#include "generator/ensemble/media/medium.h"

static void read_extent(Reader *reader, const Key *key, cJSON *node, void *field) {
    Extent *extent = field;
    extent->rank =
        list_length(reader, node, 1, MAX_RANK, "the sizes of the file's axes, such as [500, 70, 70]");
    read_items(reader, key, node, &key_int64, extent->sizes);
}

const KeyType key_extent = {read_extent, LIST_SCHEMA(1, 32, "<number>")};

static const char *const transpose_words[] = {"each", "all", "entries_last", NULL};

static void read_transpose(Reader *reader, const Key *key, cJSON *node, void *field) {
    *(Transpose *)field = cJSON_IsTrue(node) ? TRANSPOSE_EITHER : TRANSPOSE_NONE;
    if (cJSON_IsBool(node)) return;
    if (!cJSON_IsString(node) || !word_nearest(node->valuestring, key->type->words))
        reader_expected(reader, node, "true or false, or \"each\", \"all\" or \"entries_last\"");
    *(Transpose *)field = (Transpose)(TRANSPOSE_EACH + read_word(reader, node, key->type->words));
}

static const KeyType key_transpose = {read_transpose, "'anyOf': [{'type': 'boolean'}, {<words>}]",
                                      .words = transpose_words};

// "speed" asks for the entry that the speed takes, and so for the default.
static const char *const index_words[] = {"independent", "speed", NULL};

static void read_index(Reader *reader, const Key *key, cJSON *node, void *field) {
    File *file = field;
    if (cJSON_IsString(node))
        file->is_independent = read_word(reader, node, index_words) == 0;
    else
        key_distribution.read(reader, key, node, &file->index);
}

static const KeyType key_index = {read_index, "'anyOf': [{<distribution>}, {<words>}]", .words = index_words};

static void check_order(Reader *reader, cJSON *node) {
    const File *file = reader->object;
    if (file->entries == ENTRIES_CONTINUE && file->index.kind)
        reader_fail(reader, node, "\"index\" already chooses the entries; remove one of the two keys");
}

static void check_first_entry(Reader *reader, cJSON *node) {
    if (((const File *)reader->object)->entries == ENTRIES_RESTART)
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
    FILE_READING_KEYS,                                                                                       \
    {"transpose", &key_transpose, offsetof(File, request.transpose), NULL,                                   \
     "By default the file's format and the names of its axes decide. false takes [entries, x, y] as it is "  \
     "stored, each [entries, y, x], all [y, x, entries] and entries_last [x, y, entries]. true is "          \
     "whichever of each and all fits.", .flags = MARK_COSMETIC},                                             \
    {KEY(File, crop), "'none'",                                                    \
     "random takes a window of the grid's shape from a larger entry, drawn for each sample.",                \
     .words = crop_words},                                                                                   \
    {"index", &key_index, 0, NULL,                                                       \
     "Which entry all the sample's files take, from 0; by default they are taken in order. With "            \
     "independent, this file draws an entry and a window of its own.", 0, 1e12, KEY_WHOLE},                  \
    {KEY(File, entries), "'apart'",                                             \
     "apart gives valid and test the last entries, and continue those right after train's. With restart "    \
     "all splits share all entries.", .words = order_words, .check = check_order},                           \
    own_key,                                                                                                 \
    FILE_CONTENT_KEY,                                                                                        \
    {"first_entry", &key_section, offsetof(File, first_entry), NULL,                                         \
     "Where valid and test start. gen fills it in.", .keys = first_entry_keys, .check = check_first_entry}
// clang-format on

const Key file_source_keys[] = {FILE_KEYS(AMPLITUDE_KEY(offsetof(File, amplitude), "Multiplies the values.")),
                                {0}};
const Key file_medium_keys[] = {FILE_KEYS(SMOOTH_KEY(offsetof(File, is_smooth))), {0}};
