#include "kernels/resample/interpolation.h"

#define ON_POINT 1e-9 // a place this many cells from a point lies on it, since configs round lengths

enum { FEWEST_MATERIAL_TAPS = 6 }; // more would amplify rounding where they all lie on one side

static End end_of_side(Side side) {
    return side == SIDE_PERIODIC ? END_WRAPS
           : side == SIDE_WALL   ? END_EVEN
           : side == SIDE_OPEN   ? END_ZERO
                                 : END_ODD;
}

Lattice lattice_of_grid(const Problem *problem, int axis) {
    return (Lattice){problem->shape[axis], .low = end_of_side(problem->sides[axis][0]),
                     .high = end_of_side(problem->sides[axis][1]),
                     .origin = problem_is_periodic(problem, axis) ? 0 : 0.5, .step = 1};
}

static double bessel_i0_of_root(double square) {
    double sum = 1, term = 1;
    for (int k = 1; term > 1e-17 * sum; k++) sum += term *= square / (4 * k * k);
    return sum;
}

double kaiser_window(double share, double beta) {
    return bessel_i0_of_root(beta * beta * fmax(1 - share * share, 0)) / bessel_i0_of_root(beta * beta);
}

// `at` is in the lattice's own indices.
static int weigh(Interpolant interpolant, double at, int first, Node *nodes) {
    if (fabs(at - round(at)) < ON_POINT) {
        nodes[0] = (Node){(int)round(at), 1};
        return 1;
    }
    double sum = 0, square = interpolant.beta * interpolant.beta;
    for (int n = 0; n < interpolant.taps; n++) {
        double distance = at - (first + n), share = 2 * distance / interpolant.taps;
        // The sinc's sine only alternates in sign, and constant factors cancel when the weights are
        // normalised.
        double weight = square > 0
                            ? (n % 2 ? -1 : 1) / distance * bessel_i0_of_root(square * (1 - share * share))
                            : lagrange_weight(at - first, n, interpolant.taps);
        nodes[n] = (Node){first + n, weight};
        sum += weight;
    }
    for (int n = 0; n < interpolant.taps; n++) nodes[n].weight /= sum;
    return interpolant.taps;
}

int interpolate(const Lattice *lattice, Interpolant interpolant, double place, Node *nodes) {
    double at = (place - lattice->origin) / lattice->step;
    return weigh(interpolant, at,
                 (int)floor(at + interpolant.taps % 2 / 2.0) + 1 - (interpolant.taps + 1) / 2, nodes);
}

int interpolate_within(const Lattice *lattice, double place, Node *nodes) {
    if (lattice->low == END_WRAPS) return interpolate(lattice, (Interpolant){MATERIAL_TAPS}, place, nodes);
    double at = fmin(fmax((place - lattice->origin) / lattice->step, -0.5), lattice->cells - 0.5);
    double before = floor(at) + 1, room = 2 * fmin(before, lattice->cells - before);
    int taps = (int)fmax(FEWEST_MATERIAL_TAPS, fmin(MATERIAL_TAPS, room));
    return weigh((Interpolant){taps}, at, (int)fmin(fmax(before - taps / 2.0, 0), lattice->cells - taps),
                 nodes);
}

enum { CUBIC_REACH = 3 };

// The filter's integral from 0 to x.
static double filter_integral(Filter filter, double x) {
    double size = fabs(x), s = fmin(size, CUBIC_REACH);
    double cubic = s < 1   ? s * (1 + s * s * (s / 3 - 7.0 / 9))
                   : s < 2 ? s * (2.5 + s * (-59.0 / 24 + s * (1 - 7.0 / 48 * s))) - 49.0 / 144
                           : s * (-1.5 + s * (7.0 / 8 + s * (s / 48 - 2.0 / 9))) + 23.0 / 16;
    return copysign(filter == FILTER_MEAN ? fmin(size, 0.5) : cubic, x);
}

int filter_most_nodes(double width) {
    return (int)(2 * CUBIC_REACH * width) + 3;
}

int filter_cells(const Lattice *lattice, Filter filter, double place, double width, Node *nodes) {
    double at = place - lattice->origin,
           reach = width * (filter == FILTER_MEAN ? 0.5 : CUBIC_REACH) - ON_POINT;
    int count = 0;
    for (int cell = (int)floor(at - reach + 0.5); cell - 0.5 < at + reach; cell++)
        nodes[count++] = (Node){cell, filter_integral(filter, (cell + 0.5 - at) / width) -
                                          filter_integral(filter, (cell - 0.5 - at) / width)};
    return count;
}
