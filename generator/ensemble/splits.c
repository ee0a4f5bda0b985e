#include "generator/ensemble/splits.h"

#include "generator/ensemble/sample.h"

// To find its possible samples a family is drawn TRIALS times, or FIRST_TRIALS if all of those are unique.
enum { FIRST_TRIALS = 16, TRIALS = 128 };
static const int shares[SPLIT_COUNT] = {8, 1, 1};

typedef struct ListedSample {
    uint64_t content; // 0 in an empty entry
    unsigned splits;  // bit s for each Split s that can draw it
    Split owner;      // SPLIT_COUNT until it is allotted
} ListedSample;

typedef struct {
    uint64_t contents[TRIALS]; // the distinct hashes of the samples that can recur
    int count;
    bool has_others; // some samples cannot recur
} Trials;

// The list is a hash table, at most half full. Returns the sample's entry, or the empty one where it belongs.
static ListedSample *find(const Ensemble *ensemble, uint64_t content) {
    ListedSample *table = ensemble->listed_samples;
    size_t size = (size_t)ensemble->family_count * 2 * TRIALS, at = content % size;
    while (table[at].content && table[at].content != content) at = (at + 1) % size;
    return &table[at];
}

Split split_by_hash(uint64_t content, unsigned among) {
    int total = 0;
    for (Split split = 0; split < SPLIT_COUNT; split++) total += among >> split & 1 ? shares[split] : 0;
    double left = total * random_uniform((Random){.index = content}, "split", 0);
    Split owner = SPLIT_TRAIN;
    for (; owner < SPLIT_TEST; owner++)
        if (among >> owner & 1 && (left -= shares[owner]) < 0) break;
    return owner;
}

Split splits_owner(const Ensemble *ensemble, uint64_t content) {
    if (!ensemble->listed_samples) return split_by_hash(content, ALL_SPLITS);
    const ListedSample *listed = find(ensemble, content);
    return listed->content && listed->owner < SPLIT_COUNT ? listed->owner
                                                          : split_by_hash(content, ensemble->divide_among);
}

// Draws a family's trials. Returns whether its samples can recur, and seem to number at most some hundreds.
static bool try_family(Reader *reader, int number, Trials *trials) {
    Ensemble *ensemble = reader->ensemble;
    Family *family = &ensemble->families[number];
    RecipeBook book = {0};
    uint64_t first = 0;
    int recurring = 0;
    Error cause = {0};
    for (int n = 0; n < (recurring ? TRIALS : FIRST_TRIALS); n++) {
        Uniqueness drawn = {0};
        recipe_book_clear(&book);
        // Any fault but a lack of memory shows again when the family's samples are drawn.
        if (!sample_draw_trial(ensemble, number, n, &book, &drawn, &cause)) {
            family->varies = trials->has_others = true;
            if (ensemble->takes_arrays) ensemble->keeps_splits_apart = false;
            break;
        }
        if (n == 0) first = drawn.content;
        family->varies |= drawn.is_unique || drawn.content != first;
        trials->has_others |= drawn.is_unique || drawn.is_reserved;
        if (drawn.is_unique || drawn.is_reserved) continue;
        recurring++;
        int at = 0;
        while (at < trials->count && trials->contents[at] != drawn.content) at++;
        if (at == trials->count) trials->contents[trials->count++] = drawn.content;
    }
    recipe_book_free(&book);
    need_memory(reader, !cause.out_of_memory);
    family->repeats = recurring > 0;
    return recurring && (recurring < TRIALS / 2 || trials->count < 0.9 * recurring);
}

// Fills in `divide_among` with the splits that have samples, and any that is a family's only one. The key is
// part of the fingerprint, so a split that is added later cannot take samples that train already has.
static void supply_splits(Reader *reader) {
    Ensemble *ensemble = reader->ensemble;
    const char *list = "";
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        for (int f = 0; f < ensemble->family_count; f++) {
            const Family *family = &ensemble->families[f];
            if (family->repeats && (ensemble->samples[split] || family->splits == 1U << split))
                ensemble->divide_among |= family->splits & 1U << split;
        }
        if (has_split(ensemble->divide_among, split))
            list = reader_printf(reader, "%s,'%s'", list, split_names[split]);
    }
    if (*list) reader_supply(reader, reader->root, "divide_among", reader_printf(reader, "[%s]", list + 1));
}

