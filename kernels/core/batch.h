// The samples that are solved together, and how their arrays lie in memory. They are rendered and stored on
// the configured grid; the solver steps on a grid of its own (steps/mesh.h). A Batch is plain data, so that a
// GPU can take it by value.
#ifndef WAVEGEN_BATCH_H
#define WAVEGEN_BATCH_H

#include "kernels/core/recipe.h"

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

// Hands out pieces of one allocation. Laying out with a NULL `memory` first measures what is needed.
typedef struct {
    char *memory;
    size_t used;
    size_t value_size;
    int samples;
} Arena;

void *arena_take(Arena *arena, size_t bytes);
// Rows of `pitch` values on outer axes of these sizes, for each sample.
View arena_view(Arena *arena, int dims, const int outer[MAX_DIMS - 1], int pitch);
// Shaped like the grid's fields; or, unless it varies, one such row for each sample.
View arena_field(Arena *arena, const Grid *grid, bool varies);

View view_shifted(View view, int64_t values, NumberType precision);

// The rows of an array with these sizes.
Rows box_rows(int samples, int dims, const int sizes[MAX_DIMS]);
// The configured grid's cells, or the stored ones.
typedef enum { OVER_ONE_ROW, OVER_DOMAIN, OVER_STORED } Over;
Rows batch_rows(const Batch *batch, Over over);

#endif
