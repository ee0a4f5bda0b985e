// Fills the ghost cells of p that a tile is about to read. See padded.h.
#ifndef WAVEGEN_GHOSTS_H
#define WAVEGEN_GHOSTS_H

#include "kernels/core/neighbours.h"
#include "kernels/cpu/tiles.h"
#include "kernels/cpu/vector.h"

// Of cell z on the last axis, from the row's start.
INLINE int64_t cell_offset(const Array *array, int z) {
    int lane = z & (LANES - 1);
    return (z - lane) / LANES * array->stride[COLUMNS] + lane;
}

INLINE int ghost_source(const PaddedAxis *axis, int ghost) {
    if (axis->wraps) return ghost < 0 ? ghost + axis->cells : ghost - axis->cells;
    return (ghost < 0 ? 0 : 2 * axis->cells) - 1 - ghost;
}

// Of an outer axis, over the tile's places on the others.
APART void fill_outer_ghosts(const Padded *padded, const Tile *tile, int slot, int a, int from, int to) {
    const PaddedAxis *axis = &padded->axes[a];
    const int64_t *stride = padded->fields.stride;
    int other = PLANES + ROWS - a, at[MAX_DIMS];
    at[other] = tile->from[other];
    for (at[COLUMNS] = tile->from[COLUMNS]; at[COLUMNS] < tile->to[COLUMNS]; at[COLUMNS]++)
        for (at[a] = from; at[a] < to; at[a]++) {
            float *ghost = array_at(&padded->fields, at) + slot * LANES, sign = axis->signs[at[a] > 0];
            int64_t source = (ghost_source(axis, at[a]) - at[a]) * stride[a];
            for (int n = tile->from[other]; n < tile->to[other]; n++, ghost += stride[other])
                vector_store(ghost, sign * vector_load(ghost + source));
        }
}

INLINE void fill_row_ends(const Padded *padded, const Tile *tile, int slot, bool high, int radius) {
    int reach = 2 * radius - 1;
    const PaddedAxis *axis = &padded->axes[COLUMNS];
    int64_t ghosts[2 * MAX_RADIUS], sources[2 * MAX_RADIUS], stride = padded->fields.stride[ROWS];
    float sign = axis->signs[high];
    UNROLLED for (int k = 0; k < reach; k++) {
        int ghost = high ? axis->cells + k : -1 - k;
        ghosts[k] = cell_offset(&padded->fields, ghost);
        sources[k] = cell_offset(&padded->fields, ghost_source(axis, ghost));
    }
    for (int plane = tile->from[PLANES]; plane < tile->to[PLANES]; plane++) {
        float *row = array_at(&padded->fields, (const int[MAX_DIMS]){plane, tile->from[ROWS]}) + slot * LANES;
        _Pragma("GCC unroll 2") for (int n = tile->to[ROWS] - tile->from[ROWS]; n > 0; n--, row += stride) {
            UNROLLED for (int k = 0; k < reach; k++) row[ghosts[k]] = sign * row[sources[k]];
        }
    }
}

APART void fill_end_ghosts(const Padded *padded, const Tile *tile, int slot, bool high) {
    WITH_RADIUS(padded->radius, fill_row_ends, padded, tile, slot, high);
}

// A ghost is copied before its source is drifted. So a mirror's are all made when the first is needed. A
// periodic axis is swept from before its high end round to its low one, and each place saves its own.
static void fill_ghosts(const Padded *padded, const Tile *tile, int slot) {
    int reach = padded->reach;
    for (int a = first_axis(padded->dims); a < COLUMNS; a++) {
        int cells = padded->axes[a].cells, from = max_int(tile->from[a], cells - reach), to = tile->to[a];
        if (padded->axes[a].wraps && from < to) {
            fill_outer_ghosts(padded, tile, slot, a, from + reach, to + reach);
            fill_outer_ghosts(padded, tile, slot, a, from - cells, to - cells);
        }
        if (padded->axes[a].wraps) continue;
        if (tile->from[a] == 0) fill_outer_ghosts(padded, tile, slot, a, -reach, 0);
        if (from == cells - reach && from < to)
            fill_outer_ghosts(padded, tile, slot, a, cells, cells + reach);
    }
    for (int high = 0; high < 2; high++) fill_end_ghosts(padded, tile, slot, high);
}

#endif
