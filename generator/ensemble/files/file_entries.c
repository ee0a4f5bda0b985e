// Which entry of a file each sample takes, and whether that is likely to be what the user wants.
#include "generator/ensemble/files/file.h"
#include "generator/ensemble/media/medium.h"

#include <math.h>

static bool is_file(const Part *part) {
    return part->type == &file_source || part->type == &file_medium;
}

// ---- Keys

static bool read_index(Reader *reader, const Key *key, cJSON *node, void *field) {
    FileIndex *index = field;
    if (!cJSON_IsString(node)) return key_distribution.read(reader, key, node, &index->drawn);
    const Part *speed = &reader_materials(reader)[FIRST_MATERIAL];
    if (!keyword_equal(node->valuestring, "speed"))
        return reader_expected(reader, node, "a whole number, a distribution of them, or \"speed\"");
    if (!is_file(speed) || &((File *)speed->settings)->index == index)
        return reader_fail(reader, node,
                           "\"speed\" lets a density or a source take the same entry as medium.speed, which "
                           "must be a file with an index of its own or none");
    index->speed = speed->settings;
    return json_set_string(node, "speed") || error_no_memory(reader->error);
}

static void describe_index(const Key *key, JsonWriter *schema) {
    describe_first_form(schema);
    key_distribution.describe(key, schema);
    describe_next_form(schema);
    json_write_string(schema, "const", "speed");
    describe_end_forms(schema);
}

const KeyType key_file_index = {read_index, describe_index};

// Sample counts are not in the fingerprint, and may be raised. So where a split starts is written into the
// config, and thereby into the fingerprint: more training samples can never move the others unnoticed.
bool file_fill_first_entries(Reader *reader, cJSON *node, void *object) {
    int64_t *first = ((File *)object)->first_entry;
    const int64_t *samples = reader->ensemble->samples;
    for (Split split = SPLIT_VALID; split < SPLIT_COUNT; split++) {
        bool given = cJSON_HasObjectItem(node, split_names[split]);
        if (!given) first[split] = first[split - 1] + samples[split - 1];
        if (!given && !samples[split]) continue;
        Text number = {0};
        text_add_number(&number, (double)first[split]);
        cJSON_DeleteItemFromObject(node, split_names[split]); // so that typed and added ones are in one order
        bool added = number.failed ? error_no_memory(reader->error)
                                   : reader_supply(reader, node, split_names[split], number.bytes) != NULL;
        text_free(&number);
        if (!added) return false;
    }
    return true;
}

// ---- Draws

// Multiples of the golden ratio, modulo 1, are evenly spread however many are taken.
static uint64_t pilot_entry(uint64_t number, int64_t entries) {
    return (uint64_t)(fmod((double)number * 0.6180339887498949, 1) * (double)entries);
}

int64_t file_draw_entry(const Draw *draw, const File *file) {
    Random random = draw->random;
    if (file->index.speed) {
        file = file->index.speed;
        random.part = PART_OF_MAP(FIRST_MATERIAL);
        random.item = 0;
        random.branch = 0;
    }
    const Distribution *drawn = &file->index.drawn;
    double roughest = (double)file->summary.roughest_entry;
    if (draw_is_hardest(draw) && !drawn->choices &&
        (!drawn->kind || (drawn->low <= roughest && roughest <= drawn->high)))
        return file->summary.roughest_entry;
    if (file->index.drawn.kind) return (int64_t)random_from(random, "index", 0, &file->index.drawn);
    uint64_t turn = random.seed >= PILOT_SEED ? pilot_entry(random.index, file->summary.entries)
                                              : (uint64_t)file->first_entry[random.split] + random.index;
    return (int64_t)((turn + random.item) % (uint64_t)file->summary.entries);
}

