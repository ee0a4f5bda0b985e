// From the materials to the coefficients of variables.h.
#ifndef WAVEGEN_ELASTIC_COEFFICIENTS_H
#define WAVEGEN_ELASTIC_COEFFICIENTS_H

#include "kernels/equations/elastic/variables.h"
#include "kernels/output/faults.h"

// At this ratio of the shear speed to the speed, the bulk modulus lambda + 2 mu / 3 is zero.
#define HIGHEST_SHEAR_SHARE 0.8660254037844386
#define FLUID_COMPLIANCE 1e30 // stands for 1 / 0

OPERATION void judge_elastic_row(const Batch *batch, Row row, const MediumFlags *job) {
    const real *speed = view_row(&batch->maps[MAP_SPEED], row);
    const real *shear_speed = view_row(&batch->maps[MAP_SHEAR_SPEED], row);
    int is_impossible = 0;
    FOR_CELLS (z, row, 0, last_axis(batch)->size)
        is_impossible |= shear_speed[z] >= (real)HIGHEST_SHEAR_SHARE * speed[z];
    if (is_impossible) raise_flag(&job->flags[row.sample].has_impossible_medium);
}

typedef struct {
    int cells;                    // of a row
    View materials[ELASTIC_MAPS]; // on the points in question
    View targets[2];
    const double *volumes[MAX_DIMS]; // each axis's factor of V; 0 where there is no point
    int surfaces[MAX_DIMS][2];       // the points that lie on a free side, or -1
    double reference_density, dt_over_unit;
    bool has_compliance; // on edges: the shear speed's place holds 1 / mu
} ElasticMedium;

// A material, which interpolation may have taken out of its range.
typedef struct {
    real *values;
    double low, high;
} MaterialRow;

INLINE MaterialRow material_row(const Batch *batch, Row row, const ElasticMedium *job, MapNumber number) {
    const Map *map = &batch->recipes[row.sample].maps[number];
    MaterialRow material = {view_row(&job->materials[number], row), map->low, map->high};
    return material;
}

INLINE double material_at(MaterialRow material, int z) {
    double value = material.values[z];
    return value < material.low ? material.low : value > material.high ? material.high : value;
}

// The outer axes' part of V.
INLINE double row_volume(const Batch *batch, Row row, const ElasticMedium *job) {
    return job->volumes[0][row.at[0]] * (batch->grid.dims == 3 ? job->volumes[1][row.at[1]] : 1);
}

// Gives lambda and 2 mu. It leaves the square of the Courant number in the speed's place, and 1 / mu in that
// of the shear speed.
OPERATION void elastic_cells_row(const Batch *batch, Row row, const ElasticMedium *job) {
    MaterialRow speed = material_row(batch, row, job, MAP_SPEED);
    MaterialRow density = material_row(batch, row, job, MAP_DENSITY);
    MaterialRow shear = material_row(batch, row, job, MAP_SHEAR_SPEED);
    real *lambda = view_row(&job->targets[0], row), *twice_mu = view_row(&job->targets[1], row);
    const double *volumes = job->volumes[batch->grid.dims - 1];
    double outer = row_volume(batch, row, job), scale = job->dt_over_unit, unit = 1 / job->reference_density;
    FOR_CELLS (z, row, 0, job->cells) {
        double rho = material_at(density, z) * unit, c = material_at(speed, z) * scale;
        double s = material_at(shear, z) * scale, most = HIGHEST_SHEAR_SHARE * c;
        double mu = rho * (s < most ? s * s : most * most), volume = outer * volumes[z];
        lambda[z] = (real)(volume * (rho * c * c - 2 * mu));
        twice_mu[z] = (real)(volume * 2 * mu);
        speed.values[z] = (real)(c * c);
        shear.values[z] = (real)(1 / (mu + 1 / FLUID_COMPLIANCE));
    }
}

OPERATION void elastic_faces_row(const Batch *batch, Row row, const ElasticMedium *job) {
    MaterialRow density = material_row(batch, row, job, MAP_DENSITY);
    real *factor = view_row(&job->targets[0], row);
    const double *volumes = job->volumes[batch->grid.dims - 1];
    double outer = row_volume(batch, row, job) / job->reference_density;
    FOR_CELLS (z, row, 0, job->cells) {
        double mass = outer * volumes[z] * material_at(density, z);
        factor[z] = (real)((mass > 0) / (mass > 0 ? mass : 1));
    }
}

// Gives mu, which is zero on a free side, and the grips if they have a target.
OPERATION void elastic_edges_row(const Batch *batch, Row row, const ElasticMedium *job) {
    MaterialRow density = material_row(batch, row, job, MAP_DENSITY);
    MaterialRow shear = material_row(batch, row, job, MAP_SHEAR_SPEED);
    real *target = view_row(&job->targets[0], row);
    real *grips = job->targets[1].first ? view_row(&job->targets[1], row) : NULL;
    int last = batch->grid.dims - 1;
    double outer = row_volume(batch, row, job), scale = job->dt_over_unit, unit = 1 / job->reference_density;
    for (int a = 0; a < last; a++)
        if (row_index(row, a) == job->surfaces[a][0] || row_index(row, a) == job->surfaces[a][1]) outer = 0;
    FOR_CELLS (z, row, 0, job->cells) {
        double s = material_at(shear, z) * scale, compliance = shear.values[z];
        double mu = !job->has_compliance                  ? material_at(density, z) * unit * s * s
                    : compliance < FLUID_COMPLIANCE / 100 ? 1 / compliance
                                                          : 0;
        bool is_on_surface = z == job->surfaces[last][0] || z == job->surfaces[last][1];
        target[z] = is_on_surface ? 0 : (real)(outer * job->volumes[last][z] * mu);
        if (grips) grips[z] = mu > 0;
    }
}

#endif
