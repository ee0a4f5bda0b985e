#include "generator/plan/climb.h"

#include "generator/run/cost.h"
#include "kernels/core/row.h"
#include "kernels/steps/mesh.h"
#include "kernels/steps/wave.h"

#define LAYER_SHARE 0.4 // the absorbing layer's reflections may use this share of the tolerance
// A sample may take this many times the work of one on the configured grid, or on the grid that its waves
// need.
#define MOST_REFINING 64
#define MOST_FIRST_WORK 2e12
// Beside jumps, much of the configured grid's error lies in the cells at corners, and no finer mesh shares
// that.
#define FIRST_GAIN 1.15
#define SECOND_GAIN 1.4  // the same bound on Search.gain for a mesh twice as fine, among obstacles
#define SLOW_SOLID 8     // beyond this ratio of speeds, a medium's slow parts count as solids
#define COARSE_SHARE 0.8 // the mesh that times a ring-down has this share of guess_ratio

// In tolerances. A bound that the scouts give fails for sure beyond the first, or beyond the second once it
// is known how they compare with all pilots.
#define CLEAR_MISS 1.4
#define KNOWN_MISS 1.1
#define NEAR_MISS 1.3
#define POOR_SCOUTS 1.25 // all pilots' bound over theirs

enum { MOST_CLIMBS = 12, DURATION_PILOTS = 2, MOST_PILOTS = 48 };
enum { USUAL_CANDIDATES = 3 }; // that all pilots are solved with

// ---- Trying a rung

bool climb_candidate(const Search *search, Rung *rung, Problem *planned) {
    return with_steps(search->problem, search->pilots.hardest, rung, planned) ||
           error_set(search->error, ERROR_USAGE,
                     "its waves need a grid or a number of steps that is past the limits; check the units of "
                     "grid.spacing, the speeds and the frequencies, or end the run sooner");
}

double climb_work(const Climb *climb, Rung rung, double ratio) {
    Problem planned;
    rung.ratio = ratio;
    return with_steps(climb->search->problem, climb->search->pilots.hardest, &rung, &planned)
               ? cost_work(&planned)
               : INFINITY;
}

// Two rungs more of layer are most of the work on a small mesh. One will do if the candidate's own layer is
// well within its share.
static bool make_truth(const Climb *climb, Rung *rung, Problem *truth) {
    const Search *search = climb->search;
    Rung thin = {climb->gap * climb->rung.ratio, climb->rung.layer + 1, 2, climb->rung.relaxations,
                 climb->rung.loss_band};
    *rung = thin;
    rung->layer++;
    Problem cheaper;
    if (!with_best_steps(search->problem, search->pilots.hardest, rung, truth) ||
        !with_best_steps(search->problem, search->pilots.hardest, &thin, &cheaper))
        return error_set(
            search->error, ERROR_USAGE,
            "no finer grid is within the limits, so its error cannot be measured; name a solver.scheme");
    if (climb->layer_error < LAYER_SHARE / 2 * climb->tolerance &&
        cost_work(&cheaper) < 0.8 * cost_work(truth))
        *rung = thin, *truth = cheaper;
    return true;
}

// The work that one pilot costs over the rest of a usual search.
static double pilot_work(const Search *search, const Problem *truth) {
    return search_work(search, truth) + USUAL_CANDIDATES * search_work(search, &search->planned);
}

bool climb_truth_serves(const Climb *climb, Rung rung) {
    return climb->truth_ratio >= climb->least_gap * rung.ratio * (1 - 1e-9) &&
           climb->truth_layer >= rung.layer + 1;
}

// Takes a new truth if it must, and sets the gain.
static bool update_truth(Climb *climb) {
    Search *search = climb->search;
    if (!climb_truth_serves(climb, climb->rung)) {
        Rung rung;
        Problem truth;
        if (!make_truth(climb, &rung, &truth)) return false;
        // A long climb would take minutes with as many pilots as its first rung affords.
        int affordable = search_afford(search, pilot_work(search, &truth), MOST_PILOTS);
        if (affordable < 0.8 * search->pilots.count) pilots_keep(&search->pilots, affordable);
        trial_begin(&search->truth, &truth, &search->pilots);
        climb->truth_ratio = rung.ratio;
        climb->truth_layer = rung.layer;
    }
    search->gain = 1 / (1 - power_of(climb->rung.ratio / climb->truth_ratio, climb->least_order));
    if (mesh_follows_jumps(search->problem) && climb->rung.ratio == 1)
        search->gain = fmin(search->gain, FIRST_GAIN);
    if (search->problem->obstacles && climb->rung.ratio == 2) search->gain = fmin(search->gain, SECOND_GAIN);
    return true;
}

