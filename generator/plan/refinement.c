// The search for the cheapest mesh, stencil, layer and stride whose steps meet the tolerance.
//
// A candidate's error is its distance from a reference on a finer mesh, which costs about ten candidates. So
// the search first refines the mesh until it passes, and that mesh's reference then serves all cheaper
// candidates. The screening pilots try each candidate first, and the others are solved only if it may pass.
#include "generator/plan/search.h"
#include "generator/run/cost.h"
#include "kernels/steps/mesh.h"
#include "kernels/steps/timing.h"
#include "kernels/steps/wave.h"

#define LAYER_SHARE 0.4 // the absorbing layer's reflections may use this share of the tolerance
// A sample may take this many times the work of one on the configured grid, or on the grid that its waves
// need.
#define MOST_REFINING 64
#define MOST_FIRST_WORK 2e12
#define WORTH_TUNING 1.5e6 // a sample's work; with less, drawing and storing it take as long
// Beside jumps, the grid's error lies mostly in corner cells, and a finer mesh does not share it. So
// Search.gain is limited: to the first value at a ratio of 1, and to the second among obstacles at a ratio of
// 2.
#define FIRST_GAIN 1.15
#define SECOND_GAIN 1.4
#define COARSE_SHARE 0.8 // the mesh that times a ring-down has this share of guess_ratio
#define NARROW_RATIO 1.1 // radius 4 on a mesh finer by this factor has the error of radius 6
// These count tolerances. A candidate is rejected if the screening pilots' bound exceeds CLEAR_MISS, or
// KNOWN_MISS once their bias has been measured. Within NEAR_MISS, one more term of attenuation is tried.
#define CLEAR_MISS 1.4
#define KNOWN_MISS 1.1
#define NEAR_MISS 1.3
// Coarsening aims below the tolerance, since the coarsest candidate that passes may owe that to these pilots.
#define AIM 0.85
#define POOR_SCREENING 1.25 // above this bias, the worst pilot becomes a screening one

enum { MOST_REFINEMENTS = 12, MOST_COARSENINGS = 4, DURATION_PILOTS = 2, MOST_PILOTS = 48 };
enum { USUAL_CANDIDATES = 3 }; // a usual search solves all pilots with this many candidates

typedef struct {
    Search *search;
    double tolerance, most_work;
    Convergence expected;
    Candidate candidate, reference;  // those of Search.planned and Search.reference
    double layer_ratio, layer_error; // the ratio at which the layer was chosen, and its reflection there
    bool is_layer_screened;          // the present screening pilots have tested the layer
    double screened;                 // the candidate's bound from the screening pilots
    double bias;                     // the latest bound from all pilots, over `screened`; or 0
    bool is_confirmed;               // Search.errors are those of all pilots
} Refinement;

// A ratio that has failed; or zeros.
typedef struct {
    double ratio, bound;
} Miss;

// ---- Measuring a candidate

static Problem plan_for(Search *search, Candidate *candidate) {
    Problem planned;
    if (!with_steps(search->problem, search->pilots.hardest, candidate, &planned))
        search_refuse(
            search, "its waves need a grid or a number of steps that is past the limits; check the units of "
                    "grid.spacing, the speeds and the frequencies, or end the run sooner");
    return planned;
}

// The candidate's work at another ratio; infinite past the limits.
static double work_at(const Search *search, Candidate candidate, double ratio) {
    Problem planned;
    candidate.ratio = ratio;
    return with_steps(search->problem, search->pilots.hardest, &candidate, &planned) ? cost_work(&planned)
                                                                                     : INFINITY;
}

