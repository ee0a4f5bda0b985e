// Equal checksums are no proof of equal samples: among a million, about a hundred pairs share one by chance.
// So the values of such pairs are read and compared.
#include "generator/dataset/dataset.h"
#include "generator/dataset/inspection.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { PAIRS_NAMED = 5, PAIRS_COUNTED = 1000 };

static int compare_keys(const void *first, const void *second) {
    const SampleKey *a = first, *b = second;
    if (a->checksum != b->checksum) return a->checksum < b->checksum ? -1 : 1;
    if (a->split != b->split) return a->split < b->split ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

typedef struct {
    const Layout *layout;
    Dataset *earlier, *later;
    // Of pairs within a split, and of pairs across splits.
    int counts[2];
    Text examples[2];
} Search;

// Compares a sample with the earlier ones that share its checksum, until one is equal.
static bool search_earlier(Search *search, const SampleKey *first, const SampleKey *key, Error *error) {
    StoredSample later, earlier;
    if (search->counts[first->split != key->split] >= PAIRS_COUNTED) return true;
    if (!dataset_read(search->later, key->split, key->index, &later, error)) return false;
    for (const SampleKey *other = first; other < key; other++) {
        if (!dataset_read(search->earlier, other->split, other->index, &earlier, error)) return false;
        bool equal = true, is_across = other->split != key->split;
        for (int f = 0; equal && f < search->layout->field_count; f++)
            equal = memcmp(earlier.fields[f], later.fields[f], search->layout->fields[f].bytes) == 0;
        if (equal && ++search->counts[is_across] <= PAIRS_NAMED)
            text_printf(&search->examples[is_across], "%s%s sample %" PRId64 " equals %s sample %" PRId64,
                        search->counts[is_across] > 1 ? ", " : "", split_names[key->split], key->index,
                        split_names[other->split], other->index);
        if (equal) break;
    }
    return true;
}

bool inspection_find_duplicates(Inspection *inspection, Text *within, Text *across, Error *error) {
    const Layout *layout = inspection->layout;
    SampleKey *keys = inspection->keys;
    qsort(keys, (size_t)inspection->key_count, sizeof *keys, compare_keys);
    Search search = {layout, dataset_open(layout, error), dataset_open(layout, error)};
    bool ok = search.earlier && search.later;
    for (int64_t first = 0, k = 1; ok && k < inspection->key_count; k++)
        if (keys[k].checksum != keys[first].checksum)
            first = k;
        else
            ok = search_earlier(&search, &keys[first], &keys[k], error);
    for (int kind = 0; kind < 2; kind++) {
        int count = search.counts[kind];
        if (count)
            text_printf(kind ? across : within, "%s%d sample%s of another%s (%s%s)",
                        count >= PAIRS_COUNTED ? "at least " : "", count,
                        count == 1 ? " is a duplicate" : "s are duplicates", kind ? " split's" : "",
                        text_get(&search.examples[kind]), count > PAIRS_NAMED ? ", ..." : "");
        text_free(&search.examples[kind]);
    }
    dataset_close(search.earlier);
    dataset_close(search.later);
    return ok && ((!within->failed && !across->failed) || error_no_memory(error));
}
