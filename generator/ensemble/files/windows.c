// Drawing a sample's entry, and its window of that entry.
#include "generator/base/hash.h"
#include "generator/ensemble/files/file.h"
#include "generator/ensemble/media/medium.h"
#include "generator/ensemble/splits.h"

#include <stdlib.h>

// Strips lie side by side along the axis that fits the most windows.
static int strip_axis(const Problem *problem, const File *file, int64_t entry) {
    int best = 0;
    for (int a = 1; a < problem->dims; a++)
        if (input_slack(file->input, entry, a) * problem->shape[best] >=
            input_slack(file->input, entry, best) * problem->shape[a])
            best = a;
    return best;
}

int64_t spare_cells(const Problem *problem, const File *file, int64_t entry, unsigned strips) {
    int axis = strip_axis(problem, file, entry);
    return input_slack(file->input, entry, axis) -
           (int64_t)(__builtin_popcount(strips) - 1) * problem->shape[axis];
}

// The range of corners that keep a window in its split's strip. Each strip but the first gets a fifth of the
// spare cells.
static Distribution strip_corners(const Problem *problem, const File *file, int64_t entry, unsigned strips,
                                  Split split) {
    int axis = strip_axis(problem, file, entry);
    int64_t room = spare_cells(problem, file, entry, strips) / 5,
            later = __builtin_popcount(strips >> (split + 1));
    int64_t last = input_slack(file->input, entry, axis) - later * (problem->shape[axis] + room);
    bool is_first = !(strips & ((1U << split) - 1));
    return (Distribution){DISTRIBUTION_INTEGERS, is_first ? 0 : (double)(last - room), (double)last};
}

// `random` is the same for all the group's files. Its item is the number of the source.
static int64_t draw_entry(const Draw *draw, const FileGroup *group, const EntryList *list, Random random) {
    if (draw_is_hardest(draw)) return group->roughest;
    uint64_t turn = random.index + random.item;
    // Pilots take multiples of the golden ratio, modulo 1, which are evenly spread however many are taken.
    if (random.seed >= PILOT_SEED)
        turn = (uint64_t)(fmod((double)random.index * 0.6180339887498949, 1) * (double)list->count) +
               random.item;
    else if (group_is_drawn(group))
        turn = (uint64_t)(random_uniform(random, "index", (uint32_t)group->leader->number) *
                          (double)list->count);
    return list->entries[turn % (uint64_t)list->count];
}

// Returns the entry.
static int64_t draw_window(const Draw *draw, const File *file, const FileGroup *group,
                           int64_t corner[MAX_DIMS]) {
    Split split = (Split)draw->random.split;
    bool is_pilot = draw->random.seed >= PILOT_SEED;
    const EntryList *list = is_pilot ? &group->all : &group->of_split[split];
    if (!list->count)
        draw_fail(draw, ERROR_USAGE,
                  "all entries of %s belong to other splits than %s; give it a count in \"samples\"",
                  file->path, split_names[split]);
    Random random = draw_geometry(draw, draw->map == MAP_INITIAL ? draw->random.item : 0);
    random.branch = 0;
    int64_t entry = draw_entry(draw, group, list, random);
    bool is_in_strip = !is_pilot && file->summary.shapes && has_split(group->strips, split);
    double recorded[MAX_DIMS] = {0};
    for (int a = 0; a < draw->problem->dims; a++) {
        Distribution corners = {DISTRIBUTION_INTEGERS, 0, (double)input_slack(file->input, entry, a)};
        if (is_in_strip && a == strip_axis(draw->problem, file, entry))
            corners = strip_corners(draw->problem, file, entry, group->strips, split);
        recorded[a] =
            random_from(file->is_independent ? draw->random : random, "crop", (uint32_t)a, &corners);
        corner[a] = (int64_t)recorded[a];
    }
    draw_record(draw, "'index': %g", (double)entry);
    if (file->request.crop) draw_record(draw, "'crop': %p", recorded);
    return entry;
}

void draw_from_file(Draw *draw, const Part *part) {
    const File *file = part->settings;
    if (!file->input) draw_fail(draw, ERROR_RUN, FILE_NOT_OPENED, file->path);
    const FileGroup *group = file->in[draw->family].group;
    double scale = 1, offset = 0;
    if (draw->map == MAP_INITIAL) {
        scale = draw_value(draw, "amplitude", &file->amplitude);
    } else if (file->summary.is_image) {
        offset = part->range.low;
        scale = part->range.high - offset;
    }
    // An entry that all splits share goes into the sample's hash. Any other entry belongs to one split
    // already.
    bool is_shared = group->is_fixed && group->leader->entries != ENTRIES_RESTART;
    uint64_t hash = is_shared ? input_entry_hash(file->input, group->all.entries[0]) | 1 : 0;
    draw->uniqueness->is_reserved |= !is_shared;
    draw->uniqueness->shared_entries += scale * hash_weight(hash_bytes(hash, &draw->map, sizeof draw->map));
    if (draw->is_trial && !part->is_mask) return; // sources are placed by a mask, so even a trial needs it

    int64_t corner[MAX_DIMS] = {0}, entry = draw_window(draw, file, group, corner),
            count = problem_cells(draw->problem);
    double *cells = draw_checked(draw, recipe_cells(draw->book, draw->problem, draw->map));
    double *values = draw_checked(draw, malloc(sizeof *values * (size_t)count));
    bool read = input_read(file->input, entry, corner, values, draw->error);
    for (int64_t i = 0; read && i < count; i++) cells[i] += scale * values[i] + offset;
    free(values);
    if (!read) longjmp(*draw->escape, 1);
}
