// A sharp acoustic medium as its means over each cell: the mean density, and the speed that the mean of the
// compliance 1 / (rho c^2) then gives. An interface so acts where it lies, and not on the nearest cell's
// edge. This is volume averaging, as in Moczo and others (Bulletin of the Seismological Society of America
// 92, 2002).
//
// Only the cells that an interface crosses are averaged: those whose corners lie in different pieces of the
// medium. The others keep their point values.
#ifndef WAVEGEN_MEANS_H
#define WAVEGEN_MEANS_H

#include "kernels/render/render.h"

enum { MEAN_POINTS = 32 };

// For the speed and the density, each corner of the cells gets a number that names the piece of the medium it
// lies in. The View of a material that is not sharp has no `first`.
typedef struct {
    View speed, density;
} Pieces;

// An axis has a corner before each cell and one after the last; a periodic one has one after each cell.
INLINE int corner_count(const Axis *axis) {
    return axis->size + (axis->low != SIDE_PERIODIC);
}

INLINE int corner_index(const Axis *axis, int cell, int end) {
    if (axis->low != SIDE_PERIODIC) return cell + end;
    return cell + end ? cell + end - 1 : axis->size - 1;
}

// A piece is numbered by its value, or by -1 minus its shape's index if the value varies within it.
INLINE void number_pieces(const Batch *batch, Row row, MapNumber number, const View *pieces) {
    if (!pieces->first) return;
    const Map *map = &batch->recipes[row.sample].maps[number];
    Line line = row_line(&batch->grid, row);
    line.cells = corner_count(last_axis(batch));
    real *values = view_row(pieces, row);
    FOR_CELLS (z, row, 0, line.cells) values[z] = (real)map->base;
    for (int64_t s = 0; s < map->shapes; s++) {
        const Shape *shape = &batch->shapes[map->first_shape + s];
        if (shape->kind == SHAPE_SERIES || shape->kind == SHAPE_CORNERS) {
            Span span = clipped_cells(shape, &line);
            FOR_CELLS (z, row, span.from, span.to) values[z] = (real)(-1 - s);
        } else if (shape->kind != SHAPE_BUMP) {
            paint_shape(shape, batch->numbers, line, row, values);
        }
    }
}

// The grid's shift must move its points to the corners.
OPERATION void number_pieces_row(const Batch *batch, Row row, const Pieces *pieces) {
    number_pieces(batch, row, MAP_SPEED, &pieces->speed);
    number_pieces(batch, row, MAP_DENSITY, &pieces->density);
}

// The rows of corners round a row of cells. In 2D each is there twice.
typedef struct {
    const real *rows[4];
} Corners;

INLINE Corners corners_round(const Grid *grid, const View *pieces, Row row) {
    Corners corners = {{NULL}};
    for (int c = 0; c < 4 && pieces->first; c++) {
        Row corner = row_moved(row, 0, corner_index(&grid->axes[0], row.at[0], c & 1));
        if (grid->dims == 3) corner = row_moved(corner, 1, corner_index(&grid->axes[1], row.at[1], c >> 1));
        corners.rows[c] = view_row(pieces, corner);
    }
    return corners;
}

INLINE bool corners_differ(const Corners *corners, int low, int high) {
    if (!corners->rows[0]) return false;
    real first = corners->rows[0][low];
    for (int c = 0; c < 4; c++)
        if (corners->rows[c][low] != first || corners->rows[c][high] != first) return true;
    return false;
}

// Returns BLOCK_POINTS of a cell's sample points, from number `first` on. No two of a cell's points share a
// coordinate, so a flat interface is placed to a 32nd of a cell.
INLINE Points subpoints(const Grid *grid, const double centre[MAX_DIMS], int first) {
    Points points;
    for (int a = 0; a < MAX_DIMS; a++) {
        int stride = a == 0 ? 1 : a == 1 ? 7 : 11;
        double size = a < grid->dims ? grid->spacing[a] : 0,
               period = a < grid->dims ? axis_period(grid, a) : 0;
        for (int n = 0; n < BLOCK_POINTS; n++) {
            double x =
                fma((((first + n) * stride & (MEAN_POINTS - 1)) + 0.5) / MEAN_POINTS - 0.5, size, centre[a]);
            points.at[a][n] = x < 0 ? x + period : x;
        }
    }
    return points;
}

INLINE Line line_through(Line line, double x, double y, double z) {
    line.cells = 1;
    line.outer[0] = x;
    line.outer[1] = y;
    line.start = line.dims == 3 ? z : y;
    return line;
}

// Whether the shape paints the whole cell round this point alike. A series is smooth, and is taken to do so.
INLINE bool is_even_over_cell(const Shape *shape, const Line *point) {
    double reach = point->widest; // a whole cell from the centre, which reaches past the cell's corners
    if (shape->kind == SHAPE_ELLIPSOID) {
        double x = nearest_image(point->outer[0] - shape->position[0], point->period[0]);
        double z = nearest_image(point->start - shape->position[point->dims - 1], point->row_period);
        return fabs(x) > shape->radius + reach || fabs(z) > shape->radius + reach;
    }
    bool is_on_seam = point->outer[0] == 0 || point->outer[1] == 0 || point->start == 0;
    if (shape->kind == SHAPE_LAYER)
        return !is_on_seam &&
               fabs(line_projection(point, shape->normal, shape->position)) > shape->ripple + reach;
    return shape->kind == SHAPE_FILL || shape->kind == SHAPE_SERIES;
}

