// The weights of the links (steps/wave.h), from the density on the mesh.
//
// Along an axis L is a symmetric matrix, and Wj[i] is its entry in row i + j and column i. With the
// difference of two neighbours d, its transpose d', and the buoyancy B on the faces, the stencil of a
// constant density is -d' q(S) d for an even filter q (steps/jumps.h). A varying density has one of three
// forms:
//     through jumps    L = -d' B d q(S), with the medium's own S
//     smooth           L = -d' G q G d, where G is about the root of B
//     named schemes    L = -D' B D, with the staggered difference D of their order
// No form lets a wave gain energy, and the first two allow about the step of a constant density at any
// contrast.
#ifndef WAVEGEN_ACOUSTIC_LINKS_H
#define WAVEGEN_ACOUSTIC_LINKS_H

#include "kernels/steps/plain.h"

// Beside an obstacle's corner the field varies as the distance to the power 2/3, and differences let too
// little flow round it. So the link across each face that touches the corner gains this share of B. That
// cancels the leading error, of order h^(4/3), at either kind of wall. It was fitted to waves among mazes and
// staircases on the configured grid; the lowest mode of an L-shaped room would take 0.188.
#define CORNER_GAIN 0.177

typedef enum { LINKS_THROUGH_JUMPS, LINKS_SMOOTH, LINKS_STAGGERED } LinkForm;

typedef struct {
    Wave wave;
    LinkForm form;
    int axis;
    View density, buoyancy; // for LINKS_SMOOTH the second holds G
    View corners;           // optional: how much of a corner each face touches, from 0 to 1
    // The taps of q; or for LINKS_STAGGERED, the weights of stencil_staggered.
    double weights[2 + MAX_RADIUS];
} Linking;

// A material's values around the cells of a pack. Place 0 is the cell's own, or the face before it.
typedef struct {
    Pack packs[2 * MAX_RADIUS + 3];
} Surroundings;

INLINE Pack *around(Surroundings *values) {
    return values->packs + MAX_RADIUS + 1;
}

INLINE Pack material_beside(const Mesh *mesh, const View *view, bool on_faces, int axis, Row row, int z,
                            int by) {
    Lattice lattice = lattice_of_material(mesh->axes[axis].lattice);
    lattice.on_faces = on_faces;
    return neighbour(view, &lattice, axis == mesh->dims - 1, axis, row, z, by);
}

// ---- Corners

// How far four densities round an edge are from a product of one for each axis. It is 0 beside a flat
// interface and 1 at an obstacle's corner, and between them it is the square of a corner's contrast.
INLINE Pack corner_between(Pack a, Pack b, Pack opposite_a, Pack opposite_b) {
    Pack scale = 1 / (a + b + opposite_a + opposite_b + (real)1e-30);
    Pack one = (a * scale) * (opposite_a * scale), other = (b * scale) * (opposite_b * scale);
    Pack contrast = (one - other) / (one + other + (real)1e-30);
    return contrast * contrast;
}

// The density `by` cells along the job's axis, and `aside` cells along another.
INLINE Pack density_aslant(const Linking *job, Row row, int z, int by, int other, int aside) {
    const Mesh *mesh = &job->wave.mesh;
    int outer = min_int(job->axis, other), inner = max_int(job->axis, other);
    Lattice lattice = lattice_of_material(mesh->axes[outer].lattice);
    Node node = lattice_fold(&lattice, row_index(row, outer) + (outer == other ? aside : by));
    return material_beside(mesh, &job->density, false, inner, row_moved(row, outer, node.index), z,
                           inner == other ? aside : by);
}

// Where the layers of two sides meet, their media make corners that the domain does not have.
INLINE bool is_in_layer(const Mesh *mesh, int axis, Row row, int z) {
    return (axis == mesh->dims - 1 ? z : row_index(row, axis)) < mesh->axes[axis].layer;
}

OPERATION void find_corners_row(const Batch *batch, Row row, const Linking *job) {
    (void)batch;
    const Mesh *mesh = &job->wave.mesh;
    int last = mesh->dims - 1, count = mesh->axes[last].lattice.cells + (job->axis == last);
    real *corners = view_row(&job->corners, row);
    bool is_left_out = is_in_layer(mesh, 0, row, 0) || (last == 2 && is_in_layer(mesh, 1, row, 0));
    FOR_PACKS (z, row, count) {
        Pack before = material_beside(mesh, &job->density, false, job->axis, row, z, -1);
        Pack after = material_beside(mesh, &job->density, false, job->axis, row, z, 0), sum = pack_all(0);
        for (int side = 0; side < 2 * mesh->dims; side++) {
            int other = side / 2, aside = side % 2 ? 1 : -1;
            if (other != job->axis)
                sum += corner_between(before, after, density_aslant(job, row, z, 0, other, aside),
                                      density_aslant(job, row, z, -1, other, aside));
        }
        for (int cell = 0; cell < PACK_CELLS; cell++) {
            real value = PACK_CELL(sum, cell) < 1 ? PACK_CELL(sum, cell) : 1;
            corners[z + cell] = is_left_out || is_in_layer(mesh, last, row, z + cell) ? 0 : value;
        }
    }
}

