// The configured grid, on which samples are rendered and stored. The solver steps on a grid of its own: see
// steps/mesh.h.
#ifndef WAVEGEN_GRID_H
#define WAVEGEN_GRID_H

#include "kernels/core/problem.h"

enum { ROW_ALIGNMENT = 16 };

typedef struct {
    int size;   // cells of the domain
    int stored; // cells of the output
    Side low, high;
} Axis;

typedef struct {
    int dims;
    NumberType precision;
    Axis axes[MAX_DIMS];
    int pitch; // values from one row to the next
    double spacing[MAX_DIMS];
    double shift[MAX_DIMS]; // in cells; moves the points at which shapes and given cells are rendered
} Grid;

// A row of so many cells is padded to this length.
static inline int row_pitch(int cells) {
    return (cells + ROW_ALIGNMENT - 1) / ROW_ALIGNMENT * ROW_ALIGNMENT;
}

// An odd number of cache lines from row to row, so that a column does not crowd into a few cache sets.
static inline int odd_pitch(int cells) {
    return row_pitch(cells) | ROW_ALIGNMENT;
}

Grid grid_from_problem(const Problem *problem);

#endif
