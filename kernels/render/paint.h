// The shapes that media are painted with, each drawn onto one row.
#ifndef WAVEGEN_PAINT_H
#define WAVEGEN_PAINT_H

#include "kernels/render/strata.h"

#define EDGE_SLACK 1e-9 // puts a point that lies right on an edge beyond it, at every resolution

INLINE void paint_layer(const Shape *shape, const Line *line, Row row, real *values) {
    double first = line_projection(line, shape->normal, shape->position), ripple = shape->ripple;
    double step = shape->normal[line->dims - 1] * line->step, end = first + (line->cells - 1) * step;
    real paint = (real)shape->value;
    if (fmax(first, end) < -ripple) return;
    if (fmin(first, end) > ripple) {
        FOR_CELLS (z, row, 0, line->cells) values[z] = paint;
        return;
    }
    double phase = line_projection(line, shape->wave, shape->position) + shape->phase;
    double turns = shape->wave[line->dims - 1] * line->step;
    FOR_CELLS (z, row, 0, line->cells) {
        double surface = ripple * sin_turns(fma((double)z, turns, phase));
        values[z] = fma((double)z, step, first) >= surface ? paint : values[z];
    }
}

// Shape.radius is the ellipsoid's longest semi-axis, which is at most half of any period.
INLINE void paint_ellipsoid(const Shape *shape, const Line *line, Row row, real *values) {
    int last = line->dims - 1;
    double x = nearest_image(line->outer[0] - shape->position[0], line->period[0]);
    double y = last == 2 ? nearest_image(line->outer[1] - shape->position[1], line->period[1]) : 0;
    if (fma(x, x, y * y) > shape->radius * shape->radius) return;
    double offset[MAX_DIMS], slope[MAX_DIMS], step = line->step;
    for (int k = 0; k < MAX_DIMS; k++) {
        offset[k] = fma(shape->axes[k][0], x, shape->axes[k][1] * y);
        slope[k] = shape->axes[k][last];
    }
    double start = nearest_image(line->start - shape->position[last], line->row_period);
    Span images = images_within(start, start + (line->cells - 1) * step, shape->radius, line->row_period);
    real paint = (real)shape->value;
    for (int m = images.from; m < images.to; m++) {
        double first = start - m * line->row_period;
        Span span = cells_within(first, step, shape->radius, line->cells);
        FOR_CELLS (z, row, span.from, span.to) {
            double along = fma((double)z, step, first), sum = 0;
            for (int k = 0; k < MAX_DIMS; k++) {
                double reach = fma(slope[k], along, offset[k]);
                sum = fma(reach, reach, sum);
            }
            values[z] = sum <= 1 ? paint : values[z];
        }
    }
}

INLINE double blend(double from, double to, double share) {
    return fma(share, to - from, from);
}

// The value at one end of the line, interpolated between the table's corners at that end of the last axis.
INLINE double corners_at_end(const Shape *shape, const double *table, const Line *line) {
    double x = line->outer[0] * shape->wave[0];
    if (line->dims == 2) return blend(table[0], table[2], x);
    double y = line->outer[1] * shape->wave[1];
    return blend(blend(table[0], table[2], y), blend(table[4], table[6], y), x);
}

INLINE void paint_corners(const Shape *shape, const double *table, const Line *line, Row row, real *values) {
    double low = corners_at_end(shape, table, line), high = corners_at_end(shape, table + 1, line);
    double inverse = shape->wave[line->dims - 1];
    FOR_CELLS (z, row, 0, line->cells)
        values[z] = (real)blend(low, high, fma((double)z, line->step, line->start) * inverse);
}

