// Isotropic elastic waves, for the displacement u in a medium of density rho and speeds c and s:
//     rho u_tt = div sigma        sigma = lambda (div u) I + mu (grad u + grad u')
// where mu = rho s^2 and lambda = rho c^2 - 2 mu.
//
// The mesh is staggered as in Virieux (Geophysics 51, 1986). Each component of u lies on the faces across its
// own axis, the normal stresses at the cells, and the shear stress of two axes on the edges where their faces
// meet. With B for the differences that give the strains, a step is
//     u[n + 1] = 2 u[n] - u[n - 1] - factor B' C B u[n]
// That is leapfrog with a symmetric operator, so it keeps an energy, and steps/timing.h removes its error in
// time. With a reference density rho0, the mesh's unit h, and a point's share V of a cell's volume,
//     factor = rho0 / (rho V)        C = V (dt / h)^2 / rho0 times lambda and mu
// V is 1 except near a free side: see sides.c.
//
// Each component is one of the Wave's runs, so the sums, the points and the layer take it for a scalar field.
#ifndef WAVEGEN_ELASTIC_VARIABLES_H
#define WAVEGEN_ELASTIC_VARIABLES_H

#include "kernels/steps/wave.h"

enum { MAP_SHEAR_SPEED = MAP_DENSITY + 1, ELASTIC_MAPS };

enum { ELASTIC_RADIUS = 4 };

// Near a free side the differences have further terms, which take CLOSURE_POINTS values to as many slopes.
// Each row of such a table belongs to one value. It has zeros for a whole pack on either side of its terms.
enum { CLOSURE_POINTS = 11, CLOSURE_ROW = CLOSURE_POINTS + 2 * ROW_ALIGNMENT };
typedef enum { NORMAL_STRAIN, SHEAR_STRAIN, NORMAL_FORCE, SHEAR_FORCE, DIFFERENCES } Difference;

typedef struct {
    double weights[1 + ELASTIC_RADIUS]; // stencil_staggered, for lengths in Mesh.unit
    // For each end: where its closure begins, and the tables [Difference][value][slope], or NULL.
    int closure_start[2];
    const void *closure[2];
} ElasticAxis;

// What a step needs beside the Wave. It is plain data, as that is.
typedef struct {
    ElasticAxis axes[MAX_DIMS];
    int rows_at_once; // of the last outer axis, in one row of an operation

    // These lie as the components of u do. They hold V sigma dt^2 / (rho0 h).
    View normal, shear; // the second by edge_of

    View lambda, twice_mu; // for each sample
    View edge_mu;          // for each sample and edge_of
    View grips; // laid out as edge_mu: 0 where a fluid touches the edge, else 1; absent without fluids
} Solid;

// The index of the edges where the faces across axes a and b meet: 0 for xy, 1 for xz and 2 for yz.
INLINE int edge_of(int a, int b) {
    return a + b - 1;
}

// An array lies on the faces across some axes, which have a bit each, and at the cells along the others.
typedef unsigned FaceAxes;

INLINE FaceAxes faces_of_edge(int edge) {
    return 1U << edge / 2 | 1U << (edge + 1 - edge / 2);
}

// From a row that counts the shots of all samples to that of its first component's run.
INLINE Row first_run(const Wave *wave, Row row) {
    row.sample += row.sample / wave->shots * (wave->mesh.dims - 1) * wave->shots;
    return row;
}

// A cell of one component of an array for each run, given that row.
INLINE real *component_at(const Wave *wave, const View *view, Row first, int component, int z) {
    first.sample += component * wave->shots;
    return view_row(view, first) + z;
}

// The rows that one row of an operation stands for.
typedef struct {
    Row row;
    int count;
} RowBlock;

// The last outer axis has so many cells.
INLINE RowBlock row_block(int axis, int cells, Row row, int rows_at_once) {
    int first = row_index(row, axis) * rows_at_once;
    RowBlock block = {row_moved(row, axis, first), min_int(rows_at_once, cells - first)};
    return block;
}

#endif
