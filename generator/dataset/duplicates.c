// Equal checksums only nominate: among a million samples, about a hundred pairs share one by chance.
#include "generator/dataset/inspection.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { PAIRS_NAMED = 5, PAIRS_COUNTED = 1000 };

typedef struct {
    uint32_t checksum;
    int64_t number;
} Candidate;

static int compare_candidates(const void *first, const void *second) {
    const Candidate *a = first, *b = second;
    if (a->checksum != b->checksum) return a->checksum < b->checksum ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

typedef struct {
    ShardReader *reader;
    bool is_open;
    SamplePlace place;
    StoredSample sample;
} Cursor;

typedef struct {
    const Inspection *inspection;
    Cursor earlier, later;
    int count;
    Text examples;
} Search;

static bool cursor_read(Cursor *cursor, const Inspection *inspection, int64_t number, Error *error) {
    SamplePlace place = inspection_place(inspection, number);
    if (!cursor->reader) cursor->reader = shard_reader_create(inspection->layout, error);
    if (!cursor->reader) return false;
    if (!cursor->is_open || place.position != cursor->place.position)
        cursor->is_open = shard_reader_open(cursor->reader, place.shard, error);
    cursor->place = place;
    return cursor->is_open && shard_reader_sample(cursor->reader, place.row, &cursor->sample, error);
}

static void note_pair(Search *search) {
    SamplePlace a = search->later.place, b = search->earlier.place;
    if (++search->count > PAIRS_NAMED) return;
    text_printf(&search->examples, "%s%s sample %" PRId64 " equals %s sample %" PRId64,
                search->count > 1 ? ", " : "", split_names[a.shard.split], a.shard.first + a.row,
                split_names[b.shard.split], b.shard.first + b.row);
}

// Compares a candidate with the earlier ones that share its checksum, until one is equal.
static bool search_earlier(Search *search, const Candidate *first, const Candidate *candidate, Error *error) {
    const Layout *layout = search->inspection->layout;
    if (!cursor_read(&search->later, search->inspection, candidate->number, error)) return false;
    for (const Candidate *other = first; other < candidate; other++) {
        if (!cursor_read(&search->earlier, search->inspection, other->number, error)) return false;
        bool equal = true;
        for (int f = 0; equal && f < layout->field_count; f++)
            equal = memcmp(search->earlier.sample.fields[f], search->later.sample.fields[f],
                           layout->fields[f].bytes) == 0;
        if (!equal) continue;
        note_pair(search);
        break;
    }
    return true;
}

bool inspection_find_duplicates(const Inspection *inspection, Text *warning, Error *error) {
    int64_t total = layout_total_samples(inspection->layout), count = 0;
    Candidate *candidates = calloc((size_t)total + 1, sizeof *candidates);
    if (!candidates) return error_no_memory(error);
    for (int64_t number = 0; number < total; number++)
        if (inspection_is_sound(inspection, inspection_place(inspection, number).position))
            candidates[count++] = (Candidate){inspection->checksums[number], number};
    qsort(candidates, (size_t)count, sizeof *candidates, compare_candidates);

    Search search = {inspection};
    bool ok = true;
    for (int64_t first = 0, i = 1; ok && i < count && search.count < PAIRS_COUNTED; i++)
        if (candidates[i].checksum != candidates[first].checksum)
            first = i;
        else
            ok = search_earlier(&search, &candidates[first], &candidates[i], error);
    if (search.count)
        text_printf(
            warning,
            "%s%d sample%s of another (%s%s); if that is not meant, let the config draw more at random",
            search.count == PAIRS_COUNTED ? "at least " : "", search.count,
            search.count == 1 ? " is a duplicate" : "s are duplicates", text_get(&search.examples),
            search.count > PAIRS_NAMED ? ", ..." : "");
    text_free(&search.examples);
    shard_reader_destroy(search.earlier.reader);
    shard_reader_destroy(search.later.reader);
    free(candidates);
    return ok;
}
