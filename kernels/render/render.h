// From recipes to arrays.
#ifndef WAVEGEN_RENDER_H
#define WAVEGEN_RENDER_H

#include "kernels/render/paint.h"
#include "kernels/render/sources.h"

// The arrays that Fourier series are summed in.
typedef struct {
    const double *basis[MAX_DIMS]; // [term][cell]
    double *partial[MAX_DIMS - 1]; // the series summed over the first axis, and over the first two
    int64_t partial_stride[MAX_DIMS - 1];
} SeriesArrays;

typedef struct {
    SeriesArrays arrays;
    MapNumber map;
    int terms; // on each axis
    int axis;  // to sum out; only for contract_series
    bool is_mask;
} Rendering;

// What is left of a series once the axes up to `axis` are summed out at this row.
INLINE double *partial_series(const Batch *batch, Row row, const Rendering *rendering, int axis) {
    int64_t left = axis == batch->grid.dims - 2 ? rendering->terms : rendering->terms * rendering->terms;
    int64_t place = axis == 0 ? row.at[0] : (int64_t)row.at[0] * batch->grid.axes[1].size + row.at[1];
    return rendering->arrays.partial[axis] + row.sample * rendering->arrays.partial_stride[axis] +
           place * left;
}

// Summing one axis at a time makes a cell cost `terms` products, not terms^dims.
OPERATION void contract_series_row(const Batch *batch, Row row, const Rendering *rendering) {
    const Map *map = &batch->recipes[row.sample].maps[rendering->map];
    if (map->series < 0) return;
    int axis = rendering->axis,
        left = axis == batch->grid.dims - 2 ? rendering->terms : rendering->terms * rendering->terms;
    const double *series =
        axis == 0 ? batch->numbers + map->series : partial_series(batch, row, rendering, 0);
    double *sums = partial_series(batch, row, rendering, axis);
    FOR_CELLS (q, row, 0, left) sums[q] = 0;
    for (int64_t m = 0; m < rendering->terms; m++) {
        double basis = rendering->arrays.basis[axis][m * batch->grid.axes[axis].size + row_index(row, axis)];
        FOR_CELLS (q, row, 0, left) sums[q] = fma(basis, series[m * left + q], sums[q]);
    }
}

INLINE void add_series(const Batch *batch, Row row, const Rendering *rendering, int cells, real *values) {
    const double *series = partial_series(batch, row, rendering, batch->grid.dims - 2);
    for (int64_t m = 0; m < rendering->terms; m++) {
        const double *basis = rendering->arrays.basis[batch->grid.dims - 1] + m * cells;
        real coefficient = (real)series[m];
        FOR_CELLS (z, row, 0, cells) values[z] = real_fma(coefficient, (real)basis[z], values[z]);
    }
}

INLINE void squeeze_into_range(const Map *map, Row row, int cells, real *values) {
    real low = (real)map->low, high = (real)map->high, half = (high - low) / 2;
    FOR_CELLS (z, row, 0, cells) {
        real value = real_fma(half, 1 + values[z] / real_sqrt(real_fma(values[z], values[z], 1)), low);
        values[z] = value < low ? low : value > high ? high : value;
    }
}

INLINE void add_cells(const Batch *batch, Row row, const Map *map, real *values) {
    const double *given = given_row(batch, row, map, 0);
    FOR_CELLS (z, row, 0, last_axis(batch)->size) values[z] += (real)given[z];
}

INLINE real within_range(const Map *map, double value) {
    return (real)(value < map->low ? map->low : value > map->high ? map->high : value);
}

INLINE void render_followers(const Batch *batch, Row row, MapNumber leader, int cells, const real *values) {
    for (MapNumber m = FIRST_MATERIAL; m < MAX_MAPS; m++) {
        const Map *map = &batch->recipes[row.sample].maps[m];
        if (map->follows != leader) continue;
        real *target = view_row(&batch->maps[m], row);
        Map law = *map;
        FOR_CELLS (z, row, 0, cells) target[z] = within_range(&law, map_following(&law, values[z]));
    }
}