// ---- Links

// Each form gives the fluxes on faces 1 to radius + 1 that a pressure of 1 in cell 0 drives.

// The polynomials follow from C[k + 1] = 2 S C[k] - C[k - 1], and C[k] reaches k cells.
INLINE void fluxes_through_jumps(const Linking *job, Row row, int z, const Pack *buoyancy, Pack *fluxes) {
    const Mesh *mesh = &job->wave.mesh;
    Surroundings densities, terms[2] = {0}, filtered = {0};
    Pack *density = around(&densities), *p = around(&filtered);
    for (int m = 1 - mesh->radius; m < mesh->radius; m++)
        density[m] = material_beside(mesh, &job->density, false, job->axis, row, z, m);
    around(&terms[0])[0] = pack_all(1);
    p[0] = pack_all((real)job->weights[0]);
    for (int k = 1; k < mesh->radius; k++) {
        const Pack *latest = around(&terms[(k - 1) % 2]);
        Pack *next = around(&terms[k % 2]), share = pack_all(k == 1 ? (real)0.5 : 1);
        for (int m = -k; m <= k; m++) {
            Pack rise =
                buoyancy[m + 1] * (latest[m + 1] - latest[m]) - buoyancy[m] * (latest[m] - latest[m - 1]);
            next[m] = share * pack_fma(density[m], rise, latest[m] + latest[m]) - next[m];
            p[m] = pack_fma(pack_all((real)(2 * job->weights[k])), next[m], p[m]);
        }
    }
    for (int m = 1; m <= mesh->radius; m++) fluxes[m] = buoyancy[m] * (p[m] - p[m - 1]);
    fluxes[mesh->radius + 1] = pack_all(0);
}

INLINE void fluxes_smooth(const Linking *job, const Pack *root, Pack *fluxes) {
    for (int m = 1; m <= job->wave.mesh.radius + 1; m++)
        fluxes[m] = root[m] * (pack_all((real)job->weights[m]) * root[0] -
                               pack_all((real)job->weights[m - 1]) * root[1]);
}

// The entry of D for a face that is so many after the cell.
INLINE real staggered_entry(const Linking *job, int face) {
    return (real)(face > 0 ? -job->weights[face] : job->weights[1 - face]);
}

INLINE Pack staggered_link(const Linking *job, const Pack *buoyancy, int j) {
    int reach = (job->wave.mesh.radius + 1) / 2;
    Pack sum = pack_all(0);
    for (int m = j + 1 - reach; m <= reach; m++)
        sum = pack_fma(pack_all(-staggered_entry(job, m) * staggered_entry(job, m - j)), buoyancy[m], sum);
    return sum;
}

// Its rows and cells begin in the margin before the axis.
OPERATION void make_links_row(const Batch *batch, Row row, const Linking *job) {
    (void)batch;
    const Mesh *mesh = &job->wave.mesh;
    int a = job->axis, last = mesh->dims - 1, radius = mesh->radius, margin = a == last ? ROW_ALIGNMENT : 0;
    if (a != last) row = row_moved(row, a, row_index(row, a) - radius);
    Pack scale = pack_all((real)(mesh->axes[a].scale * mesh->axes[a].scale));
    FOR_PACKS (from_margin, row, margin + mesh->axes[last].lattice.cells) {
        int z = from_margin - margin;
        Surroundings faces, driven;
        Pack *buoyancy = around(&faces), *fluxes = around(&driven);
        for (int m = 1 - radius; m <= radius + 1; m++)
            buoyancy[m] = material_beside(mesh, &job->buoyancy, true, a, row, z, m);
        if (job->form == LINKS_THROUGH_JUMPS) fluxes_through_jumps(job, row, z, buoyancy, fluxes);
        if (job->form == LINKS_SMOOTH) fluxes_smooth(job, buoyancy, fluxes);
        for (int j = 1; j <= radius; j++) {
            Pack link =
                job->form == LINKS_STAGGERED ? staggered_link(job, buoyancy, j) : fluxes[j + 1] - fluxes[j];
            if (j == 1 && job->corners.first)
                link = pack_fma(pack_all((real)CORNER_GAIN) * buoyancy[1],
                                material_beside(mesh, &job->corners, true, a, row, z, 1), link);
            pack_store(link_row(&job->wave, a, j, row) + z, scale * link);
        }
    }
}

#endif