bool climb_measure(Climb *climb, bool is_wanted_whole) {
    Search *search = climb->search;
    if (!update_truth(climb) || !search_measure(search, search->pilots.scouts)) return false;
    climb->scouted = search->errors.bound;
    if (climb->bias > 0) search->errors.bound *= climb->bias;
    climb->is_confirmed =
        is_wanted_whole ||
        search->errors.bound <= (climb->bias > 0 ? KNOWN_MISS : CLEAR_MISS) * climb->tolerance;
    if (!climb->is_confirmed) return true;
    if (!search_measure(search, search->pilots.count)) return false;
    Errors errors = search->errors;
    if (errors.bound > POOR_SCOUTS * climb->scouted && search_promote_worst(search)) {
        if (!search_measure(search, search->pilots.scouts)) return false;
        climb->scouted = search->errors.bound;
        climb->is_layer_scouted = false;
        search->errors = errors;
    }
    climb->bias = isnormal(errors.bound / climb->scouted) ? errors.bound / climb->scouted : 0;
    return true;
}

static bool choose_layer(Climb *climb) {
    climb->layer_ratio = climb->rung.ratio;
    climb->is_layer_scouted = true;
    return search_layer(climb->search, &climb->rung, climb->search->pilots.scouts,
                        LAYER_SHARE * climb->tolerance, 2 * climb->most_work, &climb->layer_error);
}

// The layer is as many cells thick on any mesh, so it sends more back on a finer one: about in proportion.
// Half a rung more halves that. Where it costs next to nothing, it is taken without a trial.
static bool try_rung(Climb *climb) {
    Search *search = climb->search;
    double allowed = LAYER_SHARE * climb->tolerance;
    Problem planned, thicker;
    if (!climb_candidate(search, &climb->rung, &planned)) return false;
    double growth = climb->layer_ratio > 0 ? climb->rung.ratio / climb->layer_ratio : 0;
    Rung more = climb->rung;
    more.layer += 0.5;
    if (growth * climb->layer_error > allowed && climb_candidate(search, &more, &thicker) &&
        cost_work(&thicker) < 1.02 * cost_work(&planned)) {
        climb->rung = more;
        planned = thicker;
        climb->layer_error /= 2;
    }
    search_propose(search, &planned);
    bool is_in_doubt = growth == 0 || (growth > 1.25 && growth * climb->layer_error > allowed);
    return (!is_in_doubt || choose_layer(climb)) && climb_measure(climb, false);
}

// ---- Climbing until a rung passes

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

// Where a plan with attenuation only just fails, one more term costs less than a finer mesh.
static bool add_relaxation(Climb *climb) {
    double miss = climb->search->errors.bound / climb->tolerance;
    int *terms = &climb->rung.relaxations;
    if (!*terms || *terms == MOST_RELAXATIONS - 1 || miss <= 1 || miss > NEAR_MISS) return true;
    ++*terms;
    return try_rung(climb);
}

// The ratio to try next, or 0 if none that the work affords is likely to pass. `orders` are those that the
// last two climbs showed, the later first.
static double next_ratio(const Climb *climb, int climbs, const double orders[2]) {
    double ratio = climb->rung.ratio, bound = fmin(climb->search->errors.bound, 10);
    double order = fmin(fmax(orders[0], climb->least_order / 1.5), 12);
    double needed = ratio * power_of(1.1 * bound / climb->tolerance, 1 / order);
    double next = fmin(fmax(needed, 1.08 * ratio), 2 * ratio);
    while (next > ratio && climb_work(climb, climb->rung, next) > climb->most_work) next /= 1.05;
    if (problem_has_sharp_density(climb->search->problem))
        next = climb_work(climb, climb->rung, ratio + 1) > climb->most_work ? ratio
                                                                            : fmax(floor(next), ratio + 1);
    // On a coarser mesh than the configured grid, an error that falls slowly may still fall at once.
    double at_best =
        ratio < 2 ? 0 : ratio * power_of(bound / climb->tolerance, 1 / fmax(orders[0], orders[1]));
    bool is_hopeless = climbs > 0 && bound < 0.3 &&
                       climb_work(climb, climb->rung, fmax(needed, at_best)) > 8 * climb->most_work;
    return climbs == MOST_CLIMBS || next < 1.05 * ratio || is_hopeless ? 0 : next;
}

