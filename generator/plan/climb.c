// The search for the coarsest mesh, and the thinnest layer, whose steps meet the tolerance.
#include "generator/plan/search.h"
#include "generator/run/cost.h"
#include "kernels/core/row.h"
#include "kernels/steps/mesh.h"
#include "kernels/steps/timing.h"
#include "kernels/steps/wave.h"

#define LAYER_SHARE 0.4 // of the tolerance
// A sample may take this many times the work of one on the configured grid, or on the grid that its waves
// need.
#define MOST_REFINING 64
#define MOST_FIRST_WORK 2e12
// Beside jumps, much of the configured grid's error lies in the cells at corners, and no finer mesh shares
// that.
#define FIRST_GAIN 1.15
#define SECOND_GAIN 1.4 // likewise for a mesh twice as fine, among obstacles
#define SLOW_SOLID 8    // a ratio of speeds
#define NEAR_MISS 1.3   // times the tolerance
#define WORK_A_PILOT 25 // in samples, over a usual search

#define NARROW_RATIO 1.1 // a mesh so much finer gives radius 4 the error of radius 6
#define COARSE_SHARE 0.8 // of the first guess at the ratio

enum { MOST_CLIMBS = 12, DURATION_PILOTS = 2 };

typedef struct {
    Search *search;
    double tolerance, most_work;
    double order; // the least power of the spacing at which the error is known to fall
    double gap;   // the truth's mesh is at least so many times as fine as a candidate's
    Rung rung;
    double truth_ratio, layer_ratio; // at which the truth was solved, and the layer was chosen
    double truth_layer, layer_error;
} Climb;

static bool make_candidate(const Search *search, Rung *rung, Problem *planned) {
    return with_steps(search->problem, search->pilots.hardest, rung, planned) ||
           error_set(search->error, ERROR_USAGE,
                     "its waves need a grid or a number of steps that is past the limits; check the units of "
                     "grid.spacing, the speeds and the frequencies, or end the run sooner");
}

static double work_at(const Climb *climb, double ratio) {
    Rung rung = climb->rung;
    Problem planned;
    rung.ratio = ratio;
    return with_steps(climb->search->problem, climb->search->pilots.hardest, &rung, &planned)
               ? cost_work(&planned)
               : INFINITY;
}

// Solves the pilots again if the truth is too coarse for the rung. It is made a little finer than it must be,
// so that it serves the next candidate too.
static bool update_truth(Climb *climb) {
    Search *search = climb->search;
    double layer = climb->rung.layer + 2;
    if (climb->truth_ratio < climb->gap * climb->rung.ratio * (1 - 1e-9) ||
        climb->truth_layer < climb->rung.layer + 1) {
        bool is_whole = problem_has_sharp_density(search->problem);
        Rung rung = {climb->gap * climb->rung.ratio * (is_whole ? 1 : 1.1), layer, 2, climb->rung.relaxations,
                     climb->rung.loss_band};
        Problem best;
        if (!with_best_steps(search->problem, search->pilots.hardest, &rung, &best))
            return error_set(
                search->error, ERROR_USAGE,
                "no finer grid is within the limits, so its error cannot be measured; name a solver.scheme");
        if (!search_solve(search, &search->truth, &best)) return false;
        climb->truth_ratio = rung.ratio;
        climb->truth_layer = layer;
    }
    search->gain = 1 / (1 - power_of(climb->rung.ratio / climb->truth_ratio, climb->order));
    if (mesh_follows_jumps(search->problem) && climb->rung.ratio == 1)
        search->gain = fmin(search->gain, FIRST_GAIN);
    if (search->problem->obstacles && climb->rung.ratio == 2) search->gain = fmin(search->gain, SECOND_GAIN);
    return true;
}

