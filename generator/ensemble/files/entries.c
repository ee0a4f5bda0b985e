// Divides each group's entries among the splits.
#include "generator/base/hash.h"
#include "generator/ensemble/files/file.h"

#include <stdlib.h>

static uint64_t group_hash(const FileGroup *group, int64_t entry) {
    uint64_t sum = 0;
    FOR_MEMBERS (file, group)
        sum += hash_bytes(input_entry_hash(file->input, entry), &file->map, sizeof file->map);
    return sum;
}

static int ascending(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

// Fills in `all` and `roughest`. Returns whether all the entries are alike.
static bool list_entries(Reader *reader, FileGroup *group) {
    const Distribution *drawn = &group->leader->index;
    EntryList *all = &group->all;
    all->count = drawn->choices ? drawn->choice_count
                 : drawn->kind  ? (int64_t)(drawn->high - drawn->low) + 1
                                : group->leader->summary.entries;
    all->entries = reader_allocate(reader, (size_t)all->count, sizeof(int64_t), NULL);
    for (int64_t i = 0; i < all->count; i++)
        all->entries[i] = drawn->choices ? (int64_t)drawn->choices[i] : (int64_t)drawn->low + i;
    qsort(all->entries, (size_t)all->count, sizeof(int64_t), ascending);
    double roughness = 0;
    group->roughest = all->entries[0];
    FOR_MEMBERS (file, group) {
        const InputSummary *summary = &file->summary;
        if (summary->roughness > roughness &&
            bsearch(&summary->roughest_entry, all->entries, (size_t)all->count, sizeof(int64_t), ascending))
            roughness = summary->roughness, group->roughest = summary->roughest_entry;
    }
    uint64_t first = group_hash(group, all->entries[0]);
    for (int64_t i = 1; i < all->count; i++)
        if (group_hash(group, all->entries[i]) != first) return false;
    return true;
}

// The splits of all families that use these entries, under any path. Files with another `index` do not count.
static unsigned served_splits(const Reader *reader, const FileGroup *group) {
    unsigned splits = 0;
    FOR_MEMBERS (file, group)
        FOR_FILES (other, reader)
            if (other->origin == file->origin && same_index(file, group->leader) && same_index(other, file))
                splits |= other->splits;
    return splits;
}

// How many entries valid or test gets: one for each sample. If the file is too short for that, the two share
// a quarter of it, or their share of the samples if that is more.
static int64_t held_out(const Ensemble *ensemble, unsigned splits, Split split, int64_t entries) {
    double counts[SPLIT_COUNT];
    for (Split s = 0; s < SPLIT_COUNT; s++)
        counts[s] = has_split(splits, s) ? (double)ensemble->samples[s] : 0;
    double held = counts[SPLIT_VALID] + counts[SPLIT_TEST];
    double share = fmax(0.25, held / (held + counts[SPLIT_TRAIN])) * (double)entries / held;
    return (int64_t)fmax(1, round(fmin(share, 1) * counts[split]));
}

// Sets the first entry of each of `splits`, except those in `given`, for which the config has it.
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
static void record_splits(Reader *reader, File *leader, unsigned splits) {
    if (!(splits & ~(1U << SPLIT_TRAIN))) return;
    cJSON_DeleteItemFromObject(leader->node, "first_entry");
    cJSON *node = reader_supply(reader, leader->node, "first_entry", "{}");
    for (Split split = SPLIT_VALID; split < SPLIT_COUNT; split++)
        if (has_split(splits, split))
            reader_supply(reader, node, split_names[split],
                          label_printf("%lld", (long long)leader->first_entry[split]).text);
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

static void divide_group(Reader *reader, FileGroup *group) {
    File *leader = group->leader;
    bool are_alike = list_entries(reader, group);
    group->is_fixed = are_alike && !group->is_cropped;
    for (Split split = 0; split < SPLIT_COUNT; split++) group->of_split[split] = group->all;
    if (group->is_fixed || leader->entries == ENTRIES_RESTART) return;

    unsigned served = leader->entries == ENTRIES_CONTINUE ? ALL_SPLITS : served_splits(reader, group);
    unsigned splits = served & 1U << SPLIT_TRAIN, given = 0;
    for (Split split = SPLIT_VALID; split < SPLIT_COUNT; split++) {
        if (json_get(json_get(leader->node, "first_entry"), split_names[split])) given |= 1U << split;
        if (reader->ensemble->samples[split]) splits |= served & 1U << split;
    }
    bool takes_all = !given && __builtin_popcount(served) == 1;
    splits = takes_all ? served : splits | given;
    if (group->is_cropped && (are_alike ? 1 : group->all.count) < __builtin_popcount(splits))
        group->strips = splits;
    if (!takes_all) place_splits(reader->ensemble, group, splits, given);
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        EntryList *list = &group->of_split[split];
        *list = (EntryList){reader_allocate(reader, (size_t)group->all.count, sizeof(int64_t), NULL)};
        for (int64_t i = 0; i < group->all.count; i++) {
            int64_t entry = group->all.entries[i];
            if (group->strips ? has_split(splits, split)
                              : split_of_entry(leader->first_entry, splits, entry) == split)
                list->entries[list->count++] = entry;
        }
    }
    if (!takes_all) record_splits(reader, leader, splits);
}

// ---- Copies. An entry can also reach two splits by two paths, or because a file holds it twice.

typedef struct {
    uint64_t hash;
    unsigned splits; // the one that uses the entry, or all that cut it into strips
    int64_t *entry;  // in a split's list; NULL if it is a family's one fixed entry, which is never dropped
} EntryUse;

// Among equal entries the fixed ones come first, and then those of test, valid and train.
static int by_hash(const void *first, const void *second) {
    const EntryUse *a = first, *b = second;
    if (a->hash != b->hash) return a->hash < b->hash ? -1 : 1;
    return !a->entry != !b->entry ? !b->entry - !a->entry : (int)b->splits - (int)a->splits;
}

// Lists a split's entries under two kinds of hash: of the values in all the group's files together, and of
// the entry's number in each file.
static void add_uses(const FileGroup *group, Split split, Text *uses) {
    const EntryList *list = &group->of_split[split];
    for (int64_t *entry = list->entries; entry < list->entries + list->count; entry++) {
        EntryUse use = {group_hash(group, *entry), group->strips ? group->strips : 1U << split,
                        group->is_fixed ? NULL : entry};
        text_add_bytes(uses, (const char *)&use, sizeof use);
        FOR_MEMBERS (file, group) {
            use.hash = hash_bytes(file->origin, entry, sizeof *entry) + file->map;
            text_add_bytes(uses, (const char *)&use, sizeof use);
        }
    }
}

// Where several splits have equal entries, one keeps them, and the others' are set to -1. If a family always
// takes that entry, the split that keeps it must be one that the family serves.
static void mark_copies(Reader *reader, const FileGroup *groups) {
    Text bytes = {0};
    for (const FileGroup *group = groups; group; group = group->next)
        for (Split split = 0; group->leader->entries != ENTRIES_RESTART && split < SPLIT_COUNT; split++)
            if (has_split(reader->ensemble->families[group->family].splits, split))
                add_uses(group, split, &bytes);
    EntryUse *uses = (void *)bytes.bytes;
    size_t count = bytes.failed ? 0 : bytes.length / sizeof *uses;
    if (count) qsort(uses, count, sizeof *uses, by_hash);
    unsigned fixed_in = 0, kept_by = 0;
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && uses[i].hash != uses[i - 1].hash) fixed_in = kept_by = 0;
        if (!uses[i].entry) {
            fixed_in |= uses[i].splits;
            continue;
        }
        if (!kept_by && (!fixed_in || fixed_in & uses[i].splits)) kept_by = uses[i].splits;
        if (uses[i].splits != kept_by) *uses[i].entry = -1;
    }
    bool has_memory = !bytes.failed;
    text_free(&bytes);
    need_memory(reader, has_memory);
}