// A blend, unlike a sum, keeps any number of bumps within the range. It is in float64, since it would lose a
// low peak to the rounding of a high background. `aside` is the line's squared distance from the centre.
INLINE void blend_bump_images(const Shape *shape, const Line *line, Row row, double aside, real *values) {
    double reach = REACH * shape->width, rate = -1 / (shape->width * shape->width), step = line->step;
    if (aside > reach * reach) return;
    double start = nearest_image(line->start - shape->position[line->dims - 1], line->row_period);
    Span images = images_within(start, start + (line->cells - 1) * step, reach, line->row_period);
    double peak = shape->value;
    for (int m = images.from; m < images.to; m++) {
        double first = start - m * line->row_period;
        Span span = cells_within(first, step, reach, line->cells);
        FOR_CELLS (z, row, span.from, span.to) {
            double along = fma((double)z, step, first);
            double share = exp_double(rate * fma(along, along, aside));
            values[z] = (real)fma(share, peak, (1 - share) * values[z]);
        }
    }
}

INLINE void blend_bump(const Shape *shape, const Line *line, Row row, real *values) {
    double x = nearest_image(line->outer[0] - shape->position[0], line->period[0]);
    double y = line->dims == 3 ? nearest_image(line->outer[1] - shape->position[1], line->period[1]) : 0;
    Span x_images = images_within(x, x, REACH * shape->width, line->period[0]);
    Span y_images = images_within(y, y, REACH * shape->width, line->period[1]);
    for (int i = x_images.from; i < x_images.to; i++)
        for (int j = y_images.from; j < y_images.to; j++) {
            double dx = x - i * line->period[0], dy = y - j * line->period[1];
            blend_bump_images(shape, line, row, fma(dx, dx, dy * dy), values);
        }
}

// Steps through 1, cos a, sin a, cos 2a, ... by rotating through the angle a.
typedef struct {
    double cos_step, sin_step, cosine, sine;
} Harmonics;

INLINE Harmonics harmonics_at(double turns) {
    Harmonics harmonics = {cos_turns(turns), sin_turns(turns), 1, 0};
    return harmonics;
}

INLINE double next_harmonic(Harmonics *h, int term) {
    if (term % 2 == 0) return term ? h->sine : 1;
    double cosine = fma(h->cosine, h->cos_step, -h->sine * h->sin_step);
    h->sine = fma(h->sine, h->cos_step, h->cosine * h->sin_step);
    h->cosine = cosine;
    return cosine;
}

// The series summed over the outer axes, for the term of the last axis at which `table` starts.
INLINE double outer_sum(const double *table, int terms, int dims, Harmonics x, Harmonics y) {
    int y_terms = dims == 3 ? terms : 1;
    double sum = 0;
    for (int64_t i = 0; i < terms; i++) {
        Harmonics across = y;
        double inner = 0;
        for (int j = 0; j < y_terms; j++)
            inner = fma(next_harmonic(&across, j), table[(i * y_terms + j) * terms], inner);
        sum = fma(next_harmonic(&x, (int)i), inner, sum);
    }
    return sum;
}

// Slower than a Map's own series, but it needs no arrays. So it can be clipped, and rendered at any points.
INLINE void paint_series(const Shape *shape, const double *table, const Line *line, Row row, real *values) {
    Harmonics x = harmonics_at(line->outer[0] * shape->wave[0]);
    Harmonics y = harmonics_at(line->outer[1] * shape->wave[1]);
    FOR_CELLS (z, row, 0, line->cells) values[z] = 0;
    for (int m = 0; m < shape->counts[0]; m++) {
        int cycles = (m + 1) / 2;
        double coefficient = outer_sum(table + m, shape->counts[0], line->dims, x, y);
        double rate = cycles * shape->wave[line->dims - 1], turns = rate * line->step;
        double first = fma(rate, line->start, m && m % 2 == 0 ? 0.0 : 0.25);
        if (coefficient == 0) continue;
        FOR_CELLS (z, row, 0, line->cells)
            values[z] += (real)(coefficient * sin_turns(fma((double)z, turns, first)));
    }
    real low = (real)shape->range.low, high = (real)shape->range.high, growth = (real)shape->value;
    FOR_CELLS (z, row, 0, line->cells) {
        real share = (1 + values[z] / real_sqrt(real_fma(values[z], values[z], 1))) / 2;
        real value = growth > 0 ? low * real_exp(growth * share) : real_fma(share, high - low, low);
        values[z] = value < low ? low : value > high ? high : value;
    }
}

