// Open sides: a convolutional perfectly matched layer, as a correction after each kick and each drift.
// An axis has two strips of ABSORBING_CELLS; its memory holds them side by side.
#ifndef WAVEGEN_ABSORB_H
#define WAVEGEN_ABSORB_H

#include "kernels/physics/neighbours.h"

// The damping in one step, at the full depth, for a Courant number of 1. It grows as the cube of the depth.
#define FULL_DAMPING 3.0

// The layer's frequency shift, in crossings of the domain. It lies below the domain's lowest mode, so it
// costs no absorption; without it, waves that a medium traps beside the layer slowly grow.
#define FREQUENCY_SHIFT 2.0

typedef struct {
    real damping, shift; // in one step
} Layer;

INLINE Layer layer_of(const Pass *pass, Row row) {
    const Grid *grid = &pass->grid;
    double courant = pass->recipes[row.sample].maps[MAP_SPEED].high * grid->dt / grid->spacing;
    int longest = max_int(max_int(grid->axes[0].size, grid->axes[1].size), grid->axes[2].size);
    Layer layer = {(real)(FULL_DAMPING * courant), (real)(FREQUENCY_SHIFT * courant / longest)};
    return layer;
}

typedef struct {
    real kept, gained;
} Decay;

INLINE Decay strip_decay(Layer layer, int strip_index, bool at_cells) {
    real depth =
        real_abs((real)(strip_index - ABSORBING_CELLS) + (at_cells ? (real)0.5 : 0)) / ABSORBING_CELLS;
    real damping = (layer.damping * depth) * (depth * depth), kept = 1 / (1 + (damping + layer.shift));
    Decay decay = {kept, -damping * kept};
    return decay;
}

INLINE real remembered(real memory, Decay decay, real difference) {
    return real_fma(decay.kept, memory, decay.gained * difference);
}

// The outermost `radius` cells are left undamped, so that no difference here needs a mirror.
INLINE void absorb_strips(const Pass *pass, Row row, bool at_cells, int radius) {
    const Grid *grid = &pass->grid;
    const Axis *axis = &grid->axes[pass->axis];
    const View *source = &pass->fields[at_cells ? 1 + pass->axis : 0];
    const View *target = &pass->fields[at_cells ? 0 : 1 + pass->axis];
    const View *coefficients = at_cells ? &pass->cell : &pass->face[pass->axis];
    Layer layer = layer_of(pass, row);
    real *memory = view_row(&pass->memory[pass->axis][at_cells], row);
    int from = axis->before ? radius : ABSORBING_CELLS,
        to = ABSORBING_CELLS + (axis->after ? axis->after - radius : 0);
    int high_shift = axis->cells - 2 * ABSORBING_CELLS;

    if (axis == last_axis(pass)) {
        Taps taps = taps_along(grid, view_row(source, row), at_cells, radius);
        const real *coefficient = view_row(coefficients, row);
        real *values = view_row(target, row);
        for (int high = 0; high < 2; high++) {
            int shift = high * high_shift, first = high ? ABSORBING_CELLS : from,
                end = high ? to : ABSORBING_CELLS;
            FOR_CELLS (s, row, first, end) {
                int z = s + shift;
                memory[s] =
                    remembered(memory[s], strip_decay(layer, s, at_cells), taps_apply(&taps, z, radius));
                values[z] = real_fma(coefficient[z], memory[s], values[z]);
            }
        }
        return;
    }
    int s = row_index(row, pass->axis), cells = last_axis(pass)->cells;
    if (s < from || s >= to) return;
    row = row_moved(row, pass->axis, s < ABSORBING_CELLS ? s : s + high_shift);
    Taps taps = taps_across(grid, source, row, pass->axis, at_cells, radius);
    const real *coefficient = view_row(coefficients, row);
    real *values = view_row(target, row);
    Decay decay = strip_decay(layer, s, at_cells);
    FOR_CELLS (z, row, 0, cells) {
        memory[z] = remembered(memory[z], decay, taps_apply(&taps, z, radius));
        values[z] = real_fma(coefficient[z], memory[z], values[z]);
    }
}

OPERATION void absorb_row(const Pass *pass, Row row, bool at_cells) {
    WITH_RADIUS(pass->grid.radius, absorb_strips, pass, row, at_cells);
}

#endif
