// From speed and density to the coefficients of variables.h.
#ifndef WAVEGEN_ACOUSTIC_COEFFICIENTS_H
#define WAVEGEN_ACOUSTIC_COEFFICIENTS_H

#include "kernels/equations/acoustic/variables.h"
#include "kernels/steps/plain.h"

// A face's density never falls below this share of the mean of its two cells', which bounds the stable step.
#define LEAST_OF_MEAN 0.95

typedef struct {
    View target;
} Slowness;

// What is filtered of a sharp speed: (top speed / c)^2, on the configured grid.
OPERATION void square_slowness_row(const Batch *batch, Row row, const Slowness *job) {
    const real *speed = view_row(&batch->maps[MAP_SPEED], row);
    real *target = view_row(&job->target, row), top = (real)batch->recipes[row.sample].maps[MAP_SPEED].high;
    FOR_CELLS (z, row, 0, last_axis(batch)->size) target[z] = (top / speed[z]) * (top / speed[z]);
}

// What the wave's factor holds before its operation.
typedef enum { HOLDS_NOTHING, HOLDS_SPEED, HOLDS_SLOWNESS } SpeedForm;

typedef struct {
    Wave wave;
    View density; // in flux form; the cells' operation leaves it within its range, and divided by rho0
    double dt_over_unit;
    SpeedForm form;
    double overshoot; // a filtered speed may pass the top by this factor
    int axis;         // of the faces
    int radius;       // of the interpolation onto them
    double weights[1 + MAX_RADIUS];
} Coefficients;

INLINE real clamped(real value, real low, real high) {
    return value < low ? low : value > high ? high : value;
}

OPERATION void acoustic_cells_row(const Batch *batch, Row row, const Coefficients *job) {
    const Map *speed = &batch->recipes[row.sample].maps[MAP_SPEED], *density = speed + 1;
    const Mesh *mesh = &job->wave.mesh;
    int cells = mesh->axes[mesh->dims - 1].lattice.cells;
    real *factor = view_row(&job->wave.factor, row), low = (real)speed->low, high = (real)speed->high;
    double scale = job->dt_over_unit, top = speed->high * scale, uniform = (real)speed->base * scale;
    real least = (real)(1 / (job->overshoot * job->overshoot));
    if (job->form == HOLDS_NOTHING)
        FOR_CELLS (z, row, 0, cells) factor[z] = (real)(uniform * uniform);
    if (job->form == HOLDS_SLOWNESS)
        FOR_CELLS (z, row, 0, cells) factor[z] = (real)(top * top) / (factor[z] < least ? least : factor[z]);
    if (job->form == HOLDS_SPEED)
        FOR_CELLS (z, row, 0, cells) {
            double courant = clamped(factor[z], low, high) * scale;
            factor[z] = (real)(courant * courant);
        }
    if (!mesh->has_flux) return;
    real *relative = view_row(&job->density, row), lightest = (real)density->low,
         heaviest = (real)density->high;
    FOR_CELLS (z, row, 0, cells) {
        relative[z] = clamped(relative[z], lightest, heaviest) / lightest;
        factor[z] *= relative[z];
    }
}

OPERATION void acoustic_faces_row(const Batch *batch, Row row, const Coefficients *job) {
    (void)batch;
    const Mesh *mesh = &job->wave.mesh;
    int a = job->axis, last = mesh->dims - 1;
    Lattice cells = lattice_of_material(mesh->axes[a].lattice), faces = lattice_of_gradient(cells, true);
    int count = a == last ? lattice_points(&faces) : mesh->axes[last].lattice.cells;
    real *buoyancy = view_row(&job->wave.buoyancy[a], row);
    FOR_PACKS(z, row, count) {
        Pack density = pack_all(0), pair = density;
        for (int j = job->radius; j > 0; j--) {
            pair = neighbour(&job->density, &cells, a == last, a, row, z, j - 1) +
                   neighbour(&job->density, &cells, a == last, a, row, z, -j);
            density = pack_fma(pack_all((real)job->weights[j]), pair, density);
        }
        for (int cell = 0; cell < PACK_CELLS; cell++) {
            real least = (real)(LEAST_OF_MEAN / 2) * PACK_CELL(pair, cell), value = PACK_CELL(density, cell);
            value = value < least ? least : value;
            buoyancy[z + cell] = z + cell < count ? 1 / (value < 1 ? 1 : value) : 0;
        }
    }
}

#endif
