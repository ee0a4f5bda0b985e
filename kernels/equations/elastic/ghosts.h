// Ghost points: what an array on the mesh holds beyond the ends of its axes.
#ifndef WAVEGEN_ELASTIC_GHOSTS_H
#define WAVEGEN_ELASTIC_GHOSTS_H

#include "kernels/equations/elastic/variables.h"

// The ghosts before an axis's first point, and those from `after` on, are copies of points times a sign.
typedef struct {
    bool is_read; // else they stay as they are
    bool wraps;
    int after;
    int from[2 * ELASTIC_RADIUS];
    signed char sign[2 * ELASTIC_RADIUS];
} Ghosts;

typedef struct {
    Ghosts along[MAX_DIMS];
} ArrayGhosts;

enum { MOST_GHOSTED = 2 * MAX_DIMS };

typedef struct {
    int cells[MAX_DIMS], rows_at_once;
    int shots, count;
    View arrays[MOST_GHOSTED]; // each steps from sample to sample, and its shots lie `shot_gap` apart
    int64_t shot_gap;
    ArrayGhosts ghosts[MOST_GHOSTED];
} Ghosting;

INLINE int ghost_index(const Ghosts *ghosts, int g) {
    return g < ELASTIC_RADIUS ? g - ELASTIC_RADIUS : ghosts->after + g - ELASTIC_RADIUS;
}

// Along an outer axis, row g fills ghost g. The row's own values are `values`.
INLINE void fill_ghost_row(const Ghosts *ghosts, Row row, int g, real *values, int64_t stride, int cells) {
    real *ghost = values + (ghost_index(ghosts, g) - g) * stride, sign = ghosts->sign[g];
    const real *source = values + (ghosts->from[g] - g) * stride;
    FOR_CELLS (z, row, 0, cells) ghost[z] = sign * source[z];
}

// For so many rows, `step` apart. Most axes wrap round, and a CPU then copies an end's ghosts at once.
INLINE void fill_row_ends(const Ghosts *ghosts, Row row, real *values, int64_t step, int rows) {
    int after = ghosts->after;
    if (ghosts->wraps) {
        for (int r = 0; r < rows; r++, values += step) {
            FOR_CELLS (g, row, 0, ELASTIC_RADIUS)
                values[g - ELASTIC_RADIUS] = values[after + g - ELASTIC_RADIUS];
            FOR_CELLS (g, row, 0, ELASTIC_RADIUS) values[after + g] = values[g];
        }
        return;
    }
    FOR_CELLS (g, row, 0, 2 * ELASTIC_RADIUS) {
        real *ghost = values + ghost_index(ghosts, g), sign = ghosts->sign[g];
        const real *source = values + ghosts->from[g];
        for (int r = 0; r < rows; r++) ghost[r * step] = sign * source[r * step];
    }
}

OPERATION void fill_ghosts_row(const Batch *batch, Row row, const Ghosting *job) {
    int last = batch->grid.dims - 1, shot = row.sample % job->shots;
    RowBlock block = row_block(last - 1, job->cells[last - 1], row, job->rows_at_once);
    block.row.sample /= job->shots;
    for (int n = 0; n < job->count; n++) {
        const View *array = &job->arrays[n];
        const Ghosts *along = job->ghosts[n].along;
        real *values = view_row(array, block.row) + shot * job->shot_gap;
        int64_t step = array->stride[last - 1];
        for (int a = 0; a < last; a++)
            for (int r = 0; along[a].is_read && r < block.count; r++) {
                int g = row_index(block.row, a) + (a == last - 1 ? r : 0);
                if (g >= 2 * ELASTIC_RADIUS) break;
                fill_ghost_row(&along[a], row, g, values + r * step, array->stride[a], along[last].after);
            }
        if (along[last].is_read) fill_row_ends(&along[last], row, values, step, block.count);
    }
}

#endif
