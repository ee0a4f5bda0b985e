#include "kernels/steps/jumps.h"

#include "kernels/steps/operations.def"

Passage jumps_passage(const Steps *steps, int axis) {
    const Mesh *mesh = &steps->wave.mesh;
    int last = mesh->dims - 1;
    return (Passage){steps->density, steps->buoyancy[axis], mesh->axes[axis].lattice,
                     axis,           axis == last,          mesh->axes[last].lattice.cells,
                     .shots = 1};
}

// Clenshaw's recurrence takes turns in two arrays. Its first term is a multiple of the source, so that one is
// not made.
View jumps_filter(Steps *steps, CellBox on, JumpFilter filter, View source) {
    View arrays[FILTERED_ARRAYS];
    for (int n = 0, count = 0; n < FILTERED_ARRAYS; n++)
        if (steps->filtered[n].first != source.first) arrays[count++] = steps->filtered[n];
    filter.passage.shots = on.rows.samples / steps->simulation->batch.samples;
    Recurrence job = {filter.passage, source, source};
    for (int radius = filter.radius, k = radius - 1; k >= 0; k--) {
        job.latest = job.target;
        job.target = arrays[k % 2];
        job.earlier = k < radius - 2 ? job.target : NO_VIEW;
        job.tap = (k ? 2 : 1) * filter.taps[k] - (k == radius - 2 ? 2 * filter.taps[radius] : 0);
        job.times = (k ? 2 : 1) * (k == radius - 1 ? 2 * filter.taps[radius] : 1);
        extent_run(on, recur_operation, &job);
    }
    return job.target;
}

// Term n of a series, over the term before.
static double term_ratio(Series series, int n) {
    double midpoint = (2 * n - 1) / (8.0 * n);
    return series == SERIES_MIDPOINT  ? midpoint
           : series == SERIES_CENTRAL ? n / (4 * n + 2.0)
                                      : midpoint * (2 * n - 1) / (2 * n + 1);
}

// Horner's rule gives the taps, since those of T are -1, 2 and -1.
View jumps_series(Steps *steps, CellBox on, int axis, Series series, int radius, View source) {
    double taps[MOST_SERIES_RADIUS + 2] = {1};
    for (int n = radius; n > 0; n--) {
        double before = taps[1];
        for (int k = 0; k <= radius; k++) {
            double own = taps[k];
            taps[k] = (k == 0) + term_ratio(series, n) * (2 * own - before - taps[k + 1]);
            before = own;
        }
    }
    return jumps_filter(steps, on, (JumpFilter){jumps_passage(steps, axis), radius, taps}, source);
}

static int ratio_of(const Steps *steps, int axis) {
    return steps->problem->plan.cells[axis] / steps->problem->shape[axis];
}

// What START_INTERPOLANT gives a cell of the mesh from one configured value. The cell is so many after the
// first that lies in that value's own.
static double start_weight(int ratio, int cell) {
    Node nodes[START_TAPS];
    int count = interpolate(&(Lattice){.step = 1}, START_INTERPOLANT, (cell + 0.5) / ratio - 0.5, nodes);
    return nodes[0].index <= 0 && -nodes[0].index < count ? nodes[-nodes[0].index].weight : 0;
}

JumpFilter jumps_start_filter(Steps *steps, int axis) {
    int radius = steps->start_taps[axis] ? (START_TAPS - 1) * ratio_of(steps, axis) / 2 : 0;
    return (JumpFilter){jumps_passage(steps, axis), radius, steps->start_taps[axis]};
}

// The start's filter must give those weights from `ratio` cells of 1. So each weight is the sum of so many
// taps, and the taps follow one by one from the outermost.
void jumps_open(Steps *steps) {
    for (int a = 0; mesh_follows_jumps(steps->problem) && a < steps->problem->dims; a++) {
        int ratio = ratio_of(steps, a);
        if (ratio == 1) continue;
        double *taps = steps->start_taps[a] = queue_take(steps->simulation->queue, NULL, HOST_MEMORY,
                                                         sizeof *taps * START_TAPS * (size_t)ratio);
        for (int k = jumps_start_filter(steps, a).radius; taps && k >= 0; k--)
            taps[k] = taps[k + ratio] + start_weight(ratio, -k) - start_weight(ratio, -k - 1);
    }
}

View jumps_filter_axes(Steps *steps, FilterOfAxis *filter_of, View source) {
    for (int a = 0; a < steps->problem->dims; a++)
        source = jumps_filter(steps, on_samples(steps), filter_of(steps, a), source);
    return source;
}

View jumps_read_along(Steps *steps, CellBox on, int axis, View source) {
    return ratio_of(steps, axis) % 2
               ? source
               : jumps_series(steps, on, axis, SERIES_MIDPOINT, LAGRANGE_TAPS / 2 - 1, source);
}

View jumps_for_reading(Steps *steps, View source) {
    for (int a = 0; mesh_follows_jumps(steps->problem) && a < steps->problem->dims; a++)
        source = jumps_read_along(steps, on_runs(steps), a, source);
    return source;
}
