// The savings that are tried once a rung passes. All are measured against its truth.
#include "generator/plan/climb.h"
#include "generator/run/cost.h"
#include "kernels/core/row.h"
#include "kernels/steps/mesh.h"
#include "kernels/steps/timing.h"
#include "kernels/steps/wave.h"

// The descent aims at this share of the tolerance, since the last candidate that passes is also the one that
// was luckiest with these pilots.
#define AIM 0.85
#define NARROW_RATIO 1.1 // a mesh so much finer gives radius 4 the error of radius 6

enum { MOST_COARSENINGS = 4 };

typedef struct {
    bool is_tried; // false if the rung would save too little, or need another truth
    bool is_taken;
    double bound;
} Attempt;

// Takes a rung that costs less, if it meets the tolerance too.
static bool try_cheaper(Climb *climb, Rung rung, Attempt *attempt) {
    Search *search = climb->search;
    Climb before = *climb;
    Problem planned = search->planned, cheaper;
    Errors errors = search->errors;
    double gain = search->gain;
    *attempt = (Attempt){0};
    if (!climb_candidate(search, &rung, &cheaper)) return false;
    if (cost_work(&cheaper) > 0.95 * cost_work(&planned) || !climb_truth_serves(climb, rung)) return true;
    climb->rung = rung;
    search_propose(search, &cheaper);
    if (!climb_measure(climb, false)) return false;
    *attempt = (Attempt){true, search->errors.bound <= climb->tolerance, search->errors.bound};
    if (attempt->is_taken) return true;
    before.bias = climb->bias;
    *climb = before;
    search->planned = planned;
    search->errors = errors;
    search->gain = gain;
    return true;
}

// Between a ratio that fails and one that passes, the error is taken to be a power of the ratio. The climb
// may have left a ratio on the scouts' word alone, so a whole one is tried again.
static bool coarsen_mesh(Climb *climb, Miss miss) {
    const Search *search = climb->search;
    bool is_whole = problem_has_sharp_density(search->problem);
    // For a small sample, only a large saving is worth going back for.
    double worth = miss.ratio > 0 && cost_work(&search->planned) < WORTH_TUNING ? 0.8 : 1, failed_work = 0;
    Attempt attempt = {true};
    for (int n = 0; attempt.is_tried && n < MOST_COARSENINGS; n++) {
        Rung rung = climb->rung;
        double bound = fmax(search->errors.bound, 1e-6 * climb->tolerance), order = climb->likely_order;
        if (miss.ratio > 0 && miss.ratio < rung.ratio)
            order = fmax(log_double(fmin(miss.bound, 10) / bound) / log_double(rung.ratio / miss.ratio), 1);
        double share = fmax(power_of(bound / (AIM * climb->tolerance), 1 / order), 0.7);
        rung.ratio = is_whole ? rung.ratio - 1 : share * rung.ratio;
        if (!is_whole) rung.radius = search->planned.plan.radius;
        double work = climb_work(climb, rung, rung.ratio);
        if (work > worth * cost_work(&search->planned) || work < 1.02 * failed_work) break;
        if (!try_cheaper(climb, rung, &attempt)) return false;
        if (!attempt.is_taken) miss = (Miss){rung.ratio, attempt.bound}, failed_work = work;
    }
    return true;
}

// Where interfaces make most of the error, a narrower stencil adds little to it, and a mesh that makes up for
// that may still cost less. One that follows jumps is no coarser than the grid, and can save in no other way.
static bool narrow_stencil(Climb *climb) {
    const Problem *problem = climb->search->problem;
    Rung rung = climb->rung;
    int radius = climb->search->planned.plan.radius;
    rung.radius = radius > 4 ? 4 : 3;
    Attempt attempt = {0};
    bool follows = mesh_follows_jumps(problem);
    if (!follows && (radius != 6 || !problem_has_interfaces(problem) || problem_is_vector(problem)))
        return true;
    if (!try_cheaper(climb, rung, &attempt)) return false;
    rung.ratio *= NARROW_RATIO;
    return follows || attempt.is_taken || try_cheaper(climb, rung, &attempt);
}

// A whole ratio puts each jump in speed on a face. A wide stencil may then do as well as a finer mesh.
static bool align_mesh(Climb *climb) {
    const Problem *problem = climb->search->problem;
    Rung rung = climb->rung;
    rung.ratio = floor(rung.ratio);
    if (rung.ratio < 1 || !problem_has_interfaces(problem) || problem_has_sharp_density(problem)) return true;
    Attempt attempt = {0};
    for (rung.radius = 6; !attempt.is_taken && rung.radius <= MAX_RADIUS; rung.radius += 2)
        if (!try_cheaper(climb, rung, &attempt)) return false;
    return true;
}

// Fewer steps need be kept where they are far shorter than the sources' periods.
static bool widen_stride(Climb *climb) {
    Search *search = climb->search;
    const Range *speed = &search->problem->bounds.maps[FIRST_MATERIAL];
    double slowest = slowest_speed(search->problem->equation, &search->problem->bounds);
    // A start's shortest waves may come from a faster medium, while a shot's keep its wavelet's frequency.
    double faster = search->problem->shots ? 1 : sqrt(speed->high / speed->low);
    double radians = search->pilots.hardest.wavenumber * slowest * faster * search->planned.plan.dt *
                     sqrt(log_double(4 / climb->tolerance));
    Rung best = climb->rung, rung = best;
    Problem planned = search->planned;
    double least = cost_work(&planned);
    for (rung.stride++; rung.stride <= MOST_STRIDE && rung.stride * radians < 0.45 * TWO_PI; rung.stride++) {
        planned.plan.stride = rung.stride;
        if (cost_work(&planned) < least) least = cost_work(&planned), best = rung;
    }
    Attempt attempt = {0};
    for (; best.stride > climb->rung.stride; best.stride = (best.stride + climb->rung.stride) / 2)
        if (!try_cheaper(climb, best, &attempt)) return false;
    return true;
}

bool climb_down(Climb *climb, Miss miss) {
    return narrow_stencil(climb) && coarsen_mesh(climb, miss) && align_mesh(climb) && widen_stride(climb);
}
