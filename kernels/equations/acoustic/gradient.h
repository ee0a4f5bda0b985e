// Row operations that transpose those of coefficients.h: see gradient.c.
#ifndef WAVEGEN_ACOUSTIC_GRADIENT_H
#define WAVEGEN_ACOUSTIC_GRADIENT_H

#include "kernels/equations/acoustic/centred.h"
#include "kernels/equations/acoustic/coefficients.h"

typedef struct {
    Wave wave;
    View values;
    View over_mass; // with attenuation, what the factor was multiplied by
    double dt_over_unit;
    SpeedForm form;
} SpeedGradient;

// Turns minus the gradient by M into the gradient by Coefficients.source. The clamps to the medium's bounds
// count for nothing, since they only keep the steps stable.
OPERATION void pull_speed_row(const Batch *batch, Row row, const SpeedGradient *job) {
    const Wave *wave = &job->wave;
    const real *factor = view_row(&wave->factor, row);
    const real *inverse = wave->mesh.has_links ? view_row(&wave->inverse_density, row) : NULL;
    const real *over_mass = job->over_mass.first ? view_row(&job->over_mass, row) : NULL;
    real *values = view_row(&job->values, row), scale = (real)job->dt_over_unit;
    real top = (real)(batch->recipes[row.sample].maps[MAP_SPEED].high * job->dt_over_unit);
    FOR_CELLS (z, row, 0, wave->mesh.axes[batch->grid.dims - 1].lattice.cells) {
        real buoyancy = (inverse ? inverse[z] : 1) / (over_mass ? over_mass[z] : 1);
        values[z] = !(factor[z] > 0) ? 0
                    : job->form == HOLDS_SLOWNESS
                        ? -values[z] * buoyancy / (top * top)
                        : 2 * scale * values[z] / (factor[z] * real_sqrt(factor[z] * buoyancy));
    }
}

// Transposes square_slowness, in place.
OPERATION void pull_slowness_row(const Batch *batch, Row row, const Slowness *job) {
    const real *speed = view_row(&batch->maps[MAP_SPEED], row);
    real *values = view_row(&job->target, row), top = (real)batch->recipes[row.sample].maps[MAP_SPEED].high;
    FOR_CELLS (z, row, 0, last_axis(batch)->size)
        values[z] *= -2 * (top / speed[z]) * (top / speed[z]) / speed[z];
}

// The density times the transpose of centred_flux. A face takes its share of each of its two cells' values.
OPERATION void pull_centred_flux_row(const Batch *batch, Row row, const Centring *job) {
    (void)batch;
    const Passage *passage = &job->passage;
    PassageRow medium = passage_row(passage, row);
    Lattice cells = lattice_of_material(passage->field), faces = cells,
            values = lattice_of_gradient(passage->field, false);
    faces.on_faces = true;
    FOR_PACKS (z, row, passage->cells) {
        Pack own[3], corners[4]; // of the cells from the one before on, and of their faces
        for (int n = 0; n < 4; n++)
            corners[n] = job->corners.first ? neighbour(&job->corners, &faces, passage->is_last,
                                                        passage->axis, row, z, n - 1)
                                            : pack_all(0);
        for (int n = 0; n < 3; n++) {
            Pack density =
                neighbour(&passage->density, &cells, passage->is_last, passage->axis, row, z, n - 1);
            own[n] = density / (density + (real)1e-30) * // 0 in a solid, and else 1
                     neighbour(&job->source, &values, passage->is_last, passage->axis, row, z, n - 1);
        }
        Pack sums[2];
        for (int n = 0; n < 2; n++) {
            Pack share = (real)0.5 - (real)CORNER_LESS * corners[n + 1];
            sums[n] = (share + (real)CORNER_MORE * corners[n]) * own[n] +
                      (share + (real)CORNER_MORE * corners[n + 2]) * own[n + 1];
        }
        Pack low = pack_load(medium.low + z) * sums[0], high = pack_load(medium.high + z) * sums[1];
        pack_store(view_row(&job->target, row) + z,
                   (real)job->weight * pack_load(medium.density + z) * (low - high));
    }
}

#endif
