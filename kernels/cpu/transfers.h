// Between the batch's arrays and the padded ones: loading a sample, and the outlets of core/stepper.h.
#ifndef WAVEGEN_TRANSFERS_H
#define WAVEGEN_TRANSFERS_H

#include "kernels/core/neighbours.h"
#include "kernels/cpu/tiles.h"
#include "kernels/cpu/vector.h"

typedef enum { LOAD, COPY, ADD } Direction;

// A box of one array. On the last axis it counts cells, not columns.
typedef struct {
    Array padded, batch; // both indexed by place
    int from[MAX_DIMS], to[MAX_DIMS];
    Direction direction;
    float factor;   // a sign for LOAD, and a weight for ADD
    int faces;      // the axis whose faces it lies on, or -1
    bool owes_loss; // it is a u
} Transfer;

// What the outer axes' strips leave of a u.
INLINE float left_across(const Padded *padded, int faces, int plane, int row) {
    float left = 1;
    UNROLLED for (int a = PLANES; a <= ROWS; a++) if (is_in_strip(&padded->axes[a], a ? row : plane)) left *=
        place_tables(&padded->axes[a], a ? row : plane, 1)[table_index(faces != a, LAYER_LEFT)];
    return left;
}

INLINE void transfer_column(const Padded *padded, const Transfer *transfer, const int at[MAX_DIMS], int low,
                            int high, Direction direction, bool is_whole, bool owes_loss) {
    float *own = array_at(&transfer->padded, at), *other = array_at(&transfer->batch, at);
    int64_t own_stride = transfer->padded.stride[ROWS], other_stride = transfer->batch.stride[ROWS];
    Vector factor = vector_all(transfer->factor), left = vector_all(1);
    const PaddedAxis *along = &padded->axes[COLUMNS];
    if (owes_loss && is_in_strip(along, at[COLUMNS]))
        left = vector_load(place_tables(along, at[COLUMNS], LANES) +
                           table_index(transfer->faces != COLUMNS, LAYER_LEFT) * LANES);
    for (int row = at[ROWS], end = transfer->to[ROWS]; row < end;
         row++, own += own_stride, other += other_stride) {
        Vector value = {0};
        if (direction != COPY) value = is_whole ? vector_load(other) : vector_load_lanes(other, low, high);
        if (direction == LOAD) {
            value *= factor;
        } else {
            Vector held = vector_load(own);
            if (owes_loss) held = held * left_across(padded, transfer->faces, at[PLANES], row) * left;
            value = direction == ADD ? vector_fma(factor, held, value) : held;
        }
        if (is_whole)
            *(LooseVector *)(direction == LOAD ? own : other) = value;
        else
            vector_store_lanes(direction == LOAD ? own : other, low, high, value);
    }
}

INLINE void transfer_box(const Padded *padded, const Transfer *transfer, Direction direction,
                         bool owes_loss) {
    int from = transfer->from[COLUMNS], to = transfer->to[COLUMNS];
    for (int plane = transfer->from[PLANES]; plane < transfer->to[PLANES]; plane++)
        for (int z = from & -LANES; z < to; z += LANES) {
            const int at[MAX_DIMS] = {plane, transfer->from[ROWS], z / LANES};
            int low = max_int(from - z, 0), high = min_int(to - z, LANES);
            if (high - low == LANES)
                transfer_column(padded, transfer, at, 0, LANES, direction, true, owes_loss);
            else
                transfer_column(padded, transfer, at, low, high, direction, false, owes_loss);
        }
}

// Takes the places from `from` to `to` on one axis, as far as they are in the box. The first of them is
// `index` in the batch.
APART void transfer_part(const Padded *padded, Transfer transfer, int a, int from, int to, int index) {
    transfer.batch.first += (index - from) * (a == COLUMNS ? 1 : transfer.batch.stride[a]);
    transfer.from[a] = max_int(transfer.from[a], from);
    transfer.to[a] = min_int(transfer.to[a], to);
    if (transfer.from[a] >= transfer.to[a]) return;
    if (transfer.direction == LOAD)
        transfer_box(padded, &transfer, LOAD, false);
    else if (transfer.owes_loss)
        transfer_box(padded, &transfer, transfer.direction, true);
    else if (transfer.direction == ADD)
        transfer_box(padded, &transfer, ADD, false);
    else
        transfer_box(padded, &transfer, COPY, false);
}

// Over the tile's cells, or the faces that it kicks on the axis `faces`.
INLINE Transfer transfer_of(const Pass *pass, const Tile *tile, const View *view, Array array, int slot,
                            int faces) {
    bool is_volume = pass->padded->dims == 3;
    array.first += slot * LANES;
    Transfer transfer = {array,
                         {view_row(view, (Row){pass->sample}),
                          {is_volume ? view->stride[0] : 0, view->stride[is_volume], LANES}},
                         .factor = 1,
                         .faces = faces};
    for (int a = 0; a < MAX_DIMS; a++) {
        int width = a == COLUMNS ? LANES : 1;
        transfer.from[a] = width * (a == faces ? tile->kick_from[a] : tile->from[a]);
        transfer.to[a] =
            min_int(width * (a == faces ? tile->kick_to[a] : tile->to[a]), pass->padded->axes[a].cells);
    }
    return transfer;
}

