// The simpler shapes, each drawn onto one row.
#ifndef WAVEGEN_SHAPES_H
#define WAVEGEN_SHAPES_H

#include "kernels/render/sources.h"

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

// Its radius is the longest semi-axis, at most half of any period.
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

#endif