// The reference's layer is two levels thicker than the candidate's. On a small mesh that is most of the work,
// so one level is used there if the candidate's layer reflects under half of its allowance.
static Candidate make_reference(const Refinement *state) {
    Search *search = state->search;
    Candidate own = state->candidate;
    Candidate thin = {state->expected.gap * own.ratio, own.layer + 1, 2, own.relaxations, own.loss_band},
              thick = thin;
    thick.layer++;
    Problem cheaper;
    if (!with_reference_steps(search->problem, search->pilots.hardest, &thick, &search->reference) ||
        !with_reference_steps(search->problem, search->pilots.hardest, &thin, &cheaper))
        search_refuse(
            search,
            "no finer grid is within the limits, so its error cannot be measured; name a solver.scheme");
    if (state->layer_error >= LAYER_SHARE / 2 * state->tolerance ||
        cost_work(&cheaper) >= 0.8 * cost_work(&search->reference))
        return thick;
    search->reference = cheaper;
    return thin;
}

// Whether the reference in hand is fine enough for the candidate, and its layer thick enough.
static bool reference_serves(const Refinement *state, Candidate candidate) {
    return state->reference.ratio >= state->expected.least_gap * candidate.ratio * (1 - 1e-9) &&
           state->reference.layer >= candidate.layer + 1;
}

// The work that one pilot costs over the rest of a usual search.
static double pilot_work(const Search *search) {
    return search_work(search, &search->reference) + USUAL_CANDIDATES * search_work(search, &search->planned);
}

// An error that falls as the spacing to the power p is 1 / (1 - (h_reference / h)^p) times the distance from
// the reference.
static void update_reference(Refinement *state) {
    Search *search = state->search;
    if (!reference_serves(state, state->candidate)) {
        state->reference = make_reference(state);
        // A long search would take minutes with as many pilots as its first candidate affords.
        int affordable = search_afford(search, pilot_work(search), MOST_PILOTS);
        if (affordable < 0.8 * search->pilots.count) pilots_keep(&search->pilots, affordable);
    }
    double ratio = state->candidate.ratio;
    search->gain = 1 / (1 - power_of(ratio / state->reference.ratio, state->expected.least_order));
    if (mesh_follows_jumps(search->problem) && ratio == 1) search->gain = fmin(search->gain, FIRST_GAIN);
    if (search->problem->obstacles && ratio == 2) search->gain = fmin(search->gain, SECOND_GAIN);
}

// Measures the candidate's errors. Unless `needs_all`, it stops early if the screening pilots reject it.
static void measure(Refinement *state, bool needs_all) {
    Search *search = state->search;
    update_reference(state);
    search_measure(search, search->pilots.screening);
    state->screened = search->errors.bound;
    if (state->bias > 0) search->errors.bound *= state->bias;
    state->is_confirmed =
        needs_all || search->errors.bound <= (state->bias > 0 ? KNOWN_MISS : CLEAR_MISS) * state->tolerance;
    if (!state->is_confirmed) return;
    search_measure(search, search->pilots.count);
    Errors errors = search->errors;
    if (errors.bound > POOR_SCREENING * state->screened && pilots_promote(&search->pilots, errors.worst)) {
        search_measure(search, search->pilots.screening);
        state->screened = search->errors.bound;
        state->is_layer_screened = false;
        search->errors = errors;
    }
    state->bias = isnormal(errors.bound / state->screened) ? errors.bound / state->screened : 0;
}

static void choose_layer(Refinement *state) {
    state->layer_ratio = state->candidate.ratio;
    state->is_layer_screened = true;
    state->layer_error = search_layer(state->search, &state->candidate, state->search->pilots.screening,
                                      LAYER_SHARE * state->tolerance, 2 * state->most_work);
}

// A level of layer has a fixed number of cells, so its reflection grows about in proportion to the ratio.
// Half a level more halves the reflection, and is added without a trial if it costs under 2% more.
static void try_candidate(Refinement *state) {
    Search *search = state->search;
    search->planned = plan_for(search, &state->candidate);
    double allowed = LAYER_SHARE * state->tolerance;
    double growth = state->layer_ratio > 0 ? state->candidate.ratio / state->layer_ratio : 0;
    Candidate thicker = state->candidate;
    thicker.layer += 0.5;
    if (growth * state->layer_error > allowed &&
        work_at(search, thicker, thicker.ratio) < 1.02 * cost_work(&search->planned)) {
        search->planned = plan_for(search, &thicker);
        state->candidate = thicker;
        state->layer_error /= 2;
    }
    if (growth == 0 || (growth > 1.25 && growth * state->layer_error > allowed)) choose_layer(state);
    measure(state, false);
}

