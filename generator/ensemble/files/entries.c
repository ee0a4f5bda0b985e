// Which entry and window of a file each sample takes. The files of a sample take the same ones, and no entry
// or cell serves two splits.
#include "generator/base/hash.h"
#include "generator/ensemble/files/file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int64_t *entries, count;
} EntryList;

// The files of one family that take the same entry.
typedef struct FileGroup {
    File *leader; // whose keys choose the entry
    int family;
    EntryList all; // that `index` allows, in rising order
    EntryList of_split[SPLIT_COUNT];
    int64_t roughest;
    bool is_cropped;
    bool is_fixed;   // it has only one set of values to give
    unsigned strips; // the splits that each take a strip of every entry, if there are too few entries
} FileGroup;

#define FOR_FILES(file, reader) for (File *file = (reader)->files; file; file = file->next)

static bool has_split(unsigned splits, Split split) {
    return splits >> split & 1;
}

static bool family_has(const Ensemble *ensemble, int family, const File *file) {
    return file->map == MAP_INITIAL
               ? file->family == family
               : ensemble_materials(ensemble, family)[file->map].settings == file->material;
}

// ---- Pairing

static bool has_one_entry(const File *file) {
    const Distribution *drawn = &file->index.drawn;
    return file->summary.entries == 1 || (drawn->kind && drawn->low == drawn->high);
}

static bool same_index(const File *first, const File *second) {
    const Distribution *a = &first->index.drawn, *b = &second->index.drawn;
    return a->kind == b->kind && a->low == b->low && a->high == b->high &&
           a->choice_count == b->choice_count &&
           (!a->choices || memcmp(a->choices, b->choices, sizeof *a->choices * (size_t)a->choice_count) == 0);
}

// Why two files of a sample cannot take the same entry and window, or NULL.
static const char *mismatch(const File *a, const File *b) {
    bool both_vary = !has_one_entry(a) && !has_one_entry(b);
    if (both_vary && a->summary.entries != b->summary.entries) return "numbers of entries";
    if (both_vary && a->index.drawn.kind && b->index.drawn.kind && !same_index(a, b)) return "\"index\"";
    return a->summary.shapes && b->summary.shapes && a->summary.shapes != b->summary.shapes ? "shapes" : NULL;
}

// A material may be a choice of files, so one match among them is enough.
static bool check_pairing(Reader *reader, int family, const File *file) {
    const File *unmatched[MAX_MAPS] = {0};
    bool is_matched[MAX_MAPS] = {0};
    FOR_FILES (other, reader) {
        if (other->map == file->map || !family_has(reader->ensemble, family, other)) continue;
        is_matched[other->map] |=
            file->index.is_independent || other->index.is_independent || !mismatch(file, other);
        unmatched[other->map] = other;
    }
    for (MapNumber m = 0; m < MAX_MAPS; m++)
        if (unmatched[m] && !is_matched[m])
            return reader_fail(reader, file->node,
                               "the files of a sample take the same entry and window, but %s (%lld entries) "
                               "and %s (%lld) differ in their %s; make them agree, or give one of them "
                               "\"index\": \"independent\"",
                               file->path, (long long)file->summary.entries, unmatched[m]->path,
                               (long long)unmatched[m]->summary.entries, mismatch(file, unmatched[m]));
    return true;
}

// How much a file's keys say about its entries.
static int precedence(const File *file) {
    if (file->index.drawn.kind) return has_one_entry(file) ? 3 : 4;
    return file->entries != ENTRIES_APART ? 2 : cJSON_HasObjectItem(file->node, "first_entry");
}

static File *find_leader(const Reader *reader, int family, File *file) {
    File *leader = NULL;
    FOR_FILES (other, reader) {
        bool can_lead = family_has(reader->ensemble, family, other) && !other->index.is_independent &&
                        other->summary.entries == file->summary.entries &&
                        (file->summary.entries > 1 || other->summary.shapes == file->summary.shapes) &&
                        (!file->index.drawn.kind || same_index(file, other));
        if (can_lead && (!leader || precedence(other) > precedence(leader))) leader = other;
    }
    return leader && !file->index.is_independent ? leader : file;
}

static bool group_files(Reader *reader, int family) {
    FOR_FILES (file, reader) {
        if (!family_has(reader->ensemble, family, file)) continue;
        if (!check_pairing(reader, family, file)) return false;
        File *leader = find_leader(reader, family, file);
        FileGroup **group = &leader->groups[family];
        if (!*group && !(*group = reader_allocate(reader, sizeof **group, NULL))) return false;
        (*group)->leader = leader;
        (*group)->family = family;
        (*group)->is_cropped |= file->summary.shapes != 0;
        file->groups[family] = *group;
    }
    return true;
}

