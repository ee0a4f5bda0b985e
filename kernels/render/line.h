// A row as a line in space. Positions are in float64, so narrow sources lose nothing.
#ifndef WAVEGEN_LINE_H
#define WAVEGEN_LINE_H

#include "kernels/core/row.h"

#define REACH 6.0 // widths; a Gaussian is below 3e-16 from there on

// Marks a part of an operation that is not inlined on a CPU, so that it is compiled only once.
#define SUBROUTINE OPERATION

// A row's points: cell z lies at (outer[0], outer[1], start + z step). In 2D outer[1] is unused.
typedef struct {
    int dims, cells;
    double outer[MAX_DIMS - 1], start, step;
    double period[MAX_DIMS - 1], row_period; // 0 on a bounded axis
    double widest;                           // of a cell's sides
} Line;

INLINE double axis_period(const Grid *grid, int axis) {
    return grid->axes[axis].low == SIDE_PERIODIC ? grid->axes[axis].size * grid->spacing[axis] : 0;
}

INLINE double axis_point(const Grid *grid, int axis, int i) {
    return (i + (grid->axes[axis].low == SIDE_PERIODIC ? 0 : 0.5) + grid->shift[axis]) * grid->spacing[axis];
}

// A row of values from a file or a caller. `array` is 0 for the map, or 1 + a for the velocity along axis a.
INLINE const double *given_row(const Batch *batch, Row row, const Map *map, int array) {
    const Grid *grid = &batch->grid;
    int64_t line = (int64_t)array * grid->axes[0].size + row.at[0];
    if (grid->dims == 3) line = line * grid->axes[1].size + row.at[1];
    return batch->numbers + map->cells + line * last_axis(batch)->size;
}

INLINE Line row_line(const Grid *grid, Row row) {
    int last = grid->dims - 1;
    Line line = {grid->dims,
                 grid->axes[last].size,
                 {axis_point(grid, 0, row.at[0]), axis_point(grid, 1, row.at[1])},
                 axis_point(grid, last, 0),
                 grid->spacing[last],
                 {axis_period(grid, 0), last == 2 ? axis_period(grid, 1) : 0},
                 axis_period(grid, last),
                 fmax(fmax(grid->spacing[0], grid->spacing[1]), grid->spacing[last])};
    return line;
}

// direction . (the line's first point - origin)
INLINE double line_projection(const Line *line, const double *direction, const double *origin) {
    double sum = direction[0] * (line->outer[0] - origin[0]);
    if (line->dims == 3) sum = fma(direction[1], line->outer[1] - origin[1], sum);
    return fma(direction[line->dims - 1], line->start - origin[line->dims - 1], sum);
}

INLINE double nearest_image(double offset, double period) {
    return period > 0 ? fma(-rint(offset / period), period, offset) : offset;
}

typedef struct {
    int from, to;
} Span;

// The integers m for which the interval [low, high] - m period comes within `reach` of 0.
INLINE Span images_within(double low, double high, double reach, double period) {
    Span span = {0, low <= reach && high >= -reach};
    if (period > 0) {
        span.from = (int)ceil((low - reach) / period);
        span.to = (int)floor((high + reach) / period) + 1;
    }
    return span;
}

// The cells at which |first + z step| is within reach.
INLINE Span cells_within(double first, double step, double reach, int cells) {
    Span span = {0, cells};
    if (step == 0) return span;
    double centre = -first / step, half = reach / fabs(step);
    span.from = (int)fmin(fmax(ceil(centre - half), 0.0), (double)cells);
    span.to = (int)fmin(fmax(floor(centre + half) + 1, 0.0), (double)cells);
    return span;
}

#endif