static void list_samples(Reader *reader, const Trials *trials) {
    Ensemble *ensemble = reader->ensemble;
    ensemble->listed_samples =
        reader_allocate(reader, (size_t)ensemble->family_count * 2 * TRIALS, sizeof(ListedSample), NULL);
    for (int f = 0; f < ensemble->family_count; f++)
        for (int n = 0; n < trials[f].count; n++) {
            ListedSample *sample = find(ensemble, trials[f].contents[n]);
            unsigned splits = ensemble->families[f].splits & ensemble->divide_among;
            *sample = (ListedSample){trials[f].contents[n], sample->splits | splits, SPLIT_COUNT};
        }
}

// Gives each of a family's samples to the split furthest below its share. Returns the splits that have one.
static unsigned assign_splits(const Ensemble *ensemble, const Trials *trials) {
    int counts[SPLIT_COUNT + 1] = {0};
    unsigned served = 0;
    for (int n = 0; n < trials->count; n++) counts[find(ensemble, trials->contents[n])->owner]++;
    for (int n = 0; n < trials->count; n++) {
        ListedSample *sample = find(ensemble, trials->contents[n]);
        if (sample->owner == SPLIT_COUNT) {
            for (Split split = 0, best = SPLIT_COUNT; split < SPLIT_COUNT; split++)
                if (sample->splits >> split & 1 &&
                    (best == SPLIT_COUNT || counts[split] * shares[best] < counts[best] * shares[split]))
                    sample->owner = best = split;
            counts[sample->owner]++;
        }
        served |= 1U << sample->owner;
    }
    return served;
}

static void refuse_family(Reader *reader, int family, int count, Split split) {
    const cJSON *families = json_get(reader->root, "families");
    if (!has_split(reader->ensemble->divide_among, split))
        reader_fail(reader, json_get(reader->root, "divide_among"),
                    "the few possible samples belong to these splits, so %s can have none; remove this key "
                    "and start a new dataset",
                    split_names[split]);
    reader_fail(reader, families ? cJSON_GetArrayItem(families, family) : json_get(reader->root, "shots"),
                "it can draw only %d distinct sample%s, so the %s split would repeat another's; draw "
                "something from a range, such as a position, or ask for samples in fewer splits%s",
                count, count == 1 ? "" : "s", split_names[split],
                families ? ", or narrow this family's \"splits\"" : "");
}

void splits_divide(Reader *reader) {
    Ensemble *ensemble = reader->ensemble;
    Trials *trials = reader_allocate(reader, (size_t)ensemble->family_count, sizeof *trials, NULL);
    bool has_few = false;
    // Files that stay closed cannot be drawn, and a start that is given is in no split.
    ensemble->keeps_splits_apart =
        !(reader->source->skip_inputs && ensemble->reads_files) && ensemble->families->part_count;
    if (!ensemble->keeps_splits_apart) return;
    for (int f = 0; f < ensemble->family_count; f++) has_few |= try_family(reader, f, &trials[f]);
    if (has_few && !ensemble->divide_among) supply_splits(reader);
    if (!ensemble->divide_among) return;
    list_samples(reader, trials);
    for (int f = 0; f < ensemble->family_count; f++) {
        unsigned served = trials[f].has_others ? ensemble->divide_among : 0;
        unsigned lacking = ensemble->families[f].splits & ~(served | assign_splits(ensemble, &trials[f]));
        for (Split split = 0; ensemble->families[f].repeats && split < SPLIT_COUNT; split++) {
            if (!ensemble->samples[split] || !has_split(lacking, split)) continue;
            if (!ensemble->takes_arrays) refuse_family(reader, f, trials[f].count, split);
            ensemble->keeps_splits_apart = false; // the caller who brings arrays keeps them apart
            return;
        }
    }
}