// The group that the file leads in this family, or NULL.
static FileGroup *led_by(const File *file, int family) {
    return file->groups[family] && file->groups[family]->leader == file ? file->groups[family] : NULL;
}

// ---- Dividing a group's entries among the splits

static uint64_t group_hash(const Reader *reader, const FileGroup *group, int64_t entry) {
    uint64_t sum = 0;
    FOR_FILES (file, reader)
        if (file->groups[group->family] == group)
            sum += hash_bytes(input_entry_hash(file->input, entry), &file->map, sizeof file->map);
    return sum;
}

static int ascending(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static bool list_entries(Reader *reader, FileGroup *group) {
    const Distribution *drawn = &group->leader->index.drawn;
    EntryList *all = &group->all;
    all->count = drawn->choices ? drawn->choice_count
                 : drawn->kind  ? (int64_t)(drawn->high - drawn->low) + 1
                                : group->leader->summary.entries;
    all->entries = reader_allocate(reader, sizeof(int64_t) * (size_t)all->count, NULL);
    if (!all->entries) return false;
    for (int64_t i = 0; i < all->count; i++)
        all->entries[i] = drawn->choices ? (int64_t)drawn->choices[i] : (int64_t)drawn->low + i;
    qsort(all->entries, (size_t)all->count, sizeof(int64_t), ascending);
    double roughness = 0;
    group->roughest = all->entries[0];
    FOR_FILES (file, reader)
        if (file->groups[group->family] == group && file->summary.roughness > roughness &&
            bsearch(&file->summary.roughest_entry, all->entries, (size_t)all->count, sizeof(int64_t),
                    ascending)) {
            roughness = file->summary.roughness;
            group->roughest = file->summary.roughest_entry;
        }
    return true;
}

static bool entries_are_alike(const Reader *reader, const FileGroup *group) {
    uint64_t first = group_hash(reader, group, group->all.entries[0]);
    for (int64_t i = 1; i < group->all.count; i++)
        if (group_hash(reader, group, group->all.entries[i]) != first) return false;
    return true;
}

// Those of every family that takes these entries, by whatever path. An `index` makes a selection of its own.
static unsigned served_splits(const Reader *reader, const FileGroup *group) {
    const Ensemble *ensemble = reader->ensemble;
    unsigned splits = 0;
    FOR_FILES (file, reader) {
        if (file->groups[group->family] != group || !same_index(file, group->leader)) continue;
        FOR_FILES (other, reader)
            for (int f = 0; f < ensemble->family_count; f++)
                if (other->groups[f] && other->summary.content == file->summary.content &&
                    same_index(other, file))
                    splits |= ensemble->families[f].splits;
    }
    return splits;
}

// Valid and test get an entry for each sample. If the file is too short for that, they share a quarter of it,
// or their share of the samples if that is more.
static int64_t held_out(const Ensemble *ensemble, unsigned splits, Split split, int64_t entries) {
    double counts[SPLIT_COUNT];
    for (Split s = 0; s < SPLIT_COUNT; s++)
        counts[s] = has_split(splits, s) ? (double)ensemble->samples[s] : 0;
    double held = counts[SPLIT_VALID] + counts[SPLIT_TEST];
    double share = fmax(0.25, held / (held + counts[SPLIT_TRAIN])) * (double)entries / held;
    return (int64_t)fmax(1, round(fmin(share, 1) * counts[split]));
}

// Sets where each of `splits` starts, unless `given` has it already.
static void place_splits(const Ensemble *ensemble, FileGroup *group, unsigned splits, unsigned given) {
    int64_t *first = group->leader->first_entry, end = group->all.count;
    if (group->leader->entries == ENTRIES_CONTINUE) {
        for (Split split = SPLIT_VALID; split < SPLIT_COUNT; split++)
            if (!has_split(given, split)) first[split] = first[split - 1] + ensemble->samples[split - 1];
        return;
    }
    for (Split split = SPLIT_TEST; split > SPLIT_TRAIN; split--) {
        if (has_split(given, split)) {
            while (end > 0 && group->all.entries[end - 1] >= first[split]) end--;
        } else if (has_split(splits, split)) {
            int64_t reserved = 0, taken = held_out(ensemble, splits, split, group->all.count);
            for (Split s = 0; s < split; s++) reserved += has_split(splits, s) && ensemble->samples[s];
            end = end - taken > reserved ? end - taken : reserved;
            first[split] = group->all.entries[group->strips || end >= group->all.count ? 0 : end];
        }
    }
}

// Sample counts are not in the fingerprint, and may be raised. So where a split starts is written into the
// config, and thereby into the fingerprint: other counts can never move a split unnoticed.
static bool record_splits(Reader *reader, File *leader, unsigned splits) {
    if (!(splits & ~(1U << SPLIT_TRAIN))) return true;
    Text text = {0};
    JsonWriter json = {&text};
    json_begin_object(&json, NULL, JSON_INLINE);
    for (Split split = SPLIT_VALID; split < SPLIT_COUNT; split++)
        if (has_split(splits, split))
            json_write_integer(&json, split_names[split], leader->first_entry[split]);
    json_end(&json);
    cJSON_DeleteItemFromObject(leader->node, "first_entry");
    const char *value = reader_keep(reader, &text);
    return value && reader_supply(reader, leader->node, "first_entry", value);
}

// The split whose start lies last at or before the entry; SPLIT_COUNT if there is none.
static Split split_of_entry(const int64_t *first, unsigned splits, int64_t entry) {
    Split owner = SPLIT_COUNT;
    for (Split split = 0; split < SPLIT_COUNT; split++)
        if (has_split(splits, split) && first[split] <= entry &&
            (owner == SPLIT_COUNT || first[split] >= first[owner]))
            owner = split;
    return owner;
}

static bool divide_group(Reader *reader, FileGroup *group) {
    File *leader = group->leader;
    if (!list_entries(reader, group)) return false;
    bool are_alike = entries_are_alike(reader, group);
    group->is_fixed = are_alike && !group->is_cropped;
    for (Split split = 0; split < SPLIT_COUNT; split++) group->of_split[split] = group->all;
    if (group->is_fixed || leader->entries == ENTRIES_RESTART) return true;

    unsigned served = leader->entries == ENTRIES_CONTINUE ? ALL_SPLITS : served_splits(reader, group);
    unsigned splits = served & 1U << SPLIT_TRAIN, given = 0;
    for (Split split = SPLIT_VALID; split < SPLIT_COUNT; split++) {
        if (cJSON_HasObjectItem(cJSON_GetObjectItem(leader->node, "first_entry"), split_names[split]))
            given |= 1U << split;
        if (reader->ensemble->samples[split]) splits |= served & 1U << split;
    }
    bool takes_all = !given && __builtin_popcount(served) == 1;
    splits = takes_all ? served : splits | given;
    if (group->is_cropped && (are_alike ? 1 : group->all.count) < __builtin_popcount(splits))
        group->strips = splits;
    if (!takes_all) place_splits(reader->ensemble, group, splits, given);
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        EntryList *list = &group->of_split[split];
        *list = (EntryList){reader_allocate(reader, sizeof(int64_t) * (size_t)group->all.count, NULL)};
        if (!list->entries) return false;
        for (const int64_t *entry = group->all.entries; entry < group->all.entries + group->all.count;
             entry++)
            if (group->strips ? has_split(splits, split)
                              : split_of_entry(leader->first_entry, splits, *entry) == split)
                list->entries[list->count++] = *entry;
    }
    return takes_all || record_splits(reader, leader, splits);
}