// The media, and a source that follows the speed, share their window.
int64_t file_draw_corner(const Draw *draw, const File *file, int64_t entry, int axis) {
    Random random = draw->map != MAP_INITIAL || file->index.speed ? draw_geometry(draw, 0) : draw->random;
    random.branch = 0;
    Distribution corners = {DISTRIBUTION_INTEGERS, 0, (double)input_slack(file->input, entry, axis)};
    return (int64_t)random_from(random, "crop", (uint32_t)axis, &corners);
}

// ---- Entries that splits share

static bool is_fixed(const File *file) {
    return file->summary.entries == 1 ||
           (file->index.drawn.kind && file->index.drawn.low == file->index.drawn.high);
}

static bool entries_are_alike(const File *file) {
    uint64_t first = input_entry_hash(file->input, 0);
    for (int64_t entry = 1; entry < file->summary.entries; entry++)
        if (input_entry_hash(file->input, entry) != first) return false;
    return true;
}

static bool has_several(unsigned splits) {
    return (splits & (splits - 1)) != 0;
}

// An entry that two splits take. There is none while `later` has no file.
typedef struct {
    Taker earlier, later;
} Clash;

// Records the entries that a split can take, and the first clash. They are known by their values, since
// another path may lead to the same ones.
static bool take_entries(Reader *reader, const Part *part, MapNumber map, Split split, Clash *clash) {
    const File *file = part->settings;
    const Distribution *drawn = &file->index.drawn;
    double turns = (double)reader->ensemble->samples[split] + fmax(part->count.high - 1, 0);
    int64_t entries = file->summary.entries;
    int64_t first = drawn->kind ? (int64_t)drawn->low : file->first_entry[split];
    int64_t count = drawn->choices ? drawn->choice_count
                    : drawn->kind  ? (int64_t)drawn->high - first + 1
                                   : (int64_t)fmin(turns, (double)entries);
    for (int64_t i = 0; i < count; i++) {
        int64_t entry = drawn->choices ? (int64_t)drawn->choices[i] : (first + i) % entries;
        Taker taker = {input_entry_hash(file->input, entry) + map, file, entry, split};
        const Taker *earlier = file_first_taker(reader, taker);
        if (!earlier) return false;
        if (earlier->split != split && !clash->later.file) *clash = (Clash){*earlier, taker};
    }
    return true;
}

static const char *sharing_remedy(const File *file, MapNumber map) {
    if (file->summary.entries == 1) return "their windows can overlap, so cut it into separate entries";
    if (file->entries == ENTRIES_CONTINUE)
        return "give it more entries, ask for fewer samples, or leave room with \"first_entry\"";
    if (!file->index.drawn.kind) return "set \"entries\" to \"continue\" to keep them apart";
    return map == MAP_INITIAL ? "give each split a family with an \"index\" range of its own"
                              : "replace \"index\" by \"entries\": \"continue\" to keep them apart";
}

static void warn_of_clash(Reader *reader, const cJSON *node, const Clash *clash, MapNumber map) {
    const Taker *earlier = &clash->earlier, *later = &clash->later;
    const File *file = later->file;
    if (earlier->entry == later->entry && earlier->file->summary.content == file->summary.content &&
        (file->summary.entries > 1 || earlier->file == file))
        reader_warn(reader, node, "%s and %s share entries of %s, such as entry %lld; %s",
                    split_names[earlier->split], split_names[later->split], file->path,
                    (long long)later->entry, sharing_remedy(file, map));
    else
        reader_warn(reader, node,
                    "%s and %s share entries: entry %lld of %s has the same values as entry %lld of %s; "
                    "leave one of the two out",
                    split_names[earlier->split], split_names[later->split], (long long)earlier->entry,
                    earlier->file->path, (long long)later->entry, file->path);
}

