// Points, rings and fronts, with their periodic and mirror images, and faded where a side would cut them.
#ifndef WAVEGEN_RENDER_SOURCES_H
#define WAVEGEN_RENDER_SOURCES_H

#include "kernels/render/line.h"

// ---- Fades

// From 0 at t = 0 to 1 at t = 1, with a slope in proportion to (t (1 - t))^4. That is nearly a Gaussian, so
// the step has few short waves for its length.
INLINE real smooth_step(double t) {
    real u = (real)fma(t, 2.0, -1.0);
    u = u < -1 ? -1 : u > 1 ? 1 : u;
    real s = u * u;
    real sum = real_fma(real_fma(real_fma(real_fma(35, s, -180), s, 378), s, -420), s, 315);
    return real_fma(u, sum, 128) / 256;
}

INLINE bool ends_fade(const Ends *ends) {
    return ends->fade[0] > 0 || ends->fade[1] > 0;
}

INLINE real fade_at(const Ends *ends, double x) {
    return smooth_step(fma(x, ends->fade_rate, 1 - ends->fade[0])) *
           smooth_step(fma(ends->length - x, ends->fade_rate, 1 - ends->fade[1]));
}

// The product of the fades along the outer axes.
INLINE real line_fade(const Ends ends[MAX_DIMS], const Line *line) {
    real fade = ends_fade(&ends[0]) ? fade_at(&ends[0], line->outer[0]) : 1;
    return line->dims == 3 && ends_fade(&ends[1]) ? fade * fade_at(&ends[1], line->outer[1]) : fade;
}

INLINE void fade_values(const Ends ends[MAX_DIMS], const Line *line, Row row, real *values) {
    Ends along = ends[line->dims - 1];
    real across = line_fade(ends, line);
    if (across == 1 && !ends_fade(&along)) return;
    FOR_CELLS (z, row, 0, line->cells)
        values[z] *= across * fade_at(&along, fma((double)z, line->step, line->start));
}

// ---- Images

// A source at x0 between two mirrors L apart has images at x0 + 2 m L, which face the same way as it, and
// turned ones at 2 m L - x0. A periodic axis has only the first kind, a period apart.
typedef struct {
    double offset, turned_offset; // a point's offsets from the two images that have m = 0
    double period;
    Span span, turned_span; // the m of those within reach
    int low, high;          // the signs that the two mirrors give
} Images;

typedef struct {
    double offset;
    int sign; // 0 if there is no such image, as it would lie beyond an open side
} Image;

// Those within reach of the points from x to x + extent.
INLINE Images images_along(const Ends *ends, double period, double x0, double x, double extent,
                           double reach) {
    bool has_mirror = ends->mirror[0] || ends->mirror[1];
    Images images = {nearest_image(x - x0, period), x + x0, has_mirror ? 2 * ends->length : period};
    double before = fmin(extent, 0.0), after = fmax(extent, 0.0);
    images.span = images_within(images.offset + before, images.offset + after, reach, images.period);
    if (has_mirror) images.turned_span = images_within(x + x0 + before, x + x0 + after, reach, images.period);
    images.low = has_mirror ? ends->mirror[0] : 1;
    images.high = has_mirror ? ends->mirror[1] : 1;
    return images;
}

INLINE int image_count(const Images *images) {
    return images->span.to - images->span.from + images->turned_span.to - images->turned_span.from;
}

INLINE int sign_power(int sign, int power) {
    return power == 0 ? 1 : power % 2 ? sign : sign * sign;
}

// Image m has been mirrored |m| times in the high side, and |m| times in the low one, or |m - 1| if it is
// turned.
INLINE Image image_at(const Images *images, int n) {
    bool is_turned = images->span.from + n >= images->span.to;
    int m = images->span.from + n + (is_turned ? images->turned_span.from - images->span.to : 0);
    Image image = {(is_turned ? images->turned_offset : images->offset) - m * images->period,
                   sign_power(images->low, m - is_turned) * sign_power(images->high, m)};
    return image;
}

// ---- Gaussians

INLINE real add_gaussian(real value, real amplitude, double widths) {
    real distance = (real)widths;
    return real_fma(amplitude, real_exp(-distance * distance), value);
}

INLINE double from_crest(double along, bool is_ring, double aside, double radius) {
    return is_ring ? sqrt(fma(along, along, aside)) - radius : along;
}

