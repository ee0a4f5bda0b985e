// Only emitters feed a sample once it has started, so any other rise of the field shows that the steps are
// unstable.
#include "kernels/probes/probes.h"

// A run counts as growing if a squared norm rises by this factor. Trapped waves beat, but move it by less.
#define RISE 16
// The norm must also pass this share of its early peak, which what the absorbing layer sends back does not.
#define REMNANT 1e-4

// Within the stability limit only rounding or the layer can feed a wave. That is too slow to show in fewer
// steps, and in more, measuring costs next to nothing. A solid's guided waves can grow sooner.
enum { LONG_RUN_STEPS = 4096, GROWTH_CHECKS = 32 };

static Growth *growth_of(const Steps *steps) {
    return &((Probes *)steps)->growth;
}

static bool lay_out(Steps *steps, Arena *arena) {
    const Problem *problem = steps->problem;
    bool is_quick = problem_is_vector(problem) && problem_has_side(problem, SIDE_OPEN);
    if (problem->equation->is_parabolic || problem_steps_taken(problem) < LONG_RUN_STEPS / (is_quick ? 4 : 1))
        return false;
    Growth *growth = growth_of(steps);
    *growth = (Growth){problem_steps_taken(problem) / GROWTH_CHECKS,
                       arena->samples,
                       {.has_factor = problem->equation->has_waves}};
    size_t bytes = NORM_BYTES * (size_t)arena->samples;
    growth->norms.totals = arena_take(arena, bytes);
    growth->norms.by_plane = arena_take(arena, bytes * (size_t)steps->wave.mesh.axes[0].lattice.cells);
    return true;
}

static void open_growth(Steps *steps) {
    Growth *growth = growth_of(steps);
    growth->measured = queue_take(steps->simulation->queue, NULL, STAGING_MEMORY,
                                  NORM_BYTES * (size_t)growth->runs * GROWTH_CHECKS);
}

static int64_t next_check(Steps *steps) {
    int64_t interval = growth_of(steps)->interval, done = steps->wave.step / interval;
    return done < GROWTH_CHECKS ? (done + 1) * interval : 0;
}

static double *measured_at(const Growth *growth, int64_t check, int run) {
    return growth->measured + ((check - 1) * growth->runs + run) * NORMS * NORM_LANES;
}

void norms_measure(const Norms *norms, Simulation *simulation) {
    const Wave *wave = &norms->wave;
    simulation_run(simulation, plane_norms_operation,
                   (Rows){wave->runs, {wave->mesh.axes[0].lattice.cells, 1}}, norms);
    simulation_run(simulation, total_norms_operation, (Rows){wave->runs, {1, 1}}, norms);
}

static void measure(Steps *steps) {
    Growth *growth = growth_of(steps);
    growth->norms.wave = steps->wave;
    norms_measure(&growth->norms, steps->simulation);
    queue_download(steps->simulation->queue, measured_at(growth, steps->wave.step / growth->interval, 0),
                   growth->norms.totals, NORM_BYTES * (size_t)steps->wave.runs);
}

// Over some checks, of all the run's components together.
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

// The last quarter of the run is compared with the second; or without waves, which emitters could feed, with
// the first two checks. A standing wave passes from one norm to the other, so it has grown only if both have.
static RunReport report(Steps *steps, int run) {
    enum { QUARTER = GROWTH_CHECKS / 4 };
    const Growth *growth = growth_of(steps);
    const Wave *wave = &steps->wave;
    if (survey_quiet_step(steps, run) > QUARTER * growth->interval) return (RunReport){FAULT_NONE};
    int first = growth->norms.has_factor ? QUARTER : 1;
    for (int norm = 0; norm < NORMS; norm++) {
        double late = highest(growth, wave, run, norm, 3 * QUARTER, GROWTH_CHECKS);
        if (late <= RISE * highest(growth, wave, run, norm, first, 2 * first) ||
            late <= REMNANT * highest(growth, wave, run, norm, 1, QUARTER))
            return (RunReport){FAULT_NONE};
    }
    return (RunReport){FAULT_GROWTH};
}

const Probe growth_probe = {lay_out, {[ON_OPEN] = open_growth}, next_check, measure, .report = report};
