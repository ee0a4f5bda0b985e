// One sample as the wavefront stepper keeps it.
//
// The last axis is cut into columns that are one vector wide. A column lies in memory row after row, and a
// row holds a record: a vector of p, and one of each u. So a sweep down a column finds all that it needs at
// constant offsets. A 2D grid is one plane.
//
// A step at place i of an axis kicks face i + radius, and then drifts cell i. The kick needs the cells from
// i to i + reach, and the drift needs the faces that were kicked from place i - reach on. At radius 2:
//
//     cells              i    i+1   i+2   i+3          reach = 2 radius - 1 = 3
//     faces     |     |     |     |
//     place    i-3   i-2   i-1    i
//
// So p has `reach` ghost cells beyond each end, which hold what core/neighbours.h would look up. The faces
// beyond an end are kicked from those like any other, and by symmetry get the bits of their images.
#ifndef WAVEGEN_PADDED_H
#define WAVEGEN_PADDED_H

#include "kernels/core/operation.h"
#include "kernels/equations/acoustic/cpml_profile.h"

enum { PLANES, ROWS, COLUMNS }; // the axes

typedef struct {
    int cells;
    int places, margin; // those of the cells, and those before them; on the last axis they count columns
    bool wraps;
    float signs[2]; // of p's mirror images at the low and the high end
    // Places below low_end and from high_start on are in a strip of the absorbing layer. The strips are
    // widened to whole places, with tables that change nothing in the added cells.
    int low_end, high_start;
    float *tables; // for each place of a strip: each LayerTable of its face, and then of its cell
} PaddedAxis;

typedef struct {
    float *first;
    int64_t stride[MAX_DIMS];
} Array;

typedef struct TileKernels TileKernels; // tiles.h

typedef struct {
    const TileKernels *kernels; // it is laid out for their vectors
    int lanes, dims, radius, reach;
    bool cells_vary, faces_vary, is_long;
    bool diffuses; // see diffusion.h
    // The long layer's loss of u waits for the next kick, since the drifts around it need u as it was.
    bool owes_loss;
    int latest; // the slot of p in a record
    float weights[MAX_RADIUS];
    PaddedAxis axes[MAX_DIMS];
    // On an outer axis, u lies `reach` after its place, in the record of the last p that its kick reads. In
    // 3D every u lies that many planes ahead, so a step fetches one new plane.
    Array fields;
    Array coefficients;     // of the cell, and of each face if they vary; one column if none does
    Array memory[MAX_DIMS]; // of the face and of the cell, with strip_index on that axis
    size_t bytes;           // from one sample's Padded to the next
} Padded;

size_t padded_bytes(const Grid *grid, const Problem *problem);
// Of every sample, for vectors of so many lanes. Fields, coefficients and memory are still to be loaded.
void padded_lay_out(const Simulation *simulation, int lanes);
// Once laid out, it lies at the start of the sample's part of simulation->stepper_state.
Padded *padded_sample(const Simulation *simulation, int sample);

INLINE int first_axis(int dims) {
    return MAX_DIMS - dims;
}

// Of that axis's u in a record of the fields, and of its face in one of the coefficients.
INLINE int face_slot(int dims, int axis) {
    return 1 + axis - first_axis(dims);
}

INLINE float *array_at(const Array *array, const int at[MAX_DIMS]) {
    return array->first + at[PLANES] * array->stride[PLANES] + at[ROWS] * array->stride[ROWS] +
           at[COLUMNS] * array->stride[COLUMNS];
}

INLINE bool is_in_strip(const PaddedAxis *axis, int place) {
    return place < axis->low_end || place >= axis->high_start;
}

INLINE int strip_index(const PaddedAxis *axis, int place) {
    return axis->margin + (place < axis->low_end ? place : place - axis->high_start + axis->low_end);
}

// `width` is the lanes on the last axis, and else 1.
INLINE float *place_tables(const PaddedAxis *axis, int place, int width) {
    return axis->tables + (int64_t)strip_index(axis, place) * 2 * LAYER_TABLES * width;
}

INLINE int table_index(bool at_cells, LayerTable table) {
    return at_cells * LAYER_TABLES + (int)table;
}

#endif