// ---- Refining until a candidate passes

static _Noreturn void refuse(const Refinement *state, Errors best) {
    Search *search = state->search;
    double offered = 1.25 * best.bound, unit = 1; // it is rounded up to two digits
    while (offered < 10 * unit) unit /= 10;
    search_refuse(
        search,
        "solver.tolerance: no affordable grid reaches a label error of %g, because %s. gen can reach about "
        "%.2g; the worst sample is then %.2g off. To accept that, set solver.tolerance to %g",
        state->tolerance, convergence_obstacle(search->problem, search->pilots.hardest, state->layer_error),
        best.mean, best.largest, fmin(ceil(offered / unit) * unit, 1));
}

// The ratio to try next, or 0 if none that the work affords is likely to pass. `orders` are those of
// convergence in the last two refinements, the later first.
static double next_ratio(const Refinement *state, int refinements, const double orders[2]) {
    const Search *search = state->search;
    Candidate own = state->candidate;
    double ratio = own.ratio, bound = fmin(search->errors.bound, 10);
    double order = fmin(fmax(orders[0], state->expected.least_order / 1.5), 12);
    double needed = ratio * power_of(1.1 * bound / state->tolerance, 1 / order);
    double next = fmin(fmax(needed, 1.08 * ratio), 2 * ratio);
    while (next > ratio && work_at(search, own, next) > state->most_work) next /= 1.05;
    if (problem_has_sharp_density(search->problem))
        next = work_at(search, own, ratio + 1) > state->most_work ? ratio : fmax(floor(next), ratio + 1);
    // Below a ratio of 2, an error that has fallen slowly may yet drop suddenly, so its order predicts
    // nothing.
    double at_best =
        ratio < 2 ? 0 : ratio * power_of(bound / state->tolerance, 1 / fmax(orders[0], orders[1]));
    bool is_hopeless =
        refinements > 0 && bound < 0.3 && work_at(search, own, fmax(needed, at_best)) > 8 * state->most_work;
    return refinements == MOST_REFINEMENTS || next < 1.05 * ratio || is_hopeless ? 0 : next;
}

// Returns the last candidate that failed.
static Miss refine(Refinement *state) {
    Search *search = state->search;
    Errors best = {INFINITY, INFINITY, INFINITY};
    Miss miss = {0};
    double orders[2] = {state->expected.likely_order, state->expected.likely_order};
    for (int refinements = 0; search->errors.bound > state->tolerance;) {
        if (state->is_confirmed && search->errors.bound < best.bound) best = search->errors;
        double next = next_ratio(state, refinements, orders), screened = fmin(state->screened, 10);
        // A new screening pilot may fail because of the layer. And a refusal must rest on all the pilots.
        if (!state->is_layer_screened || (next == 0 && !state->is_confirmed)) {
            if (!state->is_layer_screened) choose_layer(state);
            measure(state, true);
            continue;
        }
        if (next == 0) refuse(state, best);
        miss = (Miss){state->candidate.ratio, fmin(search->errors.bound, 10)};
        state->candidate.ratio = next;
        try_candidate(state);
        double fall = screened / fmin(fmax(state->screened, 1e-30), 10);
        orders[1] = orders[0];
        orders[0] = fmax(log_double(fall) / log_double(state->candidate.ratio / miss.ratio), 0.5);
        refinements++;
        // A smooth problem's error may fall more slowly than it should, as with a rough start. The reference
        // then shares more of it.
        double order = fmax(orders[0], orders[1]);
        if (!problem_has_interfaces(search->problem) && order < state->expected.least_order) {
            state->expected.least_order = fmax(order, 2);
            measure(state, false);
        }
    }
    return miss;
}