// ---- The whole config

static void finish_group(Reader *reader, FileGroup *group) {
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
            reader_fail(reader, leader->node,
                        "no entry of %s is left for %s, since %s; give it more entries, or set \"entries\" "
                        "to \"restart\" to let splits share them",
                        leader->path, split_names[split],
                        listed ? "another split has the same ones" : "the other splits take them all");
    }
    FOR_MEMBERS (file, group)
        for (int64_t i = 0; group->strips && file->summary.shapes && i < group->all.count; i++)
            if (spare_cells(reader->problem, file, group->all.entries[i], group->strips) < 0)
                reader_fail(reader, file->node,
                            "%s is too small to give each split windows of its own; \"crop\" needs an entry "
                            "for each split, or %d windows side by side. Or set \"entries\" to \"restart\" "
                            "to let splits overlap",
                            file->path, __builtin_popcount(group->strips));
}

void files_divide_entries(Reader *reader) {
    FileGroup *groups = files_pair(reader);
    for (FileGroup *group = groups; group; group = group->next) divide_group(reader, group);
    mark_copies(reader, groups);
    for (FileGroup *group = groups; group; group = group->next)
        if (!group->is_fixed && group->leader->entries != ENTRIES_RESTART) finish_group(reader, group);
}

static void check_count(Reader *reader, int family, Split split) {
    const File *longest = NULL;
    long long most = 0, samples = reader->ensemble->samples[split];
    FOR_FILES (file, reader) {
        const FileGroup *group = file->in[family].group;
        if (!group) continue;
        if (group_is_drawn(group) || group->is_cropped || group->leader->entries == ENTRIES_RESTART) return;
        int64_t count = group->is_fixed ? 1 : group->of_split[split].count;
        if (count > most) most = count, longest = group->leader;
    }
    if (longest && samples > most)
        reader_fail(
            reader, longest->node,
            "%s has %lld samples, but %s has only %lld distinct entr%s for it and nothing else is drawn, so "
            "samples would repeat; ask for fewer, add entries, or set \"entries\" to \"restart\" to allow it",
            split_names[split], samples, longest->path, most, most == 1 ? "y" : "ies");
}

void files_check_counts(Reader *reader) {
    const Ensemble *ensemble = reader->ensemble;
    for (int f = 0; !reader->source->takes_arrays && f < ensemble->family_count; f++)
        for (Split split = 0; !ensemble->families[f].varies && split < SPLIT_COUNT; split++)
            if (has_split(ensemble->families[f].splits, split)) check_count(reader, f, split);
}