static bool climb_up(Climb *climb, Miss *miss) {
    Search *search = climb->search;
    Errors best = {INFINITY, INFINITY, INFINITY};
    double orders[2] = {climb->likely_order, climb->likely_order};
    for (int climbs = 0; search->errors.bound > climb->tolerance;) {
        if (climb->is_confirmed && search->errors.bound < best.bound) best = search->errors;
        double next = next_ratio(climb, climbs, orders), scouted = fmin(climb->scouted, 10);
        // The layer may be what fails a new scout. And only all pilots can show that no plan passes.
        if (!climb->is_layer_scouted || (next == 0 && !climb->is_confirmed)) {
            if ((!climb->is_layer_scouted && !choose_layer(climb)) || !climb_measure(climb, true))
                return false;
            continue;
        }
        if (next == 0) return refuse(climb, best);
        *miss = (Miss){climb->rung.ratio, search->errors.bound};
        climb->rung.ratio = next;
        if (!try_rung(climb)) return false;
        double fall = scouted / fmin(fmax(climb->scouted, 1e-30), 10);
        orders[1] = orders[0];
        orders[0] = fmax(log_double(fall) / log_double(climb->rung.ratio / miss->ratio), 0.5);
        climbs++;
        // A smooth problem's error may fall more slowly than it should, as with a rough start. The truth then
        // shares more of it.
        if (!problem_has_interfaces(search->problem) && fmax(orders[0], orders[1]) < climb->least_order) {
            climb->least_order = fmax(fmax(orders[0], orders[1]), 2);
            if (!climb_measure(climb, false)) return false;
        }
    }
    return true;
}

// ---- The first rung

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
    if (!climb_candidate(search, &rung, &coarse)) return false;
    if (cost_work(&coarse) > MOST_FIRST_WORK) return true;
    search_propose(search, &coarse);
    if (!search_take_pilots(search, DURATION_PILOTS) ||
        !trial_solve(&search->trial, &search->pilots, search->pilots.count, search->options, search->error))
        return false;
    double sum = 0;
    for (int p = 0; p < search->trial.count; p++) sum += search->trial.pilots[p].duration;
    problem->plan.duration = fmax(problem_end(problem), sum / search->trial.count);
    return true;
}

static double least_order(const Problem *problem) {
    if (mesh_follows_jumps(problem)) return 2;
    // A fluid slips along a solid, which makes each corner between them singular.
    bool has_fluid =
        problem_is_vector(problem) && problem->bounds.maps[problem->equation->shear_speed].low == 0;
    if (problem_has_sharp_density(problem)) return has_fluid ? 1 : 1.4;
    // Each mesh meets a jump in speed in its own way, so a finer one shares little of that error.
    if (problem_has_interfaces(problem)) return problem_has_links(problem) ? 3 : 4.5;
    return has_kinks(problem) ? 2 : 4;
}

static Climb first_climb(Search *search) {
    const Problem *problem = search->problem;
    bool is_rough = problem_has_interfaces(problem) || problem->has_emitters;
    Climb climb = {search,
                   problem->tolerance,
                   .least_order = least_order(problem),
                   .likely_order = is_rough ? 4 : 9,
                   .gap = 1.43,
                   .least_gap = 1.29,
                   .rung = {guess_ratio(problem, search->pilots.hardest), .stride = 2}};
    if (is_rough || has_kinks(problem)) climb.gap = 1.6, climb.least_gap = 1.33;
    if (problem_has_sharp_density(problem)) climb.gap = climb.least_gap = 1.5, climb.likely_order = 2;
    climb.rung.layer = least_layer(problem, climb.rung.ratio);
    return climb;
}

// More pilots narrow the margin. That pays where the error falls slowly and the mesh is free to follow it.
// Elsewhere half of the budget is left for a climb.
static bool take_first_pilots(Climb *climb) {
    Search *search = climb->search;
    Rung rung;
    Problem truth;
    if (!make_truth(climb, &rung, &truth)) return false;
    double work = pilot_work(search, &truth);
    bool pays = problem_has_interfaces(search->problem) && !problem_has_sharp_density(search->problem) &&
                cost_work(&search->planned) > WORTH_TUNING;
    return search_take_pilots(search, pays ? search_afford(search, 1.3 * work, MOST_PILOTS)
                                           : search_afford(search, 2 * work, USUAL_PILOTS));
}

bool search_steps(Search *search) {
    const Problem *problem = search->problem;
    if (problem->frequency_count && !find_duration(search)) return false;
    Climb climb = first_climb(search);
    if (!climb_candidate(search, &climb.rung, &search->planned)) return false;
    double work = cost_work(&search->planned);
    if (work > MOST_FIRST_WORK)
        return error_set(search->error, ERROR_USAGE,
                         "a sample would take about %.1g cell updates, which is too many to plan for; end "
                         "the run sooner, use wider sources or a lower frequency, or name a solver.scheme",
                         work * problem_runs(&search->pilots.ensemble->problem) / problem_runs(problem));
    climb.most_work =
        fmax(USUAL_WORK / 4, MOST_REFINING * fmax(work, fmin(climb_work(&climb, climb.rung, 1), 8 * work)));
    Miss miss = {0};
    return take_first_pilots(&climb) && search_attenuation(search, &climb.rung) && try_rung(&climb) &&
           add_relaxation(&climb) && climb_up(&climb, &miss) && climb_down(&climb, miss);
}