// ---- Savings on a candidate that passes

// Takes a candidate that costs less, if it meets the tolerance too. Returns its bound, or infinity if it is
// not tried since it would save too little or need another reference.
static double try_cheaper(Refinement *state, Candidate candidate) {
    Search *search = state->search;
    Refinement before = *state;
    Problem planned = search->planned, cheaper = plan_for(search, &candidate);
    Errors errors = search->errors;
    double gain = search->gain;
    if (cost_work(&cheaper) > 0.95 * cost_work(&planned) || !reference_serves(state, candidate))
        return INFINITY;
    state->candidate = candidate;
    search->planned = cheaper;
    measure(state, false);
    double bound = fmin(search->errors.bound, 10);
    if (bound <= state->tolerance) return bound;
    before.bias = state->bias;
    *state = before;
    search->planned = planned;
    search->errors = errors;
    search->gain = gain;
    return bound;
}

// Where interfaces make most of the error, a narrower stencil adds little to it, and a mesh that makes up for
// that may still cost less. A mesh that follows jumps cannot be coarser than the grid, so this is its only
// saving.
static void narrow_stencil(Refinement *state) {
    const Problem *problem = state->search->problem;
    Candidate candidate = state->candidate;
    int radius = state->search->planned.plan.radius;
    bool follows = mesh_follows_jumps(problem);
    if (!follows && (radius != 6 || !problem_has_interfaces(problem) || problem_is_vector(problem))) return;
    candidate.radius = radius > 4 ? 4 : 3;
    if (try_cheaper(state, candidate) <= state->tolerance || follows) return;
    candidate.ratio *= NARROW_RATIO;
    try_cheaper(state, candidate);
}

// Tries coarser meshes. Between a ratio that fails and one that passes, the error is taken to be a power of
// the ratio. A whole ratio that failed is tried again, since it may have been judged by the screening pilots
// alone.
static void coarsen_mesh(Refinement *state, Miss miss) {
    const Search *search = state->search;
    bool is_whole = problem_has_sharp_density(search->problem);
    // If samples are cheap and the mesh has been refined, a coarser one is tried only if it saves a fifth.
    double worth = miss.ratio > 0 && cost_work(&search->planned) < WORTH_TUNING ? 0.8 : 1, failed_work = 0;
    for (int n = 0; n < MOST_COARSENINGS && isfinite(miss.bound); n++) {
        Candidate coarser = state->candidate;
        double bound = fmax(search->errors.bound, 1e-6 * state->tolerance),
               order = state->expected.likely_order;
        if (miss.ratio > 0 && miss.ratio < coarser.ratio)
            order = fmax(log_double(miss.bound / bound) / log_double(coarser.ratio / miss.ratio), 1);
        double share = fmax(power_of(bound / (AIM * state->tolerance), 1 / order), 0.7);
        coarser.ratio = is_whole ? coarser.ratio - 1 : share * coarser.ratio;
        if (!is_whole) coarser.radius = search->planned.plan.radius;
        double work = work_at(search, coarser, coarser.ratio);
        if (work > worth * cost_work(&search->planned) || work < 1.02 * failed_work) return;
        bound = try_cheaper(state, coarser);
        if (bound > state->tolerance) miss = (Miss){coarser.ratio, bound}, failed_work = work;
    }
}

// A whole ratio puts each jump in speed on a face. A wide stencil may then do as well as a finer mesh.
static void align_mesh(Refinement *state) {
    const Problem *problem = state->search->problem;
    Candidate whole = state->candidate;
    whole.ratio = floor(whole.ratio);
    if (whole.ratio < 1 || !problem_has_interfaces(problem) || problem_has_sharp_density(problem)) return;
    for (whole.radius = 6; whole.radius <= MAX_RADIUS; whole.radius += 2)
        if (try_cheaper(state, whole) <= state->tolerance) return;
}

