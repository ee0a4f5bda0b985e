#include "kernels/probes/growth.h"

#include "kernels/core/equation.h"
#include "kernels/steps/operations.def"

// A run counts as growing if a squared norm rises by this factor. Trapped waves beat, but move it by less.
#define RISE 16
// The norm must also pass this share of its early peak, which what the absorbing layer sends back does not.
#define REMNANT 1e-4

// Within the stability limit only rounding or the layer can feed a wave. That is too slow to show in fewer
// steps, and in more, measuring costs next to nothing. A solid's guided waves can grow sooner.
enum { LONG_RUN_STEPS = 4096, VALUES = NORMS * NORM_LANES };

void growth_lay_out(Growth *growth, const Problem *problem, const Mesh *mesh, Arena *arena) {
    *growth = (Growth){.runs = arena->samples};
    bool is_quick = problem_is_vector(problem) && problem_has_side(problem, SIDE_OPEN);
    if (problem->equation->is_parabolic || problem_steps_taken(problem) < LONG_RUN_STEPS / (is_quick ? 4 : 1))
        return;
    growth->norms.has_factor = problem->equation->has_waves;
    growth->interval = problem_steps_taken(problem) / GROWTH_CHECKS;
    size_t bytes = sizeof(double) * VALUES * (size_t)arena->samples;
    growth->norms.totals = arena_take(arena, bytes);
    growth->norms.by_plane = arena_take(arena, bytes * (size_t)mesh->axes[0].lattice.cells);
}

void growth_open(Growth *growth, Queue *queue) {
    if (growth->interval)
        growth->measured = queue->device.backend->allocate_staging(queue, sizeof(double) * GROWTH_CHECKS *
                                                                              VALUES * (size_t)growth->runs);
}

void growth_close(Growth *growth, const Device *device) {
    if (growth->measured) device->backend->release_staging(device, growth->measured);
}

int64_t growth_next_check(const Growth *growth, const Wave *wave) {
    int64_t done = growth->interval ? wave->step / growth->interval : GROWTH_CHECKS;
    return done < GROWTH_CHECKS ? (done + 1) * growth->interval : INT64_MAX;
}

static double *measured_at(const Growth *growth, int64_t check, int run) {
    return growth->measured + ((check - 1) * growth->runs + run) * VALUES;
}

void norms_measure(const Norms *norms, Simulation *simulation) {
    const Wave *wave = &norms->wave;
    simulation_run(simulation, plane_norms_operation,
                   (Rows){wave->runs, {wave->mesh.axes[0].lattice.cells, 1}}, norms);
    simulation_run(simulation, total_norms_operation, (Rows){wave->runs, {1, 1}}, norms);
}

void growth_measure(Growth *growth, Simulation *simulation, const Wave *wave) {
    growth->norms.wave = *wave;
    norms_measure(&growth->norms, simulation);
    Queue *queue = simulation->queue;
    if (!queue_halted(queue))
        queue->device.backend->download(queue, measured_at(growth, wave->step / growth->interval, 0),
                                        growth->norms.totals, sizeof(double) * VALUES * (size_t)wave->runs);
}

static double highest(const Growth *growth, const Wave *wave, int run, int norm, int first, int last) {
    int components = wave->mesh.components;
    run += run / wave->shots * (components - 1) * wave->shots;
    double most = 0;
    for (int check = first; check <= last; check++) {
        double sum = 0;
        for (int c = 0; c < components; c++)
            for (int lane = 0; lane < NORM_LANES; lane++)
                sum += measured_at(growth, check, run + c * wave->shots)[norm * NORM_LANES + lane];
        most = fmax(most, sum);
    }
    return most;
}

// The last quarter of the run is held against the second, or against the first checks where nothing feeds or
// drains the field. A standing wave passes from one norm to the other, so it has grown only if both have.
bool growth_is_seen(const Growth *growth, const Wave *wave, int run, int64_t quiet_step) {
    enum { QUARTER = GROWTH_CHECKS / 4 };
    if (!growth->interval || quiet_step > QUARTER * growth->interval) return false;
    int first = growth->norms.has_factor ? QUARTER : 1;
    for (int norm = 0; norm < NORMS; norm++) {
        double late = highest(growth, wave, run, norm, 3 * QUARTER, GROWTH_CHECKS);
        if (late <= RISE * highest(growth, wave, run, norm, first, 2 * first) ||
            late <= REMNANT * highest(growth, wave, run, norm, 1, QUARTER))
            return false;
    }
    return true;
}
