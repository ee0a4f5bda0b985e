// The grid that the solver steps on. It covers the domain, but may be coarser or finer than the configured
// one.
//
// An axis with an open side begins with its absorbing layer, so it runs backwards if only its high side is
// open. With two open sides it wraps round, and each half of the layer serves one of them. The
// plan's margin lies between the layer and the domain, and is stepped as a part of the domain.
#ifndef WAVEGEN_MESH_H
#define WAVEGEN_MESH_H

#include "kernels/core/batch.h"
#include "kernels/resample/interpolation.h"

// Arrays have room for so many points beyond the ends of each axis, which a stepper may use as it likes.
enum { MESH_MARGIN = MAX_RADIUS };

typedef struct {
    Lattice lattice; // the layer included
    int layer;       // the cells that absorb
    int strip;       // the first so many cells feel the layer
    double scale;    // its cells to one Mesh.unit
    // stencil_factor and stencil_second, for lengths in Mesh.unit.
    double first[1 + MAX_RADIUS], second[1 + MAX_RADIUS];
    double first_place; // first[] gives the slope so many cells after the point at which it is stored
} MeshAxis;

typedef struct {
    int dims, radius;
    bool has_links; // the density varies, or there are obstacles: see wave.h
    MeshAxis axes[MAX_DIMS];
    double centre;  // the sum of the axes' second[0]
    int components; // of the field; a vector has one more cell, for the face on a free high side
    double unit;    // the first axis's spacing, as a length
} Mesh;

bool problem_has_links(const Problem *problem);
// Whether the density can jump, or there are obstacles, which are the limits of such jumps. The mesh must
// then be a whole number of times as fine as the configured grid.
bool problem_has_sharp_density(const Problem *problem);
// Whether the plan's steps treat them as jumps.h says. A named scheme does so only if there are obstacles.
bool mesh_follows_jumps(const Problem *problem);
// How far a step reaches. With links, each open side needs a margin of at least so many cells.
int mesh_radius(const Problem *problem);
int mesh_fewest_cells(const Problem *problem); // across the domain
int problem_open_sides(const Problem *problem, int axis);

Mesh mesh_make(const Problem *problem);
int64_t mesh_cells(const Mesh *mesh);
// Where a cell lies, in cells of the configured grid. A face has an index of a half.
double mesh_place(const MeshAxis *axis, double index);
// 1 if an axis runs the way that the configured grid's does, and else -1.
static inline double mesh_direction(const Mesh *mesh, int axis) {
    return mesh->axes[axis].lattice.step > 0 ? 1 : -1;
}
// The most that the differences, over Mesh.unit^2, multiply a field by.
double mesh_norm(const Mesh *mesh);

// How values between the mesh's points are found, with at most so many taps.
enum { LAGRANGE_TAPS = 8 };
Interpolant mesh_interpolant(const Problem *problem, int taps);

// The cells along each axis; but along `face_axis`, unless that is -1, the faces.
void mesh_sizes(const Mesh *mesh, int face_axis, int sizes[MAX_DIMS]);
Rows mesh_rows(const Mesh *mesh, int samples, int face_axis);
// An array with margins. Along `strip_axis`, unless that is -1, it has only the strip.
View mesh_array(const Mesh *mesh, Arena *arena, int strip_axis);
// The first of several whole arrays, and the values from each to the next.
View mesh_arrays(const Mesh *mesh, Arena *arena, int count, int64_t *gap);

#endif
