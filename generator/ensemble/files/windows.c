// Drawing a sample's entry, and its window of that entry.
#include "generator/ensemble/files/group.h"

#include <math.h>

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

// The corners that keep a window in its split's strip. Each later strip has a fifth of the spare cells.
static Distribution strip_corners(const Problem *problem, const File *file, int64_t entry, unsigned strips,
                                  Split split) {
    int axis = strip_axis(problem, file, entry);
    int64_t room = spare_cells(problem, file, entry, strips) / 5,
            later = __builtin_popcount(strips >> (split + 1));
    int64_t last = input_slack(file->input, entry, axis) - later * (problem->shape[axis] + room);
    bool is_first = !(strips & ((1U << split) - 1));
    return (Distribution){DISTRIBUTION_INTEGERS, is_first ? 0 : (double)(last - room), (double)last};
}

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
    else if (group_is_drawn(group))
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