INLINE int tile_at(const Shape *shape, int axis, double coordinate) {
    double share = coordinate * shape->wave[axis];
    if (shape->pixels) share = (floor(fma(share, (double)shape->pixels, EDGE_SLACK)) + 0.5) / shape->pixels;
    double tile = fma(share, (double)shape->counts[axis], EDGE_SLACK);
    return min_int(max_int((int)tile, 0), shape->counts[axis] - 1);
}

INLINE void paint_tiles(const Shape *shape, const double *table, const Line *line, Row row, real *values) {
    int last = line->dims - 1;
    int64_t first = tile_at(shape, 0, line->outer[0]);
    if (last == 2) first = first * shape->counts[1] + tile_at(shape, 1, line->outer[1]);
    const double *tiles = table + first * shape->counts[last];
    real paint = (real)shape->value;
    FOR_CELLS (z, row, 0, line->cells)
        if (tiles[tile_at(shape, last, fma((double)z, line->step, line->start))] != 0) values[z] = paint;
}

INLINE bool is_within(Range range, double coordinate, double step) {
    double point = fma(EDGE_SLACK, step, coordinate);
    return point >= range.low && point < range.high;
}

INLINE int cells_before(const Line *line, double edge) {
    return (int)fmin(fmax(ceil((edge - line->start) / line->step - EDGE_SLACK), 0.0), (double)line->cells);
}

INLINE Span clipped_cells(const Shape *shape, const Line *line) {
    Span span = {0, line->cells};
    if (!shape->is_clipped) return span;
    span.from = cells_before(line, shape->region[line->dims - 1].low);
    span.to = cells_before(line, shape->region[line->dims - 1].high);
    if (!is_within(shape->region[0], line->outer[0], line->step) ||
        (line->dims == 3 && !is_within(shape->region[1], line->outer[1], line->step)))
        span.to = span.from;
    return span;
}

// `numbers` is the recipe book's array, in which the shape's table lies.
SUBROUTINE void paint_unclipped(const Shape *shape, const double *numbers, const Line *where, Row row,
                                real *values) {
    Line line = *where;
    switch (shape->kind) {
    case SHAPE_SHELL:
    case SHAPE_FRONT:
        break; // these are added to the start, and not painted: see sources.h
    case SHAPE_LAYER:
        paint_layer(shape, &line, row, values);
        break;
    case SHAPE_ELLIPSOID:
        paint_ellipsoid(shape, &line, row, values);
        break;
    case SHAPE_FILL:
        FOR_CELLS (z, row, 0, line.cells) values[z] = (real)shape->value;
        break;
    case SHAPE_CORNERS:
        paint_corners(shape, numbers + shape->table, &line, row, values);
        break;
    case SHAPE_BUMP:
        blend_bump(shape, &line, row, values);
        break;
    case SHAPE_SERIES:
        paint_series(shape, numbers + shape->table, &line, row, values);
        break;
    case SHAPE_TILES:
        paint_tiles(shape, numbers + shape->table, &line, row, values);
        break;
    case SHAPE_STRATA:
        paint_strata(shape, numbers + shape->table, &line, row, values);
        break;
    }
}

INLINE void paint_shape(const Shape *shape, const double *numbers, Line line, Row row, real *values) {
    Span span = clipped_cells(shape, &line);
    if (span.to <= span.from) return;
    line.start = fma((double)span.from, line.step, line.start);
    line.cells = span.to - span.from;
    row.lane = (row.lane - span.from) & 31; // each cell stays with its lane
    paint_unclipped(shape, numbers, &line, row, values + span.from);
}

#endif
