// What points, rings and fronts share: their keys' defaults and warnings, and their draws.
#include "generator/ensemble/part.h"
#include "kernels/core/elementary.h"

#include <math.h>

#define SLACK 1e-9     // for lengths that were rounded on their way through text
#define CUT_WIDTHS 2   // a side this near cuts off half a percent of a source's norm
#define CLEAR_WIDTHS 3 // and one this far, 3e-5

// A normal distribution's own bounds are only those of its key.
static double likely_low(const Distribution *distribution, double deviations) {
    return distribution->kind == DISTRIBUTION_NORMAL
               ? fmax(distribution->mean - deviations * distribution->deviation, distribution->low)
               : distribution->low;
}

static double likely_high(const Distribution *distribution, double deviations) {
    return distribution->kind == DISTRIBUTION_NORMAL
               ? fmin(distribution->mean + deviations * distribution->deviation, distribution->high)
               : distribution->high;
}

// The least distance of a source from the low or the high side of an axis.
static double clearance(const Problem *problem, const Pulse *pulse, int axis, int end) {
    const Distribution *position = &pulse->position[axis];
    return end ? problem_length(problem, axis) - likely_high(position, 3) : likely_low(position, 3);
}

static bool has_room_for(const Problem *problem, double margin) {
    for (int a = 0; a < problem->dims; a++)
        if (!problem_is_periodic(problem, a) && 2 * margin > problem_length(problem, a)) return false;
    return true;
}

bool pulse_check_margin(Reader *reader, cJSON *node, void *object) {
    double margin = ((const Pulse *)object)->margin;
    if (margin == 0) json_mark(node, MARK_COSMETIC);
    return has_room_for(&reader->ensemble->problem, margin) ||
           reader_fail(
               reader, node,
               "it leaves no room between two sides; use at most half of their distance, which is the "
               "cells times grid.spacing");
}

void pulse_derive_position(const Reader *reader, const void *object, Text *fallback) {
    const Problem *problem = &reader->ensemble->problem;
    for (int a = 0; a < problem->dims; a++) {
        double margin = problem_is_periodic(problem, a) ? 0 : ((const Pulse *)object)->margin;
        text_add(fallback, a ? ", {\"uniform\": " : "[{\"uniform\": ");
        text_add_numbers(fallback, (const double[]){margin, problem_length(problem, a) - margin}, 2);
        text_add(fallback, "}");
    }
    text_add(fallback, "]");
}

static bool ignores_margin(const Problem *problem, const Pulse *pulse) {
    for (int a = 0; pulse->margin > 0 && a < problem->dims; a++)
        if (!problem_is_periodic(problem, a) &&
            fmin(clearance(problem, pulse, a, 0), clearance(problem, pulse, a, 1)) <
                pulse->margin - SLACK * problem_length(problem, a))
            return true;
    return false;
}

// This and the warning of wide sources catch lengths that were given in cells.
bool pulse_check_position(Reader *reader, cJSON *node, void *object) {
    const Problem *problem = &reader->ensemble->problem;
    const Pulse *pulse = object;
    if (ignores_margin(problem, pulse))
        reader_warn(
            reader, node,
            "it can lie within the margin, which moves only the default position; remove one of the two");
    for (int a = 0; a < problem->dims; a++) {
        double low = likely_low(&pulse->position[a], 0), high = likely_high(&pulse->position[a], 0);
        double length = problem_length(problem, a);
        double slack = length * (problem_is_periodic(problem, a) ? 1 : SLACK);
        if (low >= -slack && high <= length + slack) continue;
        reader_warn(reader, node,
                    "a source can lie outside the domain, at %c = %g; that axis runs from 0 to %g, which is "
                    "its cells times grid.spacing",
                    "xyz"[a], low < -slack ? low : high, length);
        break;
    }
    return true;
}

bool pulse_check_width(Reader *reader, cJSON *node, void *object) {
    const Distribution *width = &((const Pulse *)object)->width;
    double narrowest = likely_low(width, 4), spacing = problem_refined(reader->problem).spacing;
    double longest = problem_longest_side(&reader->ensemble->problem);
    bool is_default = json_marked(node, MARK_SUPPLIED);
    if (narrowest < 3 * spacing * (1 - SLACK))
        reader_warn(
            reader, node,
            "a source can be narrower than 3 cells (%.2g), which the grid resolves poorly; %s %.3g or "
            "more, or use a finer grid",
            narrowest / spacing, is_default ? "set \"width\" to" : "use a width of", 3 * spacing);
    if (!is_default && likely_high(width, 0) > longest * (1 + SLACK))
        reader_warn(reader, node,
                    "a source can be wider than the domain, and so nearly constant; the longest side is %g, "
                    "which is its cells times grid.spacing",
                    longest);
    if (is_default && width->high > longest / 4)
        reader_warn(reader, node,
                    "the default suits a domain of size 1, but the longest side is %g; set \"width\", to "
                    "%.3g or more",
                    longest, 3 * spacing);
    return true;
}

// A wall through a source's centre mirrors it into a whole one.
static bool is_centred_on_wall(const Problem *problem, const Pulse *pulse, int axis, int end) {
    return problem->sides[axis][end] == SIDE_WALL &&
           pulse->position[axis].low == pulse->position[axis].high &&
           fabs(clearance(problem, pulse, axis, end)) <= SLACK * problem_length(problem, axis);
}

// Diffusion smooths a cut away; a wave carries it along, as ripples that the grid cannot resolve.
void pulse_warn_if_cut(Reader *reader, const cJSON *node, const Pulse *pulse, const Distribution *radius,
                       unsigned axes) {
    const Problem *problem = &reader->ensemble->problem;
    double width = likely_high(&pulse->width, 3), crest = radius ? likely_high(radius, 3) : 0;
    double reach = (crest + CUT_WIDTHS * width) * (1 - SLACK), margin = crest + CLEAR_WIDTHS * width;
    bool is_placed = !json_marked(cJSON_GetObjectItem(node, "position"), MARK_DEFAULT);
    for (int a = 0; reader->ensemble->equation_type->motion == MOTION_WAVE && a < problem->dims; a++)
        for (int end = 0; end < 2 && axes >> a & 1 && !problem_is_periodic(problem, a); end++) {
            if (clearance(problem, pulse, a, end) >= reach || is_centred_on_wall(problem, pulse, a, end))
                continue;
            reader_warn(
                reader, node,
                "the %s side at %c = %g can cut a source, and the grid resolves that edge poorly; %sset "
                "\"margin\" to %.3g%s",
                side_names[problem->sides[a][end]], "xyz"[a], end * problem_length(problem, a),
                is_placed ? "move it inward, or leave out \"position\" and " : "", margin,
                has_room_for(problem, margin) ? "" : ", which needs a larger domain or a smaller source");
            return;
        }
}

double pulse_volume(const Pulse *pulse, const Distribution *radius, int dims) {
    double across = sqrt(TWO_PI) * likely_high(&pulse->width, 4), crest = radius ? likely_high(radius, 4) : 0;
    return dims == 2 ? across * (across + TWO_PI * crest)
                     : across * (across * across + 2 * TWO_PI * crest * (crest + across));
}

Shape *pulse_draw(Draw *draw, const Pulse *pulse, ShapeKind kind) {
    Shape *shape = draw_shape(draw, kind);
    if (!shape || !draw_position(draw, pulse->position, shape->position)) return NULL;
    shape->width = draw_value(draw, "width", &pulse->width);
    shape->value = draw_value(draw, "amplitude", &pulse->amplitude);
    return shape;
}