// The layer is as many cells thick on any mesh, so it is chosen anew for a much finer one.
static bool try_rung(Climb *climb) {
    Search *search = climb->search;
    bool needs_layer =
        problem_has_side(search->problem, SIDE_OPEN) && climb->rung.ratio > 1.5 * climb->layer_ratio;
    if (!make_candidate(search, &climb->rung, &search->planned)) return false;
    if (!needs_layer) return update_truth(climb) && search_try(search);
    if (!search_layer(search, &climb->rung, LAYER_SHARE * climb->tolerance, 2 * climb->most_work,
                      &climb->layer_error) ||
        !update_truth(climb))
        return false;
    climb->layer_ratio = climb->rung.ratio;
    search_measure(search);
    return true;
}

static double rounded_up(double value) {
    double unit = 1;
    while (value < 10 * unit) unit /= 10;
    return fmin(ceil(value / unit) * unit, 1);
}

static const char *explain(const Climb *climb) {
    const Problem *problem = climb->search->problem;
    if (climb->search->pilots.hardest.tails > climb->tolerance && !problem_has_sharp_density(problem))
        return "the start is as rough as its cells, or does not fade to zero towards an open side";
    if (climb->layer_error > climb->tolerance) return "the absorbing layer sends too much back";
    if (problem->obstacles)
        return "waves meet the corners of obstacles, where the error falls only slowly with the spacing";
    if (mesh_follows_jumps(problem) &&
        problem_contrast(problem, &problem->bounds, FIRST_MATERIAL) > SLOW_SOLID)
        return "waves are far shorter in the slowest medium than in the fastest; if that stands for a solid, "
               "make it one of medium.obstacles";
    if (problem_is_vector(problem) && problem_has_interfaces(problem))
        return "waves meet interfaces, where the error falls only slowly with the spacing, above all beside "
               "a fluid";
    if (problem_has_sharp_density(problem))
        return "waves meet jumps in density, where the error falls only slowly with the spacing";
    if (problem->frequency_count && !problem_has_interfaces(problem))
        return "values lie close to a shot, or waves resonate for long";
    if (problem->has_emitters && !problem_has_interfaces(problem))
        return "values lie close to an emitter, or its wavelet starts or ends abruptly";
    if (problem_has_interfaces(problem))
        return "waves meet jumps in speed, beyond which they can be very short";
    return "the start or the medium has waves as short as its cells";
}

static bool refuse(const Climb *climb, Errors best) {
    return error_set(
        climb->search->error, ERROR_USAGE,
        "solver.tolerance: no affordable grid reaches a label error of %g, because %s. gen can reach about "
        "%.2g; the worst sample is then %.2g off. To accept that, set solver.tolerance to %g",
        climb->tolerance, explain(climb), best.mean, best.largest, rounded_up(1.25 * best.bound));
}

// The highest ratio up to `wanted` that the work affords.
static double affordable_ratio(const Climb *climb, double wanted) {
    while (wanted > climb->rung.ratio && work_at(climb, wanted) > climb->most_work) wanted /= 1.05;
    return wanted;
}

// A long climb would take minutes with as many pilots as its first rung affords.
static bool thin_pilots(Climb *climb) {
    Search *search = climb->search;
    double work = WORK_A_PILOT * work_at(climb, climb->rung.ratio) / 8;
    if (work * search->pilots.count < 1.5 * USUAL_WORK) return true;
    int before = search->pilots.count;
    if (!search_choose_pilots(search, work)) return false;
    if (search->pilots.count != before) climb->truth_ratio = 0;
    return true;
}

// Where a plan with attenuation only just fails, one more term costs less than a finer mesh.
static bool add_relaxation(Climb *climb) {
    double miss = climb->search->errors.bound / climb->tolerance;
    int *terms = &climb->rung.relaxations;
    if (!*terms || *terms == MOST_RELAXATIONS - 1 || miss <= 1 || miss > NEAR_MISS) return true;
    ++*terms;
    return try_rung(climb);
}