// ---- Copies. An entry can also reach two splits by two paths, or because a file holds it twice.

typedef struct {
    uint64_t hash;
    unsigned splits; // the one that uses the entry, or all that cut it into strips
    int64_t *entry;  // in a split's list
} EntryUse;

// The first of equal entries is that of the latest split.
static int by_hash(const void *first, const void *second) {
    const EntryUse *a = first, *b = second;
    return a->hash != b->hash ? (a->hash > b->hash) - (a->hash < b->hash) : (int)b->splits - (int)a->splits;
}

// An entry is known by the values of all the group's files together, and by its number in each file.
static void add_uses(const Reader *reader, const FileGroup *group, Split split, Text *uses) {
    const EntryList *list = &group->of_split[split];
    for (int64_t *entry = list->entries; entry < list->entries + list->count; entry++) {
        EntryUse use = {group_hash(reader, group, *entry), group->strips ? group->strips : 1U << split,
                        entry};
        text_add_bytes(uses, (const char *)&use, sizeof use);
        FOR_FILES (file, reader) {
            use.hash = hash_bytes(file->summary.content, entry, sizeof *entry) + file->map;
            if (file->groups[group->family] == group) text_add_bytes(uses, (const char *)&use, sizeof use);
        }
    }
}

static bool is_divided(const FileGroup *group) {
    return group && !group->is_fixed && group->leader->entries != ENTRIES_RESTART;
}

