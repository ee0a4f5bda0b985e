// A plate, or a soft layer between harder ones, guides some waves whose crests run against their energy. A
// perfectly matched layer makes those grow, at its own rate times their group velocity over their phase
// velocity. So where a guide meets an open side, the layer also has plain loss, as a share of that rate. The
// loss is not matched, which is why other sides go without it.
#ifndef WAVEGEN_ELASTIC_GUIDES_H
#define WAVEGEN_ELASTIC_GUIDES_H

#include "kernels/equations/elastic/variables.h"

#define GUIDE_LOSS 0.15
// The loss sets in between these roots of the ratio of mu, from within the guide to its softer border.
#define WEAK_GUIDE 1.5
#define STRONG_GUIDE 2.5

typedef struct {
    Wave wave;
    View compliance; // 1 / mu at the cells
    int axis;        // of the layer
    double fluid;    // a compliance above this is a fluid's
} Guides;

// A free side or a fluid holds waves in as well as the hardest solid would.
INLINE double border_compliance(const Guides *job, double compliance) {
    return compliance > job->fluid ? 0 : compliance;
}

// The most that a solid cell of a line is softer than the hardest cells on both sides of it. Those are the
// line's hardest, and the hardest from the cell on to the nearer end. Beyond a wall or a periodic side lies
// the same line again.
INLINE double strongest_guide(const Guides *job, const MeshAxis *axis, const real *line, int64_t stride) {
    End ends[2] = {axis->lattice.low, axis->lattice.high};
    int cells = axis->lattice.cells, hardest = axis->layer;
    for (int i = hardest; i < cells; i++)
        if (border_compliance(job, line[i * stride]) < border_compliance(job, line[hardest * stride]))
            hardest = i;
    double least = border_compliance(job, line[hardest * stride]), most = 1;
    for (int end = 0; end < 2; end++)
        if (ends[end] == END_ODD) hardest = end ? cells : -1, least = 0;
    for (int end = 0; end < 2; end++) {
        bool is_open = axis->layer && (end == 0 || ends[end] == END_WRAPS);
        double border = ends[end] == END_ODD ? 0 : is_open ? job->fluid : least;
        for (int i = end ? cells - 1 : axis->layer; end ? i > hardest : i < hardest; i += 1 - 2 * end) {
            double own = border_compliance(job, line[i * stride]);
            border = own < border ? own : border;
            if (own > most * border) most = own / fmax(border, own / 100);
        }
    }
    return most;
}

// The share for the side whose medium lies at one index of the layer's axis.
INLINE double guide_loss(const Guides *job, Row row, int index) {
    const Mesh *mesh = &job->wave.mesh;
    int last = mesh->dims - 1;
    int64_t strides[MAX_DIMS] = {job->compliance.stride[0], last == 2 ? job->compliance.stride[1] : 1, 1};
    const real *side = view_row(&job->compliance, row) + index * strides[job->axis];
    double most = 1;
    for (int a = 0; a <= last; a++) {
        int other = MAX_DIMS - a - job->axis;
        for (int n = 0; a != job->axis && n < (last == 2 ? mesh->axes[other].lattice.cells : 1); n++)
            most = fmax(most, strongest_guide(job, &mesh->axes[a], side + n * strides[other], strides[a]));
    }
    return GUIDE_LOSS * fmin(fmax(sqrt(most) - WEAK_GUIDE, 0.0) / (STRONG_GUIDE - WEAK_GUIDE), 1.0);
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
