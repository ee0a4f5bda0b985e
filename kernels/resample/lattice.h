// Evenly spaced points along one axis, and how an array on them goes on beyond its ends.
#ifndef WAVEGEN_LATTICE_H
#define WAVEGEN_LATTICE_H

#include "kernels/core/elementary.h"
#include "kernels/core/problem.h"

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

// So many values, with nothing beyond them.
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

// For a field's gradient along the axis, or a velocity: it mirrors the other way.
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

#endif