// Paints a shape onto some points of one cell, whose centre is `centre`.
INLINE void paint_points(const Shape *shape, const double *numbers, const Line *centre, const Points *points,
                         real values[BLOCK_POINTS]) {
    if (shape->kind == SHAPE_STRATA && !shape->is_clipped) {
        strata_values(shape, numbers + shape->table, *points, values);
        return;
    }
    Row alone = {0};
    bool is_even = is_even_over_cell(shape, centre);
    real paint = 0; // a material is never 0
    if (is_even) paint_unclipped(shape, numbers, centre, alone, &paint);
    if (is_even && paint == 0) return;
    for (int n = 0; n < BLOCK_POINTS; n++) {
        Line point = line_through(*centre, points->at[0][n], points->at[1][n], points->at[2][n]);
        Span span = clipped_cells(shape, &point);
        if (span.to <= span.from) continue;
        if (is_even)
            values[n] = paint;
        else
            paint_unclipped(shape, numbers, &point, alone, &values[n]);
    }
}

// A material's values at some points of cell z. They are all the cell's own unless an interface crosses it.
INLINE void material_at_points(const Batch *batch, Row row, int z, MapNumber number, bool is_crossed,
                               const Line *centre, const Points *points, real values[BLOCK_POINTS]) {
    const Map *map = &batch->recipes[row.sample].maps[number];
    real base = is_crossed ? (real)map->base : view_row(&batch->maps[number], row)[z];
    if (is_crossed && map->cells >= 0) base += (real)given_row(batch, row, map, 0)[z];
    for (int n = 0; n < BLOCK_POINTS; n++) values[n] = base;
    for (int64_t s = 0; is_crossed && s < map->shapes; s++)
        paint_points(&batch->shapes[map->first_shape + s], batch->numbers, centre, points, values);
}

SUBROUTINE void average_cell(const Batch *batch, Row row, int z, bool speed_jumps, bool density_jumps) {
    const Grid *grid = &batch->grid;
    Line line = row_line(grid, row);
    double along = fma((double)z, line.step, line.start);
    double at[MAX_DIMS] = {line.outer[0], grid->dims == 3 ? line.outer[1] : along,
                           grid->dims == 3 ? along : 0};
    Line centre = line_through(line, at[0], at[1], at[2]);
    const Map *maps = batch->recipes[row.sample].maps, *speed = &maps[MAP_SPEED];
    double mass = 0, compliance = 0;
    for (int first = 0; first < MEAN_POINTS; first += BLOCK_POINTS) {
        Points points = subpoints(grid, at, first);
        real values[2][BLOCK_POINTS];
        for (int m = 0; m < 2; m++)
            material_at_points(batch, row, z, MAP_SPEED + m, m ? density_jumps : speed_jumps, &centre,
                               &points, values[m]);
        for (int m = 0; m < 2; m++)
            for (int n = 0; maps[MAP_SPEED + m].follows && n < BLOCK_POINTS; n++)
                values[m][n] = (real)map_following(&maps[MAP_SPEED + m], values[!m][n]);
        for (int n = 0; n < BLOCK_POINTS; n++) {
            mass += values[1][n];
            compliance += 1 / ((double)values[1][n] * values[0][n] * values[0][n]);
        }
    }
    if (density_jumps || maps[MAP_DENSITY].follows)
        view_row(&batch->maps[MAP_DENSITY], row)[z] = within_range(&maps[MAP_DENSITY], mass / MEAN_POINTS);
    double modulus = speed->follows && speed->modulus > 0 ? speed->modulus : MEAN_POINTS / compliance;
    if (!speed->is_given && batch->maps[MAP_SPEED].stride[0]) // a speed with no stride is uniform
        view_row(&batch->maps[MAP_SPEED], row)[z] = within_range(speed, sqrt(modulus / (mass / MEAN_POINTS)));
}

// The maps must hold their point values.
OPERATION void average_medium_row(const Batch *batch, Row row, const Pieces *pieces) {
    const Axis *axis = last_axis(batch);
    Corners speed = corners_round(&batch->grid, &pieces->speed, row);
    Corners density = corners_round(&batch->grid, &pieces->density, row);
    FOR_CELLS (z, row, 0, axis->size) {
        int low = corner_index(axis, z, 0), high = corner_index(axis, z, 1);
        bool speed_jumps = corners_differ(&speed, low, high),
             density_jumps = corners_differ(&density, low, high);
        if (speed_jumps || density_jumps) average_cell(batch, row, z, speed_jumps, density_jumps);
    }
}

#endif
