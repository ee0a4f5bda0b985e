// The generic acoustic sweep: any medium, boundary, order and dimension.
#ifndef WAVEGEN_ACOUSTIC_SWEEP_H
#define WAVEGEN_ACOUSTIC_SWEEP_H

#include "kernels/core/reference.h"
#include "kernels/core/set_cells.h"
#include "kernels/core/updates.h"

// A share of a kick: of one axis's u into the target, or with axis -1 of every u in place.
typedef struct {
    int axis;
    double share;
    View target;
} Kick;

INLINE void kick_axis(const Batch *batch, Row row, int axis, const View *target, real share, int radius) {
    const Grid *grid = &batch->grid;
    const real *u = view_row(&batch->fields[1 + axis], row), *face = view_row(&batch->face[axis], row);
    real *next = view_row(target, row);
    int cells = last_axis(batch)->cells, extent = last_axis(batch)->extent;
    if (axis < grid->dims - 1) {
        Taps fall = taps_across(grid, &batch->fields[0], row, axis, false, radius);
        SET_CELLS(next, z, row, 0, cells, kicked(u[z], share * face[z], taps_apply(&fall, z, radius)));
        return;
    }
    const real *p = view_row(&batch->fields[0], row);
    Taps fall = taps_along(grid, p, false, radius);
    SET_CELLS(next, z, row, radius, cells - radius + 1,
              kicked(u[z], share * face[z], taps_apply(&fall, z, radius)));
    FOR_CELLS (end, row, 0, 2 * radius - 1 + extent - cells) {
        int z = end < radius ? end : cells - 2 * radius + 1 + end;
        next[z] = kicked(u[z], share * face[z], difference_at(grid, p, z, false, radius));
    }
}

INLINE void kick_axes(const Batch *batch, Row row, const Kick *kick, int radius) {
    bool all = kick->axis < 0;
    for (int axis = all ? 0 : kick->axis; axis < (all ? batch->grid.dims : kick->axis + 1); axis++)
        kick_axis(batch, row, axis, all ? &batch->fields[1 + axis] : &kick->target, (real)kick->share,
                  radius);
}

OPERATION void kick_row(const Batch *batch, Row row, const Kick *kick) {
    WITH_RADIUS(batch->grid.radius, kick_axes, batch, row, kick);
}

INLINE real add_outer_rises(real sum, const Taps *first, const Taps *second, int z, int dims, int radius) {
    if (dims == 3) sum += taps_apply(second, z, radius);
    return sum + taps_apply(first, z, radius);
}

INLINE void drift_cells(const Batch *batch, Row row, int dims, int radius) {
    const Grid *grid = &batch->grid;
    const real *u = view_row(&batch->fields[dims], row), *cell = view_row(&batch->cell, row);
    real *p = view_row(&batch->fields[0], row);
    Taps along = taps_along(grid, u, true, radius);
    Taps first = taps_across(grid, &batch->fields[1], row, 0, true, radius);
    Taps second = dims == 3 ? taps_across(grid, &batch->fields[2], row, 1, true, radius) : first;
    int cells = last_axis(batch)->cells;
    SET_CELLS(p, z, row, radius - 1, cells - radius,
              drifted(p[z], cell[z],
                      add_outer_rises(taps_apply(&along, z, radius), &first, &second, z, dims, radius)));
    FOR_CELLS (end, row, 0, 2 * radius - 1) {
        int z = end < radius - 1 ? end : cells - 2 * radius + 1 + end;
        real rise = difference_at(grid, u, z, true, radius);
        p[z] = drifted(p[z], cell[z], add_outer_rises(rise, &first, &second, z, dims, radius));
    }
}

OPERATION void drift_row(const Batch *batch, Row row, const NoArguments *none) {
    (void)none;
    if (batch->grid.dims == 2)
        WITH_RADIUS(batch->grid.radius, drift_cells, batch, row, 2);
    else
        WITH_RADIUS(batch->grid.radius, drift_cells, batch, row, 3);
}

// The same two for the reference engine.
OPERATION void reference_kick_row(const Batch *batch, Row row, const NoArguments *none) {
    (void)none;
    for (int a = 0; a < batch->grid.dims; a++) {
        real *u = view_row(&batch->fields[1 + a], row);
        const real *face = view_row(&batch->face[a], row);
        FOR_CELLS (z, row, 0, last_axis(batch)->extent)
            u[z] = kicked(u[z], face[z], reference_difference(batch, &batch->fields[0], row, z, a, false));
    }
}

OPERATION void reference_drift_row(const Batch *batch, Row row, const NoArguments *none) {
    (void)none;
    real *p = view_row(&batch->fields[0], row);
    FOR_CELLS (z, row, 0, last_axis(batch)->cells) {
        real divergence = 0;
        for (int a = batch->grid.dims - 1; a >= 0; a--)
            divergence += reference_difference(batch, &batch->fields[1 + a], row, z, a, true);
        p[z] = drifted(p[z], view_row(&batch->cell, row)[z], divergence);
    }
}

#endif
