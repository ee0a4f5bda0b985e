// From the quality or the attenuation to the coefficients of relaxation.h, and the transposes of that.
#ifndef WAVEGEN_ACOUSTIC_LOSS_H
#define WAVEGEN_ACOUSTIC_LOSS_H

#include "kernels/equations/acoustic/relaxation.h"

typedef struct {
    MapNumber map;
    double unit;         // see relaxation_loss_unit
    Range losses;        // these two are the RelaxationFit's
    const double *table; // on the device
} LossLaw;

// ---- On the configured grid

INLINE double loss_at(const Batch *batch, Row row, int z, const LossLaw *law) {
    double value = view_row(&batch->maps[law->map], row)[z];
    return law->map == MAP_QUALITY ? 1 / value
                                   : law->unit * value * view_row(&batch->maps[MAP_SPEED], row)[z];
}

// A wave sees the mean of the compliance. So what is moved onto the mesh in place of a sharp speed is its
// squared slowness, (top speed / c)^2, and the loss beside such a speed is weighted by that.
typedef enum { OF_SLOWNESS = 1, OF_LOSS = 2, OF_WEIGHTED_LOSS = OF_SLOWNESS | OF_LOSS } Moved;

typedef struct {
    LossLaw law;
    Moved moved;
    View values;
    View by_loss, by_speed; // for the transpose, in which the values are a gradient
} Moving;

OPERATION void values_to_move_row(const Batch *batch, Row row, const Moving *job) {
    const real *speed = view_row(&batch->maps[MAP_SPEED], row);
    real *values = view_row(&job->values, row), top = (real)batch->recipes[row.sample].maps[MAP_SPEED].high;
    int cells = last_axis(batch)->size;
    if (job->moved & OF_SLOWNESS)
        FOR_CELLS (z, row, 0, cells) values[z] = (top / speed[z]) * (top / speed[z]);
    if (job->moved & OF_LOSS)
        FOR_CELLS (z, row, 0, cells)
            values[z] = (real)loss_at(batch, row, z, &job->law) * (job->moved & OF_SLOWNESS ? values[z] : 1);
}

OPERATION void pull_moved_values_row(const Batch *batch, Row row, const Moving *job) {
    const real *speed = view_row(&batch->maps[MAP_SPEED], row), *values = view_row(&job->values, row);
    real *by_speed = view_row(&job->by_speed, row);
    double top = batch->recipes[row.sample].maps[MAP_SPEED].high;
    bool has_loss = job->moved & OF_LOSS, has_slowness = job->moved & OF_SLOWNESS;
    bool is_quality = job->law.map == MAP_QUALITY;
    int power = (has_loss && !is_quality) - 2 * has_slowness; // of the speed
    FOR_CELLS (z, row, 0, last_axis(batch)->size) {
        double loss = has_loss ? loss_at(batch, row, z, &job->law) : 1;
        double by_loss = values[z] * (has_slowness ? (top / speed[z]) * (top / speed[z]) : 1);
        if (has_loss)
            view_row(&job->by_loss, row)[z] +=
                (real)(by_loss * (is_quality ? -loss * loss : job->law.unit * speed[z]));
        by_speed[z] += (real)(power * by_loss * loss / speed[z]);
    }
}

// ---- On the mesh

typedef struct {
    LossLaw law;
    View product,
        weight; // the loss is their ratio; both are absent if it is uniform, and else the second may be
    int cells, terms;
    View arrays; // each operation's own
    int64_t gap;
} MeshLoss;

// A filter may undershoot the weight, whose true values are at least 1.
INLINE double loss_weight(const MeshLoss *job, Row row, int z) {
    return job->weight.first ? fmax((double)view_row(&job->weight, row)[z], 0.5) : 1;
}

INLINE double mesh_loss(const Batch *batch, Row row, int z, const MeshLoss *job) {
    double loss = job->product.first ? view_row(&job->product, row)[z] / loss_weight(job, row, z)
                                     : loss_at(batch, row, 0, &job->law);
    Range range = job->law.losses;
    return loss > range.high ? range.high : loss > range.low ? loss : range.low;
}

// A column of the fit's table, interpolated and multiplied by the loss; or the slope of that by the loss.
INLINE double fitted_at(const LossLaw *law, double loss, int column, bool is_slope) {
    double width = law->losses.high - law->losses.low;
    double place = width > 0 ? (loss - law->losses.low) / width * (FIT_ROWS - 1) : 0;
    int below = min_int((int)place, FIT_ROWS - 2);
    const double *values = law->table + (int64_t)below * FIT_COLUMNS + column;
    double rise = values[FIT_COLUMNS] - values[0], value = fma(place - below, rise, values[0]);
    return !is_slope ? loss * value : width > 0 ? value + loss / width * (FIT_ROWS - 1) * rise : value;
}

// The arrays are the Relaxation's gains, its scale, and 1 / mass. The product and the weight may lie in them.
OPERATION void relaxation_cells_row(const Batch *batch, Row row, const MeshLoss *job) {
    const LossLaw law = job->law;
    real *gain = view_row(&job->arrays, row), *scale = gain + job->terms * job->gap;
    FOR_CELLS (z, row, 0, job->cells) {
        double loss = mesh_loss(batch, row, z, job);
        double mass = 1 + fitted_at(&law, loss, FIT_MASS, false), inverse = 1 / mass;
        scale[job->gap + z] = (real)inverse;
        scale[z] = (real)(mass / (mass + fitted_at(&law, loss, FIT_SUM, false)));
        for (int l = 0; l < job->terms; l++)
            gain[l * job->gap + z] = (real)(inverse * fitted_at(&law, loss, FIT_GAINS + l, false));
    }
}

// For gradients: the fit's columns over the mass, with the 1 of the mass put back, and then their slopes.
OPERATION void tabulate_compliance_row(const Batch *batch, Row row, const MeshLoss *job) {
    real *target = view_row(&job->arrays, row);
    int columns = FIT_GAINS + job->terms;
    FOR_CELLS (z, row, 0, job->cells) {
        double loss = mesh_loss(batch, row, z, job), mass = 1 + fitted_at(&job->law, loss, FIT_MASS, false);
        for (int n = 0; n < 2 * columns; n++)
            target[n * job->gap + z] =
                n == FIT_MASS ? 1 : (real)(fitted_at(&job->law, loss, n % columns, n >= columns) / mass);
    }
}

// The array is the gradient by the loss. The product and the weight become the gradients by themselves.
OPERATION void pull_mesh_loss_row(const Batch *batch, Row row, const MeshLoss *job) {
    const real *by_loss = view_row(&job->arrays, row);
    FOR_CELLS (z, row, 0, job->cells) {
        double loss = mesh_loss(batch, row, z, job), by_product = by_loss[z] / loss_weight(job, row, z);
        view_row(&job->product, row)[z] = (real)by_product;
        if (job->weight.first) view_row(&job->weight, row)[z] = (real)(-loss * by_product);
    }
}

#endif