// Sets the copies to -1.
static bool mark_copies(Reader *reader) {
    const Ensemble *ensemble = reader->ensemble;
    Text bytes = {0};
    FOR_FILES (file, reader)
        for (int f = 0; f < ensemble->family_count; f++)
            for (Split split = 0; is_divided(led_by(file, f)) && split < SPLIT_COUNT; split++)
                if (has_split(ensemble->families[f].splits, split))
                    add_uses(reader, file->groups[f], split, &bytes);
    EntryUse *uses = (void *)bytes.bytes;
    size_t count = bytes.failed ? 0 : bytes.length / sizeof *uses;
    if (count) qsort(uses, count, sizeof *uses, by_hash);
    for (size_t i = 0, first = 0; i < count; i++) {
        if (uses[i].hash != uses[first].hash) first = i;
        if (uses[i].splits != uses[first].splits) *uses[i].entry = -1;
    }
    bool marked = !bytes.failed || error_no_memory(reader->error);
    text_free(&bytes);
    return marked;
}

// ---- Strips

// Strips lie side by side along the axis that fits the most windows.
static int strip_axis(const Problem *problem, const File *file, int64_t entry) {
    int best = 0;
    for (int a = 1; a < problem->dims; a++)
        if (input_slack(file->input, entry, a) * problem->shape[best] >=
            input_slack(file->input, entry, best) * problem->shape[a])
            best = a;
    return best;
}

// The cells left over once each strip is one window wide; negative if they do not fit.
static int64_t spare_cells(const Problem *problem, const File *file, int64_t entry, unsigned strips) {
    int axis = strip_axis(problem, file, entry);
    return input_slack(file->input, entry, axis) -
           (int64_t)(__builtin_popcount(strips) - 1) * problem->shape[axis];
}

// The corners that keep a window in its split's strip. Each later strip has a fifth of the spare cells.
static Distribution strip_corners(const Problem *problem, const File *file, int64_t entry, unsigned strips,
                                  Split split) {
    int axis = strip_axis(problem, file, entry);
    int64_t play = spare_cells(problem, file, entry, strips) / 5,
            later = __builtin_popcount(strips >> (split + 1));
    int64_t last = input_slack(file->input, entry, axis) - later * (problem->shape[axis] + play);
    bool is_first = !(strips & ((1U << split) - 1));
    return (Distribution){DISTRIBUTION_INTEGERS, is_first ? 0 : (double)(last - play), (double)last};
}

// ---- The whole config

static bool finish_group(Reader *reader, FileGroup *group) {
    const Ensemble *ensemble = reader->ensemble;
    const File *leader = group->leader;
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        EntryList *list = &group->of_split[split];
        int64_t listed = list->count;
        list->count = 0;
        for (int64_t i = 0; i < listed; i++)
            if (list->entries[i] >= 0) list->entries[list->count++] = list->entries[i];
        if (!list->count && reader->source->takes_arrays) *list = group->all; // the caller keeps the splits
        if (!list->count && ensemble->samples[split] &&
            has_split(ensemble->families[group->family].splits, split))
            return reader_fail(reader, leader->node,
                               "no entry of %s is left for %s, since %s; give it more entries, or set "
                               "\"entries\" to \"restart\" to let splits share them",
                               leader->path, split_names[split],
                               listed ? "another split has the same ones" : "the other splits take them all");
    }
    FOR_FILES (file, reader)
        for (int64_t i = 0; group->strips && file->groups[group->family] == group && i < group->all.count;
             i++)
            if (file->summary.shapes &&
                spare_cells(reader->problem, file, group->all.entries[i], group->strips) < 0)
                return reader_fail(reader, file->node,
                                   "%s is too small to give each split windows of its own; \"crop\" needs an "
                                   "entry for each split, or %d windows side by side. Or set \"entries\" to "
                                   "\"restart\" to let splits overlap",
                                   file->path, __builtin_popcount(group->strips));
    return true;
}