static bool warn_of_sharing(Reader *reader, const cJSON *node, const Part *part, MapNumber map) {
    const Ensemble *ensemble = reader->ensemble;
    const File *file = part->settings;
    unsigned splits = 0;
    for (Split split = 0; split < SPLIT_COUNT; split++) splits |= (ensemble->samples[split] > 0U) << split;
    if (!has_several(splits) || file->index.speed) return true;
    splits &= map == MAP_INITIAL ? ensemble->families[ensemble->family_count - 1].splits
                                 : reader->medium->splits[map];
    // One array for every sample is a choice, not a leak.
    if (has_several(splits) && !file->summary.shapes && (is_fixed(file) || entries_are_alike(file)))
        return true;
    Clash clash = {0};
    for (Split split = 0; split < SPLIT_COUNT; split++)
        if ((splits >> split & 1) && !take_entries(reader, part, map, split, &clash)) return false;
    if (clash.later.file) warn_of_clash(reader, node, &clash, map);
    return true;
}

static bool check_first_entries(Reader *reader, const cJSON *node, const File *file) {
    const int64_t *samples = reader->ensemble->samples, *first = file->first_entry;
    for (Split a = 0; file->entries == ENTRIES_CONTINUE && a < SPLIT_COUNT; a++)
        for (Split b = 0; b < SPLIT_COUNT; b++)
            if (a != b && samples[b] && first[a] <= first[b] && first[a] + samples[a] > first[b])
                return reader_fail(reader, cJSON_GetObjectItem(node, "first_entry"),
                                   "the %lld samples of %s would run into the entries of %s, which start at "
                                   "%lld; ask for fewer, or remove this key and start a new dataset",
                                   (long long)samples[a], split_names[a], split_names[b],
                                   (long long)first[b]);
    return true;
}

// ---- The speed beside other materials

static bool in_step(const Ensemble *ensemble, const File *speed, const File *other) {
    if (speed->summary.entries == 1 || other->summary.entries == 1) return true;
    if (speed->index.drawn.kind || other->index.drawn.kind) return is_fixed(speed) && is_fixed(other);
    double fewer = fmin((double)speed->summary.entries, (double)other->summary.entries);
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        bool wraps = (double)(speed->first_entry[split] + ensemble->samples[split]) > fewer;
        if (ensemble->samples[split] && (speed->first_entry[split] != other->first_entry[split] ||
                                         (wraps && speed->summary.entries != other->summary.entries)))
            return false;
    }
    return true;
}

static void warn_of_unpaired(Reader *reader, const cJSON *node, const File *file, MapNumber map) {
    const char *name = reader->ensemble->equation_type->materials[map].key.name;
    const Part *speed = &reader_materials(reader)[FIRST_MATERIAL];
    if (is_file(speed) && !file->index.speed && !in_step(reader->ensemble, speed->settings, file))
        reader_warn(reader, node,
                    "speed and %s each choose their own index, so one entry's speed can get another's "
                    "%s; to pair them, give the %s \"index\": \"speed\"",
                    name, name, name);
}

static bool check_pairing(Reader *reader, const cJSON *node, const File *file) {
    const InputSummary *own = &file->summary, *speed = &file->index.speed->summary;
    const cJSON *index = cJSON_GetObjectItem(node, "index");
    if (own->entries != speed->entries)
        return reader_fail(reader, index,
                           "it has %lld entries, but the speed has %lld; to be paired they need as many",
                           (long long)own->entries, (long long)speed->entries);
    return own->shapes == speed->shapes ||
           reader_fail(reader, index,
                       "its entries differ in shape from the speed's, so they cannot share a window; give "
                       "both the same shape");
}

bool file_check_entries(Reader *reader, cJSON *node, const Part *part, MapNumber map) {
    const File *file = part->settings;
    if (file->index.drawn.kind && file->index.drawn.high >= (double)file->summary.entries)
        return reader_fail(reader, cJSON_GetObjectItem(node, "index"),
                           "there are only %lld entries; use 0 to %lld", (long long)file->summary.entries,
                           (long long)file->summary.entries - 1);
    if (file->index.speed && !check_pairing(reader, node, file)) return false;
    if (map > FIRST_MATERIAL) warn_of_unpaired(reader, node, file, map);
    return check_first_entries(reader, node, file) && warn_of_sharing(reader, node, part, map);
}