// `order` starts as a guess at how fast the error falls, and is then measured.
static bool climb_up(Climb *climb, double order) {
    Search *search = climb->search;
    Errors best = search->errors;
    double measured[2] = {order, order}; // over the last two climbs
    for (int n = 0; search->errors.bound > climb->tolerance; n++) {
        double ratio = climb->rung.ratio, bound = fmin(search->errors.bound, 10);
        double needed = ratio * power_of(1.1 * bound / climb->tolerance, 1 / order);
        double next = affordable_ratio(climb, fmin(fmax(needed, 1.1 * ratio), 2 * ratio));
        // On a coarser mesh than the configured grid, an error that falls slowly may still fall at once.
        double at_best =
            ratio < 2 ? 0 : ratio * power_of(bound / climb->tolerance, 1 / fmax(measured[0], measured[1]));
        bool is_hopeless =
            n > 0 && bound < 0.3 && work_at(climb, fmax(needed, at_best)) > 8 * climb->most_work;
        if (problem_has_sharp_density(search->problem))
            next = work_at(climb, ratio + 1) > climb->most_work ? ratio : fmax(floor(next), ratio + 1);
        if (n == MOST_CLIMBS || next < 1.05 * ratio || is_hopeless) return refuse(climb, best);
        climb->rung.ratio = next;
        if (!thin_pilots(climb)) return false;
        if (!try_rung(climb)) return false;
        if (search->errors.bound < best.bound) best = search->errors;
        double fall = bound / fmin(fmax(search->errors.bound, 1e-30), 10);
        measured[n % 2] = fmax(log_double(fall) / log_double(climb->rung.ratio / ratio), 0.5);
        order = fmin(fmax(measured[n % 2], climb->order / 2), 12);
    }
    return true;
}

// Takes a rung that costs less, if it meets the tolerance too. The truth in hand serves it.
static bool try_cheaper(Climb *climb, Rung rung, bool *is_taken) {
    Search *search = climb->search;
    Climb before = *climb;
    Problem planned = search->planned, cheaper;
    Errors errors = search->errors;
    double gain = search->gain;
    *is_taken = false;
    if (!make_candidate(search, &rung, &cheaper)) return false;
    if (cost_work(&cheaper) > 0.95 * cost_work(&planned)) return true;
    climb->rung = rung;
    if (!try_rung(climb)) return false;
    *is_taken = search->errors.bound <= climb->tolerance;
    if (*is_taken) return true;
    *climb = before;
    search->planned = planned;
    search->errors = errors;
    search->gain = gain;
    return true;
}

static bool climb_down(Climb *climb, double order) {
    Search *search = climb->search;
    bool is_taken = true;
    for (int n = 0; is_taken && n < 3; n++) {
        Rung rung = climb->rung;
        rung.ratio *=
            fmax(power_of(fmax(1.2 * search->errors.bound / climb->tolerance, 1e-6), 1 / order), 0.7);
        if (!try_cheaper(climb, rung, &is_taken)) return false;
    }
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
    bool is_taken = false;
    if (!try_cheaper(climb, best, &is_taken)) return false;
    best.stride = (best.stride + climb->rung.stride) / 2;
    return is_taken || try_cheaper(climb, best, &is_taken);
}

// Where interfaces make most of the error, a narrower stencil adds little to it, and a mesh that makes up for
// that may still cost less. One that follows jumps is no coarser than the grid, and can save in no other way.
static bool narrow_stencil(Climb *climb) {
    const Problem *problem = climb->search->problem;
    Rung rung = climb->rung;
    int radius = climb->search->planned.plan.radius;
    rung.radius = radius > 4 ? 4 : 3;
    bool is_taken = false, follows = mesh_follows_jumps(problem);
    if (!follows && (radius != 6 || !problem_has_interfaces(problem) || problem_is_vector(problem)))
        return true;
    if (climb->search->errors.bound <= 0.8 * climb->tolerance && !try_cheaper(climb, rung, &is_taken))
        return false;
    rung.ratio *= NARROW_RATIO;
    return follows || is_taken || try_cheaper(climb, rung, &is_taken);
}

