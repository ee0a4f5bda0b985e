// A plate, or a soft layer between harder ones, guides some waves whose crests run against their energy. A
// perfectly matched layer makes those grow, at its own rate times their group velocity over their phase
// velocity. Plain loss, as a share of that rate, holds them down. But loss is not matched, and sends back
// some per cent of a guided wave. So a side has it only where a guide meets it, in a run long enough for
// growth.
//
// With R the root of the ratio of mu across a guide's softer border, growth was measured to set in once
//     (the times that a shear wave can cross the guide) ((R - 1.5) / (R + 1))^2
// passes about 4.4. A free side counts as an R of 10.
#ifndef WAVEGEN_ELASTIC_GUIDES_H
#define WAVEGEN_ELASTIC_GUIDES_H

#include "kernels/equations/elastic/variables.h"

#define GUIDE_LOSS 0.15
#define WEAKEST_GUIDE 1.5
#define GROWTH_ONSET 4.4
// A guide counts as at least this share of the side wide, since a thinner one guides only waves that are
// shorter than any source's.
#define THINNEST_GUIDE 0.125

typedef struct {
    Wave wave;
    View compliance; // 1 / mu at the cells
    int axis;        // of the layer
    double fluid;    // a compliance above this is a fluid's
    double steps;    // of the run
} Guides;

// A free side or a fluid holds waves in as well as the hardest solid would.
INLINE double border_compliance(const Guides *job, double compliance) {
    return compliance > job->fluid ? 0 : compliance;
}

// The product above, for a line of cells across the side. A cell's borders are the line's hardest cell, and
// the hardest from it on to the end on the other hand. Beyond a wall or a periodic side lies the same line
// again.
INLINE double guide_growth(const Guides *job, const MeshAxis *axis, const real *line, int64_t stride) {
    End ends[2] = {axis->lattice.low, axis->lattice.high};
    int cells = axis->lattice.cells, hardest = axis->layer;
    for (int i = hardest; i < cells; i++)
        if (border_compliance(job, line[i * stride]) < border_compliance(job, line[hardest * stride]))
            hardest = i;
    double least = border_compliance(job, line[hardest * stride]), most = 1, softest = 1, width = 0;
    for (int end = 0; end < 2; end++)
        if (ends[end] == END_ODD) hardest = end ? cells : -1, least = 0;
    for (int end = 0; end < 2; end++) {
        bool is_open = axis->layer && (end == 0 || ends[end] == END_WRAPS);
        double border = ends[end] == END_ODD ? 0 : is_open ? job->fluid : least;
        for (int i = end ? cells - 1 : axis->layer; end ? i > hardest : i < hardest; i += 1 - 2 * end) {
            double own = border_compliance(job, line[i * stride]);
            border = own < border ? own : border;
            width += own > WEAKEST_GUIDE * WEAKEST_GUIDE * border;
            if (own > most * border) most = own / fmax(border, own / 100), softest = own;
        }
    }
    double strength = fmax(sqrt(most) - WEAKEST_GUIDE, 0.0) / (sqrt(most) + 1);
    width = fmax(width, THINNEST_GUIDE * (cells - axis->layer)) / axis->scale;
    return job->steps / sqrt(softest) / width * strength * strength;
}

// The share for the side whose medium lies at one index of the layer's axis.
INLINE double guide_loss(const Guides *job, Row row, int index) {
    const Mesh *mesh = &job->wave.mesh;
    int last = mesh->dims - 1;
    int64_t strides[MAX_DIMS] = {job->compliance.stride[0], last == 2 ? job->compliance.stride[1] : 1, 1};
    const real *side = view_row(&job->compliance, row) + index * strides[job->axis];
    double most = 0;
    for (int a = 0; a <= last; a++) {
        int other = MAX_DIMS - a - job->axis;
        for (int n = 0; a != job->axis && n < (last == 2 ? mesh->axes[other].lattice.cells : 1); n++)
            most = fmax(most, guide_growth(job, &mesh->axes[a], side + n * strides[other], strides[a]));
    }
    return most > GROWTH_ONSET ? GUIDE_LOSS : 0;
}

// Adds to the profile of steps/layer.h. One row for each sample.
OPERATION void damp_guides_row(const Batch *batch, Row row, const Guides *job) {
    (void)batch;
    const MeshAxis *axis = &job->wave.mesh.axes[job->axis];
    bool serves_both = axis->lattice.low == END_WRAPS;
    double inner = guide_loss(job, row, axis->layer - 1),
           outer = serves_both ? guide_loss(job, row, 0) : inner;
    const real *gained = profile_row(&job->wave, row.sample, job->axis, LAYER_AT_CELLS + LAYER_GAINED);
    const real *direct = profile_row(&job->wave, row.sample, job->axis, LAYER_AT_CELLS + LAYER_DIRECT);
    real *loss = profile_row(&job->wave, row.sample, job->axis, LAYER_LOSS);
    FOR_CELLS (i, row, 0, axis->layer) {
        double rate = -gained[i] / (1.0 + direct[i] + gained[i]); // sigma dt / kappa
        double added = (2 * i + 1 < axis->layer ? outer : inner) * rate;
        loss[i] = (real)((loss[i] + added) / (1 + added));
    }
}

#endif
