// From speed and density to the coefficients of acoustic.h.
#ifndef WAVEGEN_ACOUSTIC_COEFFICIENTS_H
#define WAVEGEN_ACOUSTIC_COEFFICIENTS_H

#include "kernels/equations/acoustic/links.h"

// A face's density never falls below this share of the mean of its two cells', which bounds the stable step.
#define LEAST_OF_MEAN 0.95

typedef struct {
    Wave wave;
    View source;  // the speed, unless that is uniform; it may be the factor itself
    View density; // with links: over rho0, and 0 in a solid
    double dt_over_unit;
    bool is_slowness; // the source is a filtered (top speed / c)^2
    double overshoot; // a filtered speed may pass the top by this factor
} Coefficients;

INLINE real clamped(real value, real low, real high) {
    return value < low ? low : value > high ? high : value;
}

OPERATION void acoustic_cells_row(const Batch *batch, Row row, const Coefficients *job) {
    const Map *speed = &batch->recipes[row.sample].maps[MAP_SPEED];
    const Mesh *mesh = &job->wave.mesh;
    int cells = mesh->axes[mesh->dims - 1].lattice.cells;
    const real *source = job->source.first ? view_row(&job->source, row) : NULL;
    real *factor = view_row(&job->wave.factor, row), low = (real)speed->low, high = (real)speed->high;
    double scale = job->dt_over_unit, top = speed->high * scale, uniform = (real)speed->base * scale;
    real least = (real)(1 / (job->overshoot * job->overshoot));
    if (!source)
        FOR_CELLS (z, row, 0, cells) factor[z] = (real)(uniform * uniform);
    else if (job->is_slowness)
        FOR_CELLS (z, row, 0, cells) factor[z] = (real)(top * top) / (source[z] < least ? least : source[z]);
    else
        FOR_CELLS (z, row, 0, cells) {
            double courant = clamped(source[z], low, high) * scale;
            factor[z] = (real)(courant * courant);
        }
    if (!mesh->has_links) return;
    const real *density = view_row(&job->density, row);
    FOR_CELLS (z, row, 0, cells) factor[z] *= density[z];
}

typedef struct {
    Wave wave;
    View density, solid; // on the mesh; either may be absent
    View target;
} Densities;

// Makes Coefficients.density and its inverse.
OPERATION void acoustic_density_row(const Batch *batch, Row row, const Densities *job) {
    const Map *map = &batch->recipes[row.sample].maps[MAP_DENSITY];
    const real *density = job->density.first ? view_row(&job->density, row) : NULL;
    const real *solid = job->solid.first ? view_row(&job->solid, row) : NULL;
    real *target = view_row(&job->target, row), *inverse = view_row(&job->wave.inverse_density, row);
    real lightest = (real)map->low, heaviest = (real)map->high;
    int cells = job->wave.mesh.axes[batch->grid.dims - 1].lattice.cells;
    FOR_CELLS (z, row, 0, cells) target[z] = density ? clamped(density[z], lightest, heaviest) / lightest : 1;
    FOR_CELLS (z, row, 0, cells) inverse[z] = 1 / target[z];
    if (!solid) return;
    FOR_CELLS (z, row, 0, cells) {
        target[z] *= solid[z] < (real)0.5;
        inverse[z] *= solid[z] < (real)0.5;
    }
}

typedef struct {
    Mesh mesh;
    int axis;
    View density, buoyancy;
    View roots; // optional: G of links.h
    int radius; // of the interpolation onto the faces
    double weights[1 + MAX_RADIUS];
    bool is_rigid; // the faces of solids are shut
    int seam;      // so is this face, unless it is -1
} Faces;

// The buoyancy is 1 over a face's density. G^2 is that less (d log G)^2 / 12 of it, which makes a smooth
// density's links right to fourth order.
OPERATION void acoustic_faces_row(const Batch *batch, Row row, const Faces *job) {
    (void)batch;
    int a = job->axis, last = job->mesh.dims - 1, count = job->mesh.axes[last].lattice.cells + (a == last);
    real *buoyancy = view_row(&job->buoyancy, row),
         *roots = job->roots.first ? view_row(&job->roots, row) : NULL;
    FOR_PACKS (z, row, count) {
        Pack density = pack_all(0), before = density, after = density;
        for (int j = job->radius; j > 0; j--) {
            after = material_beside(&job->mesh, &job->density, false, a, row, z, j - 1);
            before = material_beside(&job->mesh, &job->density, false, a, row, z, -j);
            density = pack_fma(pack_all((real)job->weights[j]), after + before, density);
        }
        for (int cell = 0; cell < PACK_CELLS; cell++) {
            real one = PACK_CELL(before, cell), other = PACK_CELL(after, cell),
                 value = PACK_CELL(density, cell);
            real least = (real)(LEAST_OF_MEAN / 2) * (one + other);
            bool is_shut = (job->is_rigid ? one == 0 || other == 0 : one + other == 0) || z + cell >= count ||
                           (a == last ? z + cell : row_index(row, a)) == job->seam;
            if (job->radius > 1 && least < 1) least = 1;
            buoyancy[z + cell] = is_shut ? 0 : 1 / (value < least ? least : value);
            if (!roots) continue;
            real slope = is_shut ? 0 : (other - one) / (other + one);
            roots[z + cell] = real_sqrt(buoyancy[z + cell] * (1 - slope * slope / 12));
        }
    }
}

#endif
