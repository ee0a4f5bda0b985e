// The samples that are solved together, on the configured grid. It is plain data, so that a GPU can take it
// by value.
#ifndef WAVEGEN_BATCH_H
#define WAVEGEN_BATCH_H

#include "kernels/core/grid.h"
#include "kernels/core/recipe.h"

// An array for each sample, in the solver's precision and contiguous along the last axis. Strides count
// values; those of the outer axes are 0 where one row serves for all. stride[1] is unused in 2D.
typedef struct {
    void *first;
    int64_t sample_stride, stride[MAX_DIMS - 1];
} View;

typedef struct {
    Grid grid;
    int samples;
    View maps[MAX_MAPS];   // the initial field, and the materials
    View motion[MAX_DIMS]; // the initial velocity, if a start can move; or a main field that is a vector

    const Recipe *recipes;
    const Shape *shapes;
    const double *numbers;
} Batch;

// An operation runs once for each sample and each position on the outer axes. size[1] is 1 in 2D.
typedef struct {
    int samples, size[MAX_DIMS - 1];
} Rows;

#endif
