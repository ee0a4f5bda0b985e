#include "generator/run/cost.h"

#include "kernels/chebyshev/segments.h"
#include "kernels/solver/solver.h"
#include "kernels/spectral/spectral.h"

#include <math.h>

// For each cell.
#define TRANSFORM_WORK 200
#define AVERAGING_WORK 150
// Of chebyshev's sums: a term of the only sum; and with many sums, a term, and a step's copy into the
// history.
#define LONE_TERM_WORK 0.4
#define TERM_WORK 0.12
#define HISTORY_WORK 0.6
// Work a second. docs/cluster.md says how far to trust them.
#define CORE_RATE 4e9
#define GPU_RATE (100 * CORE_RATE)
// Bytes a second.
#define GZIP_RATE 60e6 // of a core
#define DISK_RATE 500e6

static double summing_work(const Problem *problem, SegmentTotals totals) {
    if (problem->shots) return 0;
    int components = 1;
    for (int f = 1; f < MAX_FIELDS; f++) components += problem->stores[f] ? field_components(problem, f) : 0;
    return components * (problem->frames > 3 ? TERM_WORK * totals.terms + HISTORY_WORK * totals.steps
                                             : LONE_TERM_WORK * totals.terms);
}

static double stencil_work(const Problem *configured, const Problem *problem) {
    const Stepper *steppers[MAX_STEPPERS];
    setup_steppers(configured, &(Device){.backend = cpu_backend()}, steppers);
    double a_step = steppers[0]->work(problem), work = a_step * (double)problem->steps;
    if (problem->scheme == SCHEME_CHEBYSHEV) {
        SegmentTotals totals = segment_totals(problem);
        work = a_step * totals.steps + summing_work(problem, totals);
    }
    if (problem->sampling == SAMPLING_AVERAGE && problem_has_interfaces(problem)) work += AVERAGING_WORK;
    Grid grid = grid_from_problem(problem);
    for (int a = 0; a < problem->dims; a++) work *= grid.axes[a].cells;
    if (problem->scheme == SCHEME_CHEBYSHEV)
        work += TERM_WORK * segment_totals(problem).trace_terms * problem->receivers;
    return work * problem_runs(problem);
}

double cost_work(const Problem *problem) {
    Problem fine = problem_refined(problem);
    if (problem->engine != ENGINE_SPECTRAL) return stencil_work(problem, &fine);
    return (problem->precision == FLOAT64 ? 2 : 1) * TRANSFORM_WORK * spectral_box_cells(&fine) *
           (problem->frames - 1);
}

double cost_seconds(const Problem *problem, int64_t samples, int64_t cpus, int64_t gpus) {
    double work = cost_work(problem);
    // Each core or GPU works on samples of its own, so more of them do not shorten one sample.
    return ceil((double)samples / (double)(gpus ? gpus : cpus)) * work / (gpus ? GPU_RATE : CORE_RATE);
}

double cost_storing_seconds(const Problem *problem, int64_t samples, int64_t cpus, bool compresses) {
    double bytes = (double)output_sample_bytes(problem);
    return (double)samples * bytes / DISK_RATE +
           (compresses ? ceil((double)samples / (double)cpus) * bytes / GZIP_RATE : 0);
}