// Adds a Gaussian of first + z step, or with `is_ring` of the distance from the crest. `aside` is the line's
// squared distance from a shell's centre.
INLINE void add_profile(const Shape *shape, const Line *line, Row row, double first, double step,
                        bool is_ring, double aside, real amplitude, real *values) {
    double reach = shape->radius + REACH * shape->width;
    Span span = cells_within(first, step, sqrt(reach * reach - aside), line->cells);
    Ends ends = shape->ends[line->dims - 1];
    double inverse = 1 / shape->width, radius = shape->radius, start = line->start, spacing = line->step;
    // Two loops, since one with a choice in it would not become vector code.
    if (ends_fade(&ends))
        FOR_CELLS (z, row, span.from, span.to)
            values[z] =
                add_gaussian(values[z], amplitude * fade_at(&ends, fma((double)z, spacing, start)),
                             inverse * from_crest(fma((double)z, step, first), is_ring, aside, radius));
    else
        FOR_CELLS (z, row, span.from, span.to)
            values[z] =
                add_gaussian(values[z], amplitude,
                             inverse * from_crest(fma((double)z, step, first), is_ring, aside, radius));
}

// `aside` is the squared distance of the line from the shell's centre.
INLINE void add_shell_images(const Shape *shape, const Line *line, Row row, double aside, real amplitude,
                             real *values) {
    double reach = shape->radius + REACH * shape->width, step = line->step;
    if (aside > reach * reach || amplitude == 0) return;
    reach = sqrt(reach * reach - aside);
    int last = line->dims - 1;
    Images images = images_along(&shape->ends[last], line->row_period, shape->position[last], line->start,
                                 (line->cells - 1) * step, reach);
    if (shape->radius == 0) amplitude = add_gaussian(0, amplitude, sqrt(aside) * (1 / shape->width));
    for (int n = 0; n < image_count(&images); n++) {
        Image image = image_at(&images, n);
        if (!image.sign) continue;
        real height = (real)image.sign * amplitude;
        if (shape->radius == 0)
            add_profile(shape, line, row, image.offset, step, false, aside, height, values);
        else
            add_profile(shape, line, row, image.offset, step, true, aside, height, values);
    }
}

INLINE void add_shell(const Shape *shape, const Line *line, Row row, real *values) {
    double reach = shape->radius + REACH * shape->width;
    Images x_images =
        images_along(&shape->ends[0], line->period[0], shape->position[0], line->outer[0], 0, reach);
    if (!image_count(&x_images)) return;
    Images y_images = {0, 0, 0, {0, 1}, {0, 0}, 1, 1};
    if (line->dims == 3)
        y_images =
            images_along(&shape->ends[1], line->period[1], shape->position[1], line->outer[1], 0, reach);
    real amplitude = (real)shape->value * line_fade(shape->ends, line);
    for (int i = 0; i < image_count(&x_images); i++)
        for (int j = 0; j < image_count(&y_images); j++) {
            Image x = image_at(&x_images, i), y = image_at(&y_images, j);
            add_shell_images(shape, line, row, fma(x.offset, x.offset, y.offset * y.offset),
                             (real)(x.sign * y.sign) * amplitude, values);
        }
}

// A front has mirrors on one axis at most, which is then that of its normal.
INLINE void add_front(const Shape *shape, const Line *line, Row row, real amplitude, real *values) {
    int last = line->dims - 1, axis = 0;
    while (axis <= last && !shape->ends[axis].mirror[0] && !shape->ends[axis].mirror[1]) axis++;
    double reach = REACH * shape->width, step = shape->normal[last] * line->step;
    double x0 = 0, x = line_projection(line, shape->normal, shape->position);
    if (axis <= last) {
        x0 = shape->position[axis];
        x = axis == last ? line->start : axis == 0 ? line->outer[0] : line->outer[1];
        step = axis == last ? line->step : 0;
    }
    Images images = images_along(&shape->ends[min_int(axis, last)], shape->period, x0, x,
                                 (line->cells - 1) * step, reach);
    amplitude *= line_fade(shape->ends, line);
    for (int n = 0; n < image_count(&images); n++) {
        Image image = image_at(&images, n);
        if (!image.sign) continue;
        add_profile(shape, line, row, image.offset, step, false, 0, (real)image.sign * amplitude, values);
    }
}

#endif
