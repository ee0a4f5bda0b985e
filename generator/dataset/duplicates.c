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
    int count;
    Text examples;
} Search;

// Compares a sample with the earlier ones that share its checksum, until one is equal.
static bool search_earlier(Search *search, const SampleKey *first, const SampleKey *key, Error *error) {
    StoredSample later, earlier;
    if (!dataset_read(search->later, key->split, key->index, &later, error)) return false;
    for (const SampleKey *other = first; other < key; other++) {
        if (!dataset_read(search->earlier, other->split, other->index, &earlier, error)) return false;
        bool equal = true;
        for (int f = 0; equal && f < search->layout->field_count; f++)
            equal = memcmp(earlier.fields[f], later.fields[f], search->layout->fields[f].bytes) == 0;
        if (equal && ++search->count <= PAIRS_NAMED)
            text_printf(&search->examples, "%s%s sample %" PRId64 " equals %s sample %" PRId64,
                        search->count > 1 ? ", " : "", split_names[key->split], key->index,
                        split_names[other->split], other->index);
        if (equal) break;
    }
    return true;
}

bool inspection_find_duplicates(Inspection *inspection, Listener listener, Error *error) {
    const Layout *layout = inspection->layout;
    SampleKey *keys = inspection->keys;
    qsort(keys, (size_t)inspection->key_count, sizeof *keys, compare_keys);
    Search search = {layout, dataset_open(layout, error), dataset_open(layout, error)};
    bool ok = search.earlier && search.later;
    for (int64_t first = 0, k = 1; ok && k < inspection->key_count && search.count < PAIRS_COUNTED; k++)
        if (keys[k].checksum != keys[first].checksum)
            first = k;
        else
            ok = search_earlier(&search, &keys[first], &keys[k], error);
    if (ok && search.count)
        listener_tell(
            listener, NOTICE_WARNING,
            "%s%d sample%s of another (%s%s); if that is not meant, let the config draw more at random",
            search.count == PAIRS_COUNTED ? "at least " : "", search.count,
            search.count == 1 ? " is a duplicate" : "s are duplicates", text_get(&search.examples),
            search.count > PAIRS_NAMED ? ", ..." : "");
    text_free(&search.examples);
    dataset_close(search.earlier);
    dataset_close(search.later);
    return ok;
}