// Mirrored in a side or continued beyond it, even a smooth medium has a kink, whose error is of second order.
// A solid's free side is hardly better.
// Nor is a start that moves in a medium that attenuates.
static bool has_kinks(const Problem *problem) {
    if (problem->starts_moving && problem_loss_map(problem)) return true;
    if (problem_is_vector(problem) && problem_has_side(problem, SIDE_FREE)) return true;
    bool varies = problem->variation[FIRST_MATERIAL] == VARIES_BY_CELL || problem_has_links(problem);
    for (int a = 0; varies && a < problem->dims; a++)
        if (!problem_is_periodic(problem, a)) return true;
    return false;
}

// A shot's length decides its cost, its layer and how far its waves go. A few pilots on a coarse mesh show
// it.
static bool find_duration(Search *search) {
    Problem *problem = search->problem, coarse;
    problem->plan.duration = 0;
    Rung rung = {COARSE_SHARE * guess_ratio(problem, search->pilots.hardest)};
    rung.layer = least_layer(problem, rung.ratio) + 1;
    guess_attenuation(search, &rung);
    if (!make_candidate(search, &rung, &coarse)) return false;
    if (cost_work(&coarse) > MOST_FIRST_WORK) return true;
    if (!search_take_pilots(search, DURATION_PILOTS) || !search_solve(search, &search->trial, &coarse))
        return false;
    double sum = 0;
    for (int p = 0; p < search->trial.count; p++) sum += search->trial.durations[p];
    problem->plan.duration = fmax(problem_end(problem), sum / search->trial.count);
    return true;
}

bool search_steps(Search *search) {
    const Problem *problem = search->problem;
    if (problem->frequency_count && !find_duration(search)) return false;
    bool is_sharp = problem_has_interfaces(problem), has_sharp_density = problem_has_sharp_density(problem);
    // A fluid slips along a solid, which makes each corner between them singular.
    bool has_fluid =
        problem_is_vector(problem) && problem->bounds.maps[problem->equation->shear_speed].low == 0;
    Climb climb = {search, problem->tolerance,
                   .order = mesh_follows_jumps(problem) ? 2
                            : has_sharp_density         ? (has_fluid ? 1 : 1.4)
                            : is_sharp                  ? 3
                            : has_kinks(problem)        ? 2
                                                        : 4,
                   .gap = is_sharp || has_sharp_density || problem->has_emitters || has_kinks(problem) ? 1.5
                                                                                                       : 1.3,
                   .rung = {guess_ratio(problem, search->pilots.hardest), .stride = 2}};
    climb.rung.layer = least_layer(problem, climb.rung.ratio);
    if (!make_candidate(search, &climb.rung, &search->planned)) return false;
    double work = cost_work(&search->planned);
    if (work > MOST_FIRST_WORK)
        return error_set(search->error, ERROR_USAGE,
                         "a sample would take about %.1g cell updates, which is too many to plan for; end "
                         "the run sooner, use wider "
                         "sources or a lower frequency, or name a solver.scheme",
                         work);
    climb.most_work = fmax(USUAL_WORK / 4, MOST_REFINING * fmax(work, fmin(work_at(&climb, 1), 8 * work)));
    double order = has_sharp_density ? 2 : is_sharp || problem->has_emitters ? 4 : 9;
    if (!search_choose_pilots(search, WORK_A_PILOT * work * (is_sharp || problem->frequency_count ? 2 : 1)) ||
        !search_attenuation(search, &climb.rung) || !try_rung(&climb) || !add_relaxation(&climb))
        return false;
    bool is_met = search->errors.bound <= climb.tolerance;
    return (is_met ? climb_down(&climb, fmax(order, 7)) : climb_up(&climb, order)) &&
           narrow_stencil(&climb) && widen_stride(&climb);
}
