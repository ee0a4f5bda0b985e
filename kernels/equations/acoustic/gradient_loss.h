// Row operations for gradients with attenuation: see gradient_loss.c.
#ifndef WAVEGEN_ACOUSTIC_GRADIENT_LOSS_H
#define WAVEGEN_ACOUSTIC_GRADIENT_LOSS_H

#include "kernels/core/pack.h"
#include "kernels/equations/acoustic/loss.h"

// The arrays of a compliance (relaxation.h) or of its slope by the loss, all over the mass.
enum { COMPLIANCE_MASS, COMPLIANCE_INTEGRAL, COMPLIANCE_TERMS }; // then b_0, and the other b_l

// The slope of fitted_at.
INLINE double fitted_slope(const LossLaw *law, double loss, int column) {
    double width = law->losses.high - law->losses.low;
    double place = width > 0 ? (loss - law->losses.low) / width * (FIT_ROWS - 1) : 0;
    int below = min_int((int)place, FIT_ROWS - 2);
    const double *values = law->table + (int64_t)below * FIT_COLUMNS + column;
    return fma(place - below + (width > 0 ? loss / width * (FIT_ROWS - 1) : 0),
               values[FIT_COLUMNS] - values[0], values[0]);
}

typedef struct {
    LossOnMesh loss; // as loss_onto_mesh leaves it
    View target;
    int64_t gap;
    bool is_slope;
} Compliance;

OPERATION void tabulate_compliance_row(const Batch *batch, Row row, const Compliance *job) {
    const LossLaw law = job->loss.law;
    const Relaxation *relaxation = &job->loss.relaxation;
    real *target = view_row(&job->target, row);
    FOR_CELLS (z, row, 0, job->loss.cells) {
        double loss = loss_on_mesh(batch, row, z, &job->loss), mass = 1 + fitted_at(&law, loss, FIT_MASS);
        double rest = job->is_slope ? fitted_slope(&law, loss, FIT_SUM) : fitted_at(&law, loss, FIT_SUM);
        for (int l = 0; l < relaxation->terms; l++) {
            double gain = job->is_slope ? fitted_slope(&law, loss, FIT_GAINS + l)
                                        : fitted_at(&law, loss, FIT_GAINS + l);
            double term = relaxation->kept[l] < 1 ? gain / (1 - relaxation->kept[l]) : 0;
            target[(COMPLIANCE_TERMS + l) * job->gap + z] = (real)(term / mass);
            rest -= term;
        }
        target[COMPLIANCE_INTEGRAL * job->gap + z] = (real)(rest / mass);
        target[z] = job->is_slope ? (real)(fitted_slope(&law, loss, FIT_MASS) / mass) : 1;
    }
}

// The compliance times a field that started from rest, now and a step before. Only a layer needs more than
// their difference, so without an `integral` the second is 0.
typedef struct {
    Wave wave;
    View compliance, integral, now, before;
    int64_t gap;
} Complying;

// A state is the field's difference over 1 - k / z, and the field itself over that is (p - k state) / (1 -
// k).
OPERATION void apply_compliance_row(const Batch *batch, Row row, const Complying *job) {
    const Wave *wave = &job->wave;
    const Relaxation *relaxation = &wave->relaxation;
    const real *now = view_row(&wave->now, row), *before = view_row(&wave->before, row);
    const real *states = view_row(&relaxation->states, row),
               *own = view_row(&job->compliance, medium_row(wave, row));
    const real *integral = job->integral.first ? view_row(&job->integral, row) : NULL;
    real *target = view_row(&job->now, row), *earlier = view_row(&job->before, row), spans[MOST_RELAXATIONS];
    for (int l = 0; l < relaxation->terms; l++)
        spans[l] = relaxation->kept[l] < 1 ? (real)(1 / (1 - relaxation->kept[l])) : 0;
    FOR_PACKS (z, row, wave->mesh.axes[batch->grid.dims - 1].lattice.cells) {
        Pack p = pack_load(now + z), mass = pack_load(own + z), first = pack_load(own + job->gap + z);
        Pack change = pack_fma(mass, p - pack_load(before + z), first * p);
        Pack value = integral ? pack_fma(mass, p, first * pack_load(integral + z)) : p;
        for (int l = 0; l < relaxation->terms; l++) {
            Pack term = pack_load(own + (COMPLIANCE_TERMS + l) * job->gap + z);
            Pack state = pack_load(states + l * relaxation->gap + z);
            change = pack_fma(term, state, change);
            value = pack_fma(term, pack_fma(pack_all(spans[l]), p - state, state), value);
        }
        pack_store(target + z, integral ? value : change);
        pack_store(earlier + z, integral ? value - change : pack_all(0));
    }
}

// From the sum by the loss to the gradients by what was moved onto the mesh, in their places.
typedef struct {
    LossOnMesh loss;
    View sum, factor;
} LossGradient;

OPERATION void pull_loss_row(const Batch *batch, Row row, const LossGradient *job) {
    const real *sum = view_row(&job->sum, row), *factor = view_row(&job->factor, row);
    real *product = view_row(&job->loss.relaxation.scale, row), *weight = view_row(&job->loss.over_mass, row);
    FOR_CELLS (z, row, 0, job->loss.cells) {
        real loss = (real)loss_on_mesh(batch, row, z, &job->loss),
             by_loss = factor[z] > 0 ? -sum[z] / factor[z] : 0;
        product[z] =
            job->loss.has_weight ? by_loss / (weight[z] > (real)0.5 ? weight[z] : (real)0.5) : by_loss;
        weight[z] = -loss * product[z];
    }
}

// Transposes loss_on_grid, whose target holds a gradient here.
typedef struct {
    LossOnGrid product;
    View by_map, by_speed;
} LossOnGridGradient;

OPERATION void pull_loss_on_grid_row(const Batch *batch, Row row, const LossOnGridGradient *job) {
    const LossOnGrid *product = &job->product;
    const real *speed = view_row(&batch->maps[MAP_SPEED], row), *given = view_row(&product->target, row);
    real *by_map = view_row(&job->by_map, row), *by_speed = view_row(&job->by_speed, row);
    double top = batch->recipes[row.sample].maps[MAP_SPEED].high;
    bool is_quality = product->law.map == MAP_QUALITY;
    int power = (product->has_loss && !is_quality) - 2 * product->has_weight; // of the speed
    FOR_CELLS (z, row, 0, last_axis(batch)->size) {
        double loss = product->has_loss ? loss_at(batch, row, z, &product->law) : 1;
        double by_loss = given[z] * (product->has_weight ? (top / speed[z]) * (top / speed[z]) : 1);
        if (product->has_loss)
            by_map[z] += (real)(by_loss * (is_quality ? -loss * loss : product->law.unit * speed[z]));
        by_speed[z] += (real)(power * by_loss * loss / speed[z]);
    }
}

#endif