INLINE const Axis *grid_axis(const Pass *pass, int a) {
    return &pass->batch->grid.axes[a - first_axis(pass->padded->dims)];
}

// `is_odd` tells a u, which a wall mirrors with the other sign, from a coefficient.
static void transfer_field(const Pass *pass, Transfer transfer, bool is_odd) {
    const Padded *padded = pass->padded;
    int a = transfer.faces, radius = padded->radius;
    if (a < 0) {
        transfer_part(padded, transfer, ROWS, 0, padded->axes[ROWS].cells, 0);
        return;
    }
    const Axis *axis = grid_axis(pass, a);
    transfer_part(padded, transfer, a, -radius, axis->extent - radius, 0);
    for (int n = 1; transfer.direction == LOAD && n < 2 * radius + axis->cells - axis->extent; n++) {
        int face = n < radius ? -n : axis->extent + n - radius;
        Neighbour image = neighbour(axis, face, true);
        transfer.factor = is_odd ? image.sign : 1;
        transfer_part(padded, transfer, a, face - radius, face - radius + 1, image.index);
    }
}

static void transfer_memory(const Pass *pass, Transfer transfer, int a) {
    const Axis *axis = grid_axis(pass, a);
    int shift = transfer.faces == a ? pass->padded->radius : 0, width = a == COLUMNS ? LANES : 1;
    const int starts[] = {0, axis->cells - axis->after}, counts[] = {axis->before, axis->after};
    for (int high = 0; high < 2; high++) {
        Transfer strip = transfer;
        int from = starts[high] - shift, place = max_int(from, 0) / width;
        strip.padded.first += (strip_index(&pass->padded->axes[a], place) - place) * strip.padded.stride[a];
        transfer_part(pass->padded, strip, a, from, from + counts[high], high * axis->after);
    }
}

// One of the arrays that core/stepper.h numbers.
static void transfer_state(const Pass *pass, const Tile *tile, const Outlet *outlet, Direction direction,
                           float factor, bool owes_loss) {
    const Padded *padded = pass->padded;
    int first = first_axis(padded->dims), memory = outlet->array - MAX_COMPONENTS - CPML_MEMORY;
    int a = memory >= 0 ? first + memory / 2 : outlet->array ? first + outlet->array - 1 : -1;
    Transfer transfer =
        memory >= 0
            ? transfer_of(pass, tile, &outlet->target, padded->memory[a], memory % 2, memory % 2 ? -1 : a)
            : transfer_of(pass, tile, &outlet->target, padded->fields, outlet->array + padded->latest, a);
    transfer.direction = direction;
    transfer.factor = factor;
    if (memory >= 0) {
        transfer_memory(pass, transfer, a);
        return;
    }
    if (a >= 0) transfer.padded.first += padded->axes[PLANES].margin * transfer.padded.stride[PLANES];
    if (a == ROWS) transfer.padded.first += padded->reach * transfer.padded.stride[ROWS];
    transfer.owes_loss = owes_loss && a >= 0;
    transfer_field(pass, transfer, true);
}

static void load_tile(const Pass *pass, const Tile *tile) {
    const Padded *padded = pass->padded;
    const Batch *batch = pass->batch;
    for (int n = 0; n <= (padded->diffuses ? 0 : padded->dims); n++)
        transfer_state(pass, tile, &(Outlet){n, batch->fields[n]}, LOAD, 1, false);
    for (int n = CPML_MEMORY; n < CPML_MEMORY + 2 * padded->dims; n++)
        if (batch->auxiliary[n].first)
            transfer_state(pass, tile, &(Outlet){MAX_COMPONENTS + n, batch->auxiliary[n]}, LOAD, 1, false);
    if (padded->cells_vary)
        transfer_field(pass, transfer_of(pass, tile, &batch->cell, padded->coefficients, 0, -1), false);
    for (int n = 0; padded->faces_vary && n < padded->dims; n++)
        transfer_field(pass,
                       transfer_of(pass, tile, &batch->face[n], padded->coefficients, 1 + n,
                                   first_axis(padded->dims) + n),
                       false);
}

// After the tile's step at this level.
static void feed_outlets(const Pass *pass, const Tile *tile, int level, bool owes_loss) {
    int64_t step = pass->taken + level;
    for (int n = 0; n < pass->outlet_count; n++) {
        Outlet outlet = pass->outlets[n];
        outlet.target.first = (char *)outlet.target.first + (size_t)step * outlet.gap;
        transfer_state(pass, tile, &outlet, outlet.weights ? ADD : COPY,
                       outlet.weights ? (float)outlet.weights[step] : 1, owes_loss);
    }
}

#endif
