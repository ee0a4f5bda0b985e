// The keys of a source or medium of type "file".
#include "generator/ensemble/files/file.h"
#include "generator/ensemble/media/medium.h"

static void read_extent(Reader *reader, const Key *key, cJSON *node, void *field) {
    Extent *extent = field;
    read_list(reader, key, node, extent->sizes);
    extent->rank = cJSON_GetArraySize(node);
}

static const KeyType key_extent = {read_extent,        "<items>",
                                   .item = &key_int64, 1,
                                   MAX_RANK,           "the sizes of the file's axes, such as [500, 70, 70]"};

// These say how to read the values. They are cosmetic, because "content" hashes the values themselves.
const Key file_reading_keys[] = {
    {KEY(File, path), NULL, "A file, a folder or a pattern. Relative to the config.", 1,
     .flags = KEY_REQUIRED | MARK_COSMETIC | MARK_PATH},
    {NAMED("dataset", File, request.dataset), NULL, "The array's name, in a file that holds several.", 1,
     .flags = MARK_COSMETIC},
    {NAMED("dtype", File, request.dtype), NULL,
     "Raw binary: the type of its numbers, as NumPy names it, such as float32 or >f4.", 1,
     .flags = MARK_COSMETIC},
    {"shape", &key_extent, offsetof(File, request.file_shape), NULL,
     "Raw binary or text: the sizes of each file's axes, of which the last varies fastest. SEG-Y: "
     "[inline, crossline, depth], if its headers do not tell.",
     1, 1e12, MARK_COSMETIC},
    {NAMED("multiply", File, request.multiply), "1",
     "Scales the values as they are read, as from km/s to m/s.", -1e300, 1e300, MARK_COSMETIC},
    {NAMED("missing", File, request.keep_missing), "'refuse'",
     "keep takes fill values, missing values, unwritten parts and entries of zeros as data.",
     .flags = MARK_COSMETIC, WORDS("refuse", "keep")},
    {0},
};

const Key file_content_keys[] = {
    {KEY(File, content), NULL,
     "A hash of the values, which gen fills in. If it is given, the file must match it.", 1},
    {0},
};

static void read_transpose(Reader *reader, const Key *key, cJSON *node, void *field) {
    *(Transpose *)field = cJSON_IsTrue(node) ? TRANSPOSE_EITHER : TRANSPOSE_NONE;
    if (cJSON_IsBool(node)) return;
    if (!cJSON_IsString(node) || !word_nearest(node->valuestring, key->type->words))
        reader_expected(reader, node, "true or false, or \"each\", \"all\" or \"entries_last\"");
    *(Transpose *)field = (Transpose)(TRANSPOSE_EACH + read_word(reader, node, key->type->words));
}

static const KeyType key_transpose = {read_transpose, "'anyOf': [{'type': 'boolean'}, {<words>}]",
                                      WORDS("each", "all", "entries_last")};

// "speed" asks for the entry that the speed takes, and so for the default.
static void read_index(Reader *reader, const Key *key, cJSON *node, void *field) {
    File *file = field;
    if (cJSON_IsString(node))
        file->is_independent = read_word(reader, node, key->type->words) == 0;
    else
        key_distribution.read(reader, key, node, &file->index);
}

static const KeyType key_index = {read_index, "'anyOf': [{<distribution>}, {<words>}]",
                                  WORDS("independent", "speed")};

static const Key first_entry_keys[] = {
    {"valid", &key_int64, SPLIT_VALID * sizeof(int64_t), NULL, "The first entry of valid.", 0, 1e13},
    {"test", &key_int64, SPLIT_TEST * sizeof(int64_t), NULL, "The first entry of test.", 0, 1e13},
    {0},
};

static const Key entry_keys[] = {
    {INCLUDE(file_reading_keys)},
    {"transpose", &key_transpose, offsetof(File, request.transpose), NULL,
     "By default the file's format and the names of its axes decide. false takes [entries, x, y] as it is "
     "stored, each [entries, y, x], all [y, x, entries] and entries_last [x, y, entries]. true is "
     "whichever of each and all fits.",
     .flags = MARK_COSMETIC},
    {NAMED("crop", File, request.crop), "'none'",
     "random takes a window of the grid's shape from a larger entry, drawn for each sample.",
     WORDS("none", "random")},
    {"index", &key_index, 0, NULL,
     "Which entry all the sample's files take, from 0; by default they are taken in order. With "
     "independent, this file draws an entry and a window of its own.",
     0, 1e12, KEY_WHOLE},
    {KEY(File, entries), "'apart'",
     "apart gives valid and test the last entries, and continue those right after train's. With restart "
     "all splits share all entries.",
     WORDS("apart", "continue", "restart")},
    {0},
};

// The keys that gen fills in come last, in the order in which it does so.
static const Key filled_keys[] = {
    {INCLUDE(file_content_keys)},
    {"first_entry", &key_section, offsetof(File, first_entry), NULL,
     "Where valid and test start. gen fills it in.", .keys = first_entry_keys},
    {0},
};

const Key file_source_keys[] = {
    {INCLUDE(entry_keys)}, AMPLITUDE_KEY(File, "Multiplies the values."), {INCLUDE(filled_keys)}, {0}};
const Key file_medium_keys[] = {{INCLUDE(entry_keys)},
                                {INCLUDE(smooth_keys), .offset = offsetof(File, is_smooth)},
                                {INCLUDE(filled_keys)},
                                {0}};