bool files_divide_entries(Reader *reader) {
    int families = reader->ensemble->family_count;
    FOR_FILES (file, reader)
        if (!(file->groups =
                  (FileGroup **)reader_allocate(reader, sizeof(FileGroup *) * (size_t)families, NULL)))
            return false;
    for (int f = 0; f < families; f++)
        if (!group_files(reader, f)) return false;
    FOR_FILES (file, reader)
        for (int f = 0; f < families; f++)
            if (led_by(file, f) && !divide_group(reader, file->groups[f])) return false;
    if (!mark_copies(reader)) return false;
    FOR_FILES (file, reader)
        for (int f = 0; f < families; f++)
            if (is_divided(led_by(file, f)) && !finish_group(reader, file->groups[f])) return false;
    return true;
}

static bool is_drawn(const FileGroup *group) {
    return !group->is_fixed && (group->leader->index.drawn.kind || group->leader->index.is_independent);
}

static bool check_count(Reader *reader, int family, Split split) {
    const File *longest = NULL;
    int64_t most = 0, samples = reader->ensemble->samples[split];
    FOR_FILES (file, reader) {
        const FileGroup *group = file->groups[family];
        if (!group) continue;
        if (is_drawn(group) || group->is_cropped || group->leader->entries == ENTRIES_RESTART) return true;
        int64_t count = group->is_fixed ? 1 : group->of_split[split].count;
        if (count > most) longest = group->leader;
        if (count > most) most = count;
    }
    return !longest || samples <= most ||
           reader_fail(reader, longest->node,
                       "%s has %lld samples, but %s has only %lld distinct entr%s for it and nothing else is "
                       "drawn, so samples would repeat; ask for fewer, add entries, or set \"entries\" to "
                       "\"restart\" to allow it",
                       split_names[split], (long long)samples, longest->path, (long long)most,
                       most == 1 ? "y" : "ies");
}

bool files_check_counts(Reader *reader) {
    const Ensemble *ensemble = reader->ensemble;
    for (int f = 0; !reader->source->takes_arrays && f < ensemble->family_count; f++)
        for (Split split = 0; !ensemble->families[f].varies && split < SPLIT_COUNT; split++)
            if (has_split(ensemble->families[f].splits, split) && !check_count(reader, f, split))
                return false;
    return true;
}

// ---- Draws

uint64_t file_shared_values(const Draw *draw, const File *file) {
    const FileGroup *group = file->groups[draw->family];
    bool is_shared = group->is_fixed && group->leader->entries != ENTRIES_RESTART;
    return is_shared ? input_entry_hash(file->input, group->all.entries[0]) | 1 : 0;
}

// `random` is the same for all the group's files. Its item is the number of the source, among `count`.
static int64_t draw_entry(const Draw *draw, const FileGroup *group, const EntryList *list, Random random) {
    if (draw_is_hardest(draw)) return group->roughest;
    uint64_t turn = random.index + random.item;
    // Pilots take multiples of the golden ratio, modulo 1, which are evenly spread however many are taken.
    if (random.seed >= PILOT_SEED)
        turn = (uint64_t)(fmod((double)random.index * 0.6180339887498949, 1) * (double)list->count) +
               random.item;
    else if (is_drawn(group))
        turn = (uint64_t)(random_uniform(random, "index", (uint32_t)group->leader->number) *
                          (double)list->count);
    return list->entries[turn % (uint64_t)list->count];
}

bool file_draw_window(const Draw *draw, const File *file, int64_t *entry, int64_t corner[MAX_DIMS]) {
    const FileGroup *group = file->groups[draw->family];
    Split split = (Split)draw->random.split;
    bool is_pilot = draw->random.seed >= PILOT_SEED;
    const EntryList *list = is_pilot ? &group->all : &group->of_split[split];
    if (!list->count)
        return error_set(draw->error, ERROR_USAGE,
                         "all entries of %s belong to other splits than %s; give it a count in \"samples\"",
                         file->path, split_names[split]);
    Random random = draw_geometry(draw, draw->map == MAP_INITIAL ? draw->random.item : 0);
    random.branch = 0;
    *entry = draw_entry(draw, group, list, random);
    bool is_in_strip = !is_pilot && file->summary.shapes && has_split(group->strips, split);
    for (int a = 0; a < draw->problem->dims; a++) {
        Distribution corners = {DISTRIBUTION_INTEGERS, 0, (double)input_slack(file->input, *entry, a)};
        if (is_in_strip && a == strip_axis(draw->problem, file, *entry))
            corners = strip_corners(draw->problem, file, *entry, group->strips, split);
        corner[a] = (int64_t)random_from(file->index.is_independent ? draw->random : random, "crop",
                                         (uint32_t)a, &corners);
    }
    return true;
}
