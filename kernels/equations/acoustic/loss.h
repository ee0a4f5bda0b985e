// From the quality or the attenuation to the coefficients of relaxation.h.
#ifndef WAVEGEN_ACOUSTIC_LOSS_H
#define WAVEGEN_ACOUSTIC_LOSS_H

#include "kernels/equations/acoustic/relaxation.h"

typedef struct {
    MapNumber map;
    double unit;         // see relaxation_loss_unit
    Range losses;        // these two are the RelaxationFit's
    const double *table; // on the device
} LossLaw;

// In one of the batch's rows, on the configured grid.
INLINE double loss_at(const Batch *batch, Row row, int z, const LossLaw *law) {
    double value = view_row(&batch->maps[law->map], row)[z];
    return law->map == MAP_QUALITY ? 1 / value
                                   : law->unit * value * view_row(&batch->maps[MAP_SPEED], row)[z];
}

// A column of the fit's table, interpolated and multiplied by the loss.
INLINE double fitted_at(const LossLaw *law, double loss, int column) {
    double width = law->losses.high - law->losses.low;
    double place = width > 0 ? (loss - law->losses.low) / width * (FIT_ROWS - 1) : 0;
    int below = min_int((int)place, FIT_ROWS - 2);
    const double *values = law->table + (int64_t)below * FIT_COLUMNS + column;
    return loss * fma(place - below, values[FIT_COLUMNS] - values[0], values[0]);
}

// A wave sees the mean of the compliance. So beside a jump in speed, the mean of the loss is weighted by
// (top speed / c)^2.
typedef struct {
    LossLaw law;
    View target;
    bool has_loss, has_weight; // the factors of the product that the target gets
} LossOnGrid;

OPERATION void loss_on_grid_row(const Batch *batch, Row row, const LossOnGrid *job) {
    const real *speed = view_row(&batch->maps[MAP_SPEED], row);
    real *target = view_row(&job->target, row), top = (real)batch->recipes[row.sample].maps[MAP_SPEED].high;
    FOR_CELLS (z, row, 0, last_axis(batch)->size)
        target[z] = (real)(job->has_loss ? loss_at(batch, row, z, &job->law) : 1) *
                    (job->has_weight ? (top / speed[z]) * (top / speed[z]) : 1);
}

// Unless the loss is uniform, the scale holds it on the mesh, times the weight that `over_mass` holds.
typedef struct {
    LossLaw law;
    Relaxation relaxation;
    View over_mass;
    int cells;
    bool varies, has_weight;
} LossOnMesh;

INLINE double loss_on_mesh(const Batch *batch, Row row, int z, const LossOnMesh *job) {
    double loss = job->varies ? view_row(&job->relaxation.scale, row)[z] : loss_at(batch, row, 0, &job->law);
    if (job->has_weight)
        loss /= fmax((double)view_row(&job->over_mass, row)[z], 0.5); // a filter may undershoot
    return loss > job->law.losses.high  ? job->law.losses.high
           : loss > job->law.losses.low ? loss
                                        : job->law.losses.low;
}

OPERATION void relaxation_cells_row(const Batch *batch, Row row, const LossOnMesh *job) {
    const LossLaw law = job->law;
    real *scale = view_row(&job->relaxation.scale, row), *gain = view_row(&job->relaxation.gain, row);
    real *over_mass = view_row(&job->over_mass, row);
    FOR_CELLS (z, row, 0, job->cells) {
        double loss = loss_on_mesh(batch, row, z, job);
        double mass = 1 + fitted_at(&law, loss, FIT_MASS), inverse = 1 / mass;
        over_mass[z] = (real)inverse;
        scale[z] = (real)(mass / (mass + fitted_at(&law, loss, FIT_SUM)));
        for (int l = 0; l < job->relaxation.terms; l++)
            gain[l * job->relaxation.gain_gap + z] = (real)(inverse * fitted_at(&law, loss, FIT_GAINS + l));
    }
}

#endif