OPERATION void render_map_row(const Batch *batch, Row row, const Rendering *rendering) {
    const Grid *grid = &batch->grid;
    const Map *map = &batch->recipes[row.sample].maps[rendering->map];
    if (map->follows) return; // it is rendered with the map that it follows
    Line line = row_line(grid, row);
    real *values = view_row(&batch->maps[rendering->map], row), base = (real)map->base;
    FOR_CELLS (z, row, 0, line.cells) values[z] = base;
    if (map->series >= 0) add_series(batch, row, rendering, line.cells, values);
    if (map->series >= 0 && rendering->map == MAP_INITIAL) fade_values(map->series_ends, &line, row, values);
    if (map->series >= 0 && rendering->map != MAP_INITIAL) squeeze_into_range(map, row, line.cells, values);
    if (map->cells >= 0) add_cells(batch, row, map, values);
    for (int64_t s = 0; s < map->shapes; s++) {
        const Shape *shape = &batch->shapes[map->first_shape + s];
        if (shape->kind == SHAPE_SHELL)
            add_shell(shape, &line, row, values);
        else if (shape->kind == SHAPE_FRONT)
            add_front(shape, &line, row, (real)shape->value, values);
        else
            paint_shape(shape, batch->numbers, line, row, values);
    }
    if (rendering->is_mask)
        FOR_CELLS (z, row, 0, line.cells) values[z] = values[z] >= (real)0.5;
    if (rendering->map != MAP_INITIAL) render_followers(batch, row, rendering->map, line.cells, values);
}

typedef struct {
    int axis;
} MotionComponent;

// Copies one component of the caller's initial velocity into Batch.motion.
OPERATION void render_given_motion_row(const Batch *batch, Row row, const MotionComponent *component) {
    const double *given =
        given_row(batch, row, &batch->recipes[row.sample].maps[MAP_INITIAL], 1 + component->axis);
    real *values = view_row(&batch->motion[component->axis], row);
    FOR_CELLS (z, row, 0, last_axis(batch)->size) values[z] = (real)given[z];
}

// One component of a start that is a vector.
OPERATION void render_direction_row(const Batch *batch, Row row, const MotionComponent *component) {
    const real *size = view_row(&batch->maps[MAP_INITIAL], row);
    real *values = view_row(&batch->motion[component->axis], row);
    real share = (real)batch->recipes[row.sample].direction[component->axis];
    FOR_CELLS (z, row, 0, last_axis(batch)->size) values[z] = share * size[z];
}

// One component of the initial velocity: the sum over moving fronts of normal * pressure / (density speed).
OPERATION void render_front_motion_row(const Batch *batch, Row row, const MotionComponent *component) {
    const Map *map = &batch->recipes[row.sample].maps[MAP_INITIAL];
    Line line = row_line(&batch->grid, row);
    real *values = view_row(&batch->motion[component->axis], row);
    FOR_CELLS (z, row, 0, line.cells) values[z] = 0;
    for (int64_t s = 0; s < map->shapes; s++) {
        if (!batch->shapes[map->first_shape + s].moves) continue;
        Shape front = batch->shapes[map->first_shape + s];
        // A mirror image moves the other way.
        for (int end = 0; end < 2; end++) front.ends[component->axis].mirror[end] *= -1;
        real amplitude = (real)(front.value * front.normal[component->axis]);
        if (amplitude != 0) add_front(&front, &line, row, amplitude, values);
    }
    const real *speed = view_row(&batch->maps[MAP_SPEED], row);
    const real *density = view_row(&batch->maps[MAP_DENSITY], row);
    FOR_CELLS (z, row, 0, line.cells) values[z] = (real)(values[z] / ((double)speed[z] * density[z]));
}

#endif
