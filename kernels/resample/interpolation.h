// Lattices, which are evenly spaced points along one axis; and the value at any place as a weighted sum of a
// lattice's values. Places count cells of the configured grid.
//
// Each function for such a sum lists its nodes and returns how many there are. Their indices may lie beyond
// the array: see lattice_fold. Nothing here uses libm's own approximations, so every machine gets the same
// weights.
#ifndef WAVEGEN_INTERPOLATION_H
#define WAVEGEN_INTERPOLATION_H

#include "kernels/core/elementary.h"
#include "kernels/core/problem.h"

// How an array goes on beyond an end.
typedef enum {
    END_WRAPS, // at both ends
    END_EVEN,  // mirrored
    END_ODD,   // mirrored, with the other sign
    END_ZERO,
    END_HELD, // the last value goes on
} End;

typedef struct {
    int cells;
    // Its points are the cells' faces, and not their centres. Face i lies before cell i, and unless the
    // lattice wraps there is one more after the last cell.
    bool on_faces;
    End low, high;
    // Point i lies at origin + i step, in cells of the configured grid. The step may be negative.
    double origin, step;
} Lattice;

// One term of a weighted sum.
typedef struct {
    int index;
    double weight;
} Node;

// A lattice of `count` values, with zeros beyond them.
INLINE Lattice lattice_of_list(int count) {
    Lattice lattice = {count, false, END_ZERO, END_ZERO};
    return lattice;
}

INLINE int lattice_points(const Lattice *lattice) {
    return lattice->cells + (lattice->on_faces && lattice->low != END_WRAPS);
}

// The point of the array that stands for point i, which may lie beyond it. Its weight is 1, -1 or 0.
INLINE Node lattice_fold(const Lattice *lattice, int i) {
    Node node = {i, 1};
    int last = lattice_points(lattice) - 1, gap = !lattice->on_faces;
    while (node.index < 0 || node.index > last) {
        bool is_low = node.index < 0;
        End end = is_low ? lattice->low : lattice->high;
        if (end == END_WRAPS)
            node.index += is_low ? lattice->cells : -lattice->cells;
        else if (end == END_EVEN || end == END_ODD)
            node.index = (is_low ? -gap : 2 * last + gap) - node.index;
        else
            node.index = is_low ? 0 : last;
        node.weight = end == END_ZERO ? 0 : end == END_ODD ? -node.weight : node.weight;
    }
    return node;
}

INLINE End end_of_gradient(End end) {
    return end == END_EVEN ? END_ODD : end == END_ODD ? END_EVEN : end;
}

// The lattice of a field's gradient along the axis, or of a velocity. Even and odd ends change places.
INLINE Lattice lattice_of_gradient(Lattice lattice, bool on_faces) {
    lattice.low = end_of_gradient(lattice.low);
    lattice.high = end_of_gradient(lattice.high);
    lattice.on_faces = on_faces;
    if (on_faces) lattice.origin -= lattice.step / 2;
    return lattice;
}

INLINE End end_of_material(End end) {
    return end == END_ODD ? END_EVEN : end == END_ZERO ? END_HELD : end;
}

// For a material: it mirrors evenly in every closed side, and goes on beyond an open one.
INLINE Lattice lattice_of_material(Lattice lattice) {
    lattice.low = end_of_material(lattice.low);
    lattice.high = end_of_material(lattice.high);
    return lattice;
}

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
// with Keys' cubic of fourth order and that scale. The cubic's second moment is zero, so long waves see an
// interface unblurred.
typedef enum { FILTER_MEAN, FILTER_CUBIC } Filter;
int filter_cells(const Lattice *lattice, Filter filter, double place, double width, Node *nodes);
int filter_most_nodes(double width);

#endif
