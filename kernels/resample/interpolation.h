// The value at any place as a weighted sum of a lattice's values. Places count cells of the configured grid.
//
// Each function appends its nodes and returns how many there are. Their indices may lie beyond the array: see
// lattice_fold. Nothing here uses libm's own approximations, so every machine gets the same weights.
#ifndef WAVEGEN_INTERPOLATION_H
#define WAVEGEN_INTERPOLATION_H

#include "kernels/resample/lattice.h"

// With a `beta`, a sinc under Kaiser's window: its error is about exp(-beta), for waves of up to
// pi - 2 beta / taps radians a cell. With 0, Lagrange's polynomial.
typedef struct {
    int taps; // even, or 1 for the nearest value
    double beta;
} Interpolant;

// The main field's points on an axis of the configured grid.
Lattice lattice_of_grid(const Problem *problem, int axis);

// `share` is the distance from the middle, as a share of the window's half-width.
double kaiser_window(double share, double beta);
// The weight of one of the nodes at 0, 1, ... in the value of their polynomial at `place`.
INLINE double lagrange_weight(double place, int node, int nodes) {
    double weight = 1;
    for (int other = 0; other < nodes; other++)
        if (other != node) weight *= (place - other) / (node - other);
    return weight;
}

int interpolate(const Lattice *lattice, Interpolant interpolant, double place, Node *nodes);
// Interpolates a smooth material, which is not known beyond the sides. A place beyond one gets the value on
// it.
enum { MATERIAL_TAPS = 12 };
int interpolate_within(const Lattice *lattice, double place, Node *nodes);

// Filters an array that is constant over each cell. The result is its mean over `width`, or its convolution
// with Keys' cubic of fourth order and that scale. Its second moment is zero, so long waves see an interface
// unblurred.
typedef enum { FILTER_MEAN, FILTER_CUBIC } Filter;
int filter_cells(const Lattice *lattice, Filter filter, double place, double width, Node *nodes);
int filter_most_nodes(double width);

#endif