// Fewer steps need be kept where they are far shorter than the sources' periods.
static void widen_stride(Refinement *state) {
    const Search *search = state->search;
    const Range *speed = &search->problem->bounds.maps[MAP_SPEED];
    double slowest = slowest_speed(search->problem->equation, &search->problem->bounds);
    // A start's shortest waves may come from a faster medium, while a shot's keep its wavelet's frequency.
    double faster = search->pilots.have_fields ? sqrt(speed->high / speed->low) : 1;
    double radians = search->pilots.hardest.wavenumber * slowest * faster * search->planned.plan.dt *
                     sqrt(log_double(4 / state->tolerance));
    Candidate best = state->candidate;
    Problem wider = search->planned;
    double least = cost_work(&wider);
    for (int stride = best.stride + 1; stride <= MOST_STRIDE && stride * radians < 0.45 * TWO_PI; stride++) {
        wider.plan.stride = stride;
        if (cost_work(&wider) < least) least = cost_work(&wider), best.stride = stride;
    }
    for (; best.stride > state->candidate.stride; best.stride = (best.stride + state->candidate.stride) / 2)
        try_cheaper(state, best);
}

// ---- The whole search

// For spectra, the time that a shot takes to die away decides the cost and the layer. A few pilots on a
// coarse mesh measure that time.
static void find_duration(Search *search) {
    Problem *problem = search->problem;
    problem->plan.duration = 0;
    Candidate coarse = {COARSE_SHARE * guess_ratio(problem, search->pilots.hardest)};
    coarse.layer = least_layer(problem, coarse.ratio) + 1;
    guess_attenuation(search, &coarse);
    search->planned = plan_for(search, &coarse);
    if (cost_work(&search->planned) > MOST_FIRST_WORK) return;
    search_take_pilots(search, DURATION_PILOTS);
    double duration = search_duration(search, search->pilots.count);
    problem->plan.duration = fmax(problem_end(problem), duration);
}

void search_steps(Search *search) {
    const Problem *problem = search->problem;
    if (problem->frequency_count) find_duration(search);
    double ratio = guess_ratio(problem, search->pilots.hardest);
    Refinement state = {search, problem->tolerance, .expected = convergence_of(problem),
                        .candidate = {ratio, least_layer(problem, ratio), .stride = 2}};
    search->planned = plan_for(search, &state.candidate);
    double work = cost_work(&search->planned);
    if (work > MOST_FIRST_WORK)
        search_refuse(
            search,
            "a sample would take about %.1g cell updates, which is too many to plan for; end the run "
            "sooner, use wider sources or a lower frequency, or name a solver.scheme",
            work * problem_runs(&search->pilots.ensemble->problem) / problem_runs(problem));
    state.most_work =
        fmax(USUAL_WORK / 4, MOST_REFINING * fmax(work, fmin(work_at(search, state.candidate, 1), 8 * work)));

    // More pilots narrow the margin for chance. That pays at jumps in speed, where the error falls slowly and
    // any ratio is allowed. Elsewhere half of the budget is left for refining.
    make_reference(&state);
    bool pays = problem_has_interfaces(problem) && !problem_has_sharp_density(problem) && work > WORTH_TUNING;
    search_take_pilots(search, pays ? search_afford(search, 1.3 * pilot_work(search), MOST_PILOTS)
                                    : search_afford(search, 2 * pilot_work(search), USUAL_PILOTS));
    search_attenuation(search, &state.candidate);
    try_candidate(&state);

    // Where a plan with attenuation only just fails, one more term costs less than a finer mesh.
    double share = search->errors.bound / state.tolerance;
    int *terms = &state.candidate.relaxations;
    if (*terms && *terms != MOST_RELAXATIONS - 1 && share > 1 && share <= NEAR_MISS) {
        ++*terms;
        try_candidate(&state);
    }
    Miss miss = refine(&state);
    narrow_stencil(&state);
    coarsen_mesh(&state, miss);
    align_mesh(&state);
    widen_stride(&state);
}
