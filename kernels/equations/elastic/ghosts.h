// Ghost points: what an array on the mesh holds beyond the ends of its axes.
#ifndef WAVEGEN_ELASTIC_GHOSTS_H
#define WAVEGEN_ELASTIC_GHOSTS_H

#include "kernels/equations/elastic/variables.h"

// The ghosts before an axis's first point, and those from `after` on, are copies of points times a sign.
typedef struct {
    bool is_read; // else they stay as they are
    int after;
    int from[2 * SOLID_RADIUS];
    signed char sign[2 * SOLID_RADIUS];
} Ghosts;

typedef struct {
    Ghosts along[MAX_DIMS];
} ArrayGhosts;

enum { MOST_GHOSTED = 2 * MAX_DIMS };

typedef struct {
    int dims, cells[MAX_DIMS], rows_at_once;
    int shots, count;
    View arrays[MOST_GHOSTED]; // each steps from sample to sample, and its shots lie `shot_gap` apart
    int64_t shot_gap;
    ArrayGhosts ghosts[MOST_GHOSTED];
} Ghosting;

INLINE int ghost_index(const Ghosts *ghosts, int g) {
    return g < SOLID_RADIUS ? g - SOLID_RADIUS : ghosts->after + g - SOLID_RADIUS;
}

// Along an outer axis, row i fills ghost i.
OPERATION void fill_ghosts_row(const Batch *batch, Row row, const Ghosting *job) {
    (void)batch;
    int last = job->dims - 1, first = row_index(row, last - 1) * job->rows_at_once,
        shot = row.sample % job->shots;
    int rows = min_int(job->rows_at_once, job->cells[last - 1] - first);
    row = row_moved(row, last - 1, first);
    row.sample /= job->shots;
    for (int n = 0; n < job->count; n++) {
        const View *array = &job->arrays[n];
        real *values = view_row(array, row) + shot * job->shot_gap;
        int cells = job->ghosts[n].along[last].after;
        int64_t step = array->stride[last - 1];
        for (int a = 0; a < last; a++) {
            const Ghosts *ghosts = &job->ghosts[n].along[a];
            for (int r = 0; ghosts->is_read && r < rows; r++) {
                int g = row_index(row, a) + (a == last - 1 ? r : 0);
                if (g >= 2 * SOLID_RADIUS) break;
                real *ghost = values + r * step + (ghost_index(ghosts, g) - g) * array->stride[a];
                const real *source = values + r * step + (ghosts->from[g] - g) * array->stride[a];
                real sign = ghosts->sign[g];
                FOR_CELLS (z, row, 0, cells) ghost[z] = sign * source[z];
            }
        }
        const Ghosts *ghosts = &job->ghosts[n].along[last];
        if (!ghosts->is_read) continue;
        FOR_CELLS (g, row, 0, 2 * SOLID_RADIUS) {
            real *ghost = values + ghost_index(ghosts, g), sign = ghosts->sign[g];
            const real *source = values + ghosts->from[g];
            for (int r = 0; r < rows; r++) ghost[r * step] = sign * source[r * step];
        }
    }
}

#endif
