// Linear maps that act on each axis by itself: resampling, differences and transforms.
#ifndef WAVEGEN_MATRIX_H
#define WAVEGEN_MATRIX_H

#include "kernels/core/buffer.h"
#include "kernels/resample/interpolation.h"
#include "kernels/resample/operations.def"

// How to work out a matrix's rows.
typedef struct {
    Lattice source; // folds the nodes that lie beyond it
    int outputs;
    int most_nodes; // of one output
    int (*nodes)(const void *context, int output, Node *nodes);
    const void *context;
    bool may_shift; // if the matrix only shifts its input, it needs no blocks
} MatrixRule;

// A failure stays in the tables' queue.
Matrix matrix_make(Tables *tables, bool is_last_axis, const MatrixRule *rule);

static inline Matrix matrix_identity(int points) {
    return (Matrix){points, points};
}

// A matrix for each axis.
typedef struct {
    int dims;
    Matrix axes[MAX_DIMS];
} Transform;

// Downloads the matrix from the device and transposes it. A failure stays in the tables' queue.
Matrix matrix_transposed(Tables *tables, bool is_last_axis, const Matrix *matrix);

// Arrays for what lies between one axis's product and the next.
typedef struct {
    View arrays[MAX_DIMS - 1];
} Scratch;

// Takes enough for transforms that have at most `sizes` inputs or outputs along each axis.
Scratch scratch_take(Arena *arena, int dims, const int sizes[MAX_DIMS]);

// Returns the result: in `target`, or within `source` if no matrix has blocks. The two must differ.
View transform_view(Simulation *simulation, const Transform *transform, const Scratch *scratch, View source,
                    View target);
// The same, but always into `target`.
void transform_into(Simulation *simulation, const Transform *transform, const Scratch *scratch, View source,
                    View target);

#endif
