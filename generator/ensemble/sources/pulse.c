#include "generator/ensemble/sources/pulse.h"

#define USUAL_WIDTH 0.02
#define FEWEST_CELLS 3 // a default width spans at least this many cells
// In a narrower width, the spectrum exp(-(k width / 2)^2) is over 1e-3 at the grid's shortest wave.
#define ALIASED_CELLS 1.67
// The least width, in cells. A narrower source is under 1e-10 of its peak half a cell away.
#define LEAST_CELLS 0.1
// A Gaussian's shortest wave that counts, in widths. Its spectrum is 3% there, as a wavelet's is at its
// highest frequency.
#define SHORTEST_WAVE 1.7

Range likely_range(const Distribution *distribution, double deviations) {
    Range range = {distribution->low, distribution->high};
    if (distribution->kind != DISTRIBUTION_NORMAL) return range;
    return (Range){fmax(distribution->mean - deviations * distribution->deviation, range.low),
                   fmin(distribution->mean + deviations * distribution->deviation, range.high)};
}

double pulse_usual_width(const Reader *reader) {
    double least = FEWEST_CELLS * problem_widest_cell(reader->problem),
           longest = problem_longest_side(reader->problem);
    bool suits =
        USUAL_WIDTH >= least * (1 - LENGTH_SLACK) && USUAL_WIDTH <= longest / 10 * (1 + LENGTH_SLACK);
    return suits ? USUAL_WIDTH : fmax(USUAL_WIDTH * longest, least);
}

static void check_width(Reader *reader, cJSON *node) {
    const Distribution *width = &((const Pulse *)reader->object)->width;
    double narrowest = likely_range(width, 4).low, spacing = problem_widest_cell(reader->problem);
    double longest = problem_longest_side(reader->problem);
    Range typical = likely_range(width, 0);
    if (width->kind == DISTRIBUTION_NORMAL) typical.low += width->deviation;
    if (typical.low < LEAST_CELLS * spacing || typical.high > longest * (1 + LENGTH_SLACK))
        reader_fail(reader, node,
                    "a source can be %s; a width is a length in the units of grid.spacing, in which a cell "
                    "is %g and the longest side %g",
                    typical.high > longest ? "wider than the domain, and so nearly constant"
                                           : "so narrow that it misses the grid's points",
                    spacing, longest);
    if (narrowest < ALIASED_CELLS * spacing)
        reader_warn(
            reader, node,
            "a source can be only %.2g cells wide, so the stored start is aliased: it is solved as the "
            "smooth field through its values, which is not that source; use a width of %.3g or more, "
            "or a finer grid",
            narrowest / spacing, 2 * spacing);
    check_start_band(reader, node, SHORTEST_WAVE * narrowest);
}

const Key width_keys[] = {
    {KEY(Pulse, width), NULL,
     "The distance at which it has fallen to 1/e. By default 0.02, or else a width that suits the grid.",
     1e-9, 10, KEY_LENGTH, .usual = pulse_usual_width, .check = check_width},
    {0},
};

static void check_margin(Reader *reader, cJSON *node) {
    for (int a = 0; a < reader->problem->dims; a++)
        if (!problem_is_periodic(reader->problem, a) &&
            2 * node->valuedouble > problem_length(reader->problem, a))
            reader_fail(reader, node,
                        "it leaves no room between two sides; use at most half of their distance, which is "
                        "the cells times grid.spacing");
}

const Key margin_keys[] = {
    {KEY(Pulse, margin), "0",
     "Its default position keeps this distance from every side that is not periodic.", 0, 1, KEY_LENGTH,
     .check = check_margin},
    {0},
};

void pulse_default_position(const Problem *problem, const Pulse *pulse, bool fades_at_all_sides,
                            Text *fallback) {
    double reach = likely_range(&pulse->radius, 3).high + CLEAR_WIDTHS * likely_range(&pulse->width, 3).high;
    for (int a = 0; a < problem->dims; a++) {
        double length = problem_length(problem, a), gaps[2] = {0, 0};
        bool fades[2];
        for (int end = 0; end < 2; end++) {
            fades[end] = fades_at_all_sides || problem->sides[a][end] == SIDE_OPEN;
            if (!problem_is_periodic(problem, a)) gaps[end] = fmax(pulse->margin, fades[end] * reach);
        }
        // If the axis is too short to clear the fading sides, the source keeps up to a third of it away from
        // them.
        if (gaps[0] + gaps[1] > length * (1 + LENGTH_SLACK))
            for (int end = 0; end < 2; end++)
                gaps[end] = fmax(pulse->margin, fades[end] * fmin(reach, length / 3));
        text_add(fallback, a ? ", {\"uniform\": " : "[{\"uniform\": ");
        text_add_numbers(fallback, (const double[]){gaps[0], fmax(length - gaps[1], gaps[0])}, 2);
        text_add(fallback, "}");
    }
    text_add(fallback, "]");
}

// Refuses a position that can lie within the margin, and truncates a normal distribution to stay out of it.
void pulse_check_position(Reader *reader, cJSON *node) {
    const Problem *problem = reader->problem;
    Pulse *pulse = reader->object;
    for (int a = 0; a < problem->dims; a++) {
        if (problem_is_periodic(problem, a)) continue;
        Distribution *along = &pulse->position[a];
        Range range = likely_range(along, 0);
        double length = problem_length(problem, a);
        if (fmin(range.low, length - range.high) < pulse->margin - LENGTH_SLACK * length)
            reader_fail(reader, node,
                        "it can lie within the margin, at %c = %g; move it, or remove \"margin\"", "xyz"[a],
                        range.low < pulse->margin ? range.low : range.high);
        if (along->kind != DISTRIBUTION_NORMAL) continue;
        along->low = pulse->margin;
        along->high = length - pulse->margin;
    }
}

Shape *pulse_draw(const Draw *draw, const Pulse *pulse, ShapeKind kind) {
    Shape *shape = draw_shape(draw, kind);
    draw_position(draw, pulse->position, shape->position);
    shape->width = draw_value(draw, "width", &pulse->width);
    if (draw_is_hardest(draw)) // a narrower one than half a cell would mostly miss the grid's points
        shape->width = fmin(shape->width,
                            fmax(likely_range(&pulse->width, 5).low, problem_widest_cell(draw->problem) / 2));
    shape->value = draw_value(draw, "amplitude", &pulse->amplitude);
    return shape;
}
