// How generated sources meet the sides that are not periodic: by a mirror image, or else by fading to zero.
// A start then stays smooth when it is continued beyond them, as the solver continues it.
#include "generator/ensemble/sources/pulse.h"

// The length of a fade, in widths; a longer one removes more of the source for little gain.
#define FADE_WIDTHS 4
#define SQUARE 1e-9 // a unit normal's component counts as zero below this

// The sign of a source's image in a side, or 0 for none. No one sign suits all components of a vector, which
// therefore fades instead.
static int mirror_sign(const Problem *problem, Side side) {
    if (problem_is_vector(problem)) return 0;
    return side == SIDE_WALL ? 1 : side == SIDE_FREE || side == SIDE_FIXED ? -1 : 0;
}

// Ends with no mirror and no fade yet. A fade is never longer than half of the axis.
static Ends bare_ends(const Problem *problem, int axis, double fade_length) {
    double length = problem_length(problem, axis);
    return (Ends){.length = length, .fade_rate = 1 / fmin(fade_length, length / 2)};
}

// The less of a source reaches a side, the less of the fade it needs. What is left on the side is at most
// about a thousandth of its amplitude.
static double fade_share(double clearance, double width) {
    double clear = fmax(clearance, 0) / (CLEAR_WIDTHS * width);
    return clear < 1 - 1e-9 ? sqrt(1 - clear * clear) : 0;
}

void shell_meet_sides(const Problem *problem, Shape *shell) {
    for (int a = 0; a < problem->dims; a++) {
        Ends *ends = &shell->ends[a];
        *ends = bare_ends(problem, a, FADE_WIDTHS * shell->width);
        for (int end = 0; end < 2; end++) {
            double distance = end ? ends->length - shell->position[a] : shell->position[a];
            ends->mirror[end] = mirror_sign(problem, problem->sides[a][end]);
            if (!ends->mirror[end] && !problem_is_periodic(problem, a))
                ends->fade[end] = fade_share(distance - shell->radius, shell->width);
        }
    }
}

static double front_clearance(const Problem *problem, const Shape *front, int axis, int end) {
    if (front->period > 0) return 0; // one of its images crosses every side
    Range heights = {0, 0};          // the signed distances of the side's points from the crest
    for (int a = 0; a < problem->dims; a++) {
        double length = problem_length(problem, a);
        double first = front->normal[a] * ((a == axis ? end * length : 0) - front->position[a]);
        double last = front->normal[a] * ((a == axis ? end * length : length) - front->position[a]);
        heights.low += fmin(first, last);
        heights.high += fmax(first, last);
    }
    return fmax(heights.low, -heights.high);
}

void front_meet_sides(const Problem *problem, Shape *front) {
    int axes_across = 0;
    for (int a = 0; a < problem->dims; a++) axes_across += fabs(front->normal[a]) > SQUARE;
    for (int a = 0; a < problem->dims; a++) {
        Ends *ends = &front->ends[a];
        *ends = bare_ends(problem, a, FADE_WIDTHS * front->width);
        bool is_square = fabs(front->normal[a]) <= SQUARE, is_parallel = !is_square && axes_across == 1;
        for (int end = 0; end < 2; end++) {
            Side side = problem->sides[a][end];
            if (side == SIDE_PERIODIC || (mirror_sign(problem, side) > 0 && is_square)) continue;
            if (is_parallel && mirror_sign(problem, side))
                ends->mirror[end] = mirror_sign(problem, side);
            else
                ends->fade[end] = fade_share(front_clearance(problem, front, a, end), front->width);
        }
    }
}

// A series fades over a quarter of the axis, limited to between two and four of its shortest waves. A
// sample's series are summed before they fade, so the longest of their fades serves for all.
void series_meet_sides(const Problem *problem, double wavelength, Map *initial) {
    for (int a = 0; a < problem->dims; a++) {
        double fade_length = fmin(fmax(problem_length(problem, a) / 4, 2 * wavelength), 4 * wavelength);
        Ends ends = bare_ends(problem, a, fade_length), *kept = &initial->series_ends[a];
        ends.fade[0] = ends.fade[1] = !problem_is_periodic(problem, a);
        if (kept->fade_rate == 0 || ends.fade_rate < kept->fade_rate) *kept = ends;
    }
}
