#include "generator/plan/search.h"

#include "generator/run/cost.h"
#include "kernels/core/row.h"
#include "kernels/equations/acoustic/relaxation.h"
#include "kernels/steps/mesh.h"

#include <math.h>
#include <string.h>

enum { FEWEST_PILOTS = 4, FEWEST_SKEWED_PILOTS = 8, MOST_STALLS = 2, PILOT_RECEIVERS = 4096 };
// A spectrum's shots are much alike, and may be hundreds. Traces need all of theirs: one shot beside a side
// or a receiver may hold most of a sample's norm, and most of its error.
enum { SPECTRUM_SHOTS = 2 };
#define SLOW_PILOT (25 * USUAL_WORK) // beyond this, two pilots must do
#define MOST_HELD_BYTES 4e8          // the most memory that one trial's results may take
// For each cell of a mesh, its memory and its medium outweigh a few steps. Links add more, for each axis and
// each pair of cells within the stencil.
#define SETUP_WORK 300
#define LINK_WORK 8

// A pilot keeps the search's number of shots, evenly spread. Each pilot begins at another, a golden
// section further on.
static void thin_shots(RecipeBook *book, const Problem *problem, int shots, double phase) {
    Recipe *recipe = book->recipes;
    int64_t each = recipe->emitters / shots;
    for (int64_t kept = 0; kept < problem->shots; kept++) {
        int64_t shot = (int64_t)(((double)kept + phase) * shots / problem->shots);
        memmove(book->emitters + kept * each, book->emitters + shot * each, sizeof(Emitter) * (size_t)each);
        if (recipe->receiver_sets > 1)
            memmove(book->receivers + kept * problem->receivers, book->receivers + shot * problem->receivers,
                    sizeof(Position) * (size_t)problem->receivers);
    }
    book->emitter_count = recipe->emitters = each * problem->shots;
}

// An odd stride does not keep to a few columns of a raster whose rows are a power of two long.
static int receiver_stride(int receivers) {
    return receivers / PILOT_RECEIVERS | 1;
}

static void thin_receivers(RecipeBook *book, const Problem *problem, int receivers) {
    int stride = receiver_stride(receivers);
    book->receiver_count = book->recipes->receiver_sets * problem->receivers;
    for (int64_t kept = 0; kept < book->receiver_count; kept++)
        book->receivers[kept] =
            book->receivers[kept / problem->receivers * receivers + kept % problem->receivers * stride];
    book->recipes->receiver_turn *= stride;
}

Problem pilot_problem(const Problem *problem) {
    Problem thinned = *problem;
    if (problem->frequency_count) thinned.shots = min_int(problem->shots, SPECTRUM_SHOTS);
    thinned.receivers /= receiver_stride(problem->receivers);
    return thinned;
}

double search_work(const Search *search, const Problem *problem) {
    Problem compared = distance_problem(problem, search->problem->scheme);
    int pairs = problem_has_links(problem) ? problem->dims * problem->plan.radius * problem->plan.radius : 0;
    return cost_work(&compared) + (SETUP_WORK + LINK_WORK * pairs) * (double)problem_solved_cells(problem) +
           search->pilots.source_work;
}

bool search_take_pilots(Search *search, int count) {
    Pilots *pilots = &search->pilots;
    int shots = pilots->ensemble->problem.shots;
    trial_clear(&search->trial);
    trial_clear(&search->truth);
    trial_clear(&search->other);
    if (!pilots_choose(pilots, count, search->error)) return false;
    for (int p = 0; p < pilots->count; p++)
        thin_receivers(&pilots->items[p].book, search->problem, pilots->ensemble->problem.receivers);
    for (int p = 0; search->problem->shots < shots && p < pilots->count; p++)
        thin_shots(&pilots->items[p].book, search->problem, shots, fmod(0.5 + 0.618 * p, 1));
    return true;
}

int search_afford(const Search *search, double work, int most) {
    const Problem *problem = search->problem;
    Problem compared = distance_problem(problem, problem->scheme);
    // A spectrum's pilot holds several frequencies, and its search tries more layers.
    double slow = problem->frequency_count ? USUAL_WORK / 2 : SLOW_PILOT;
    // The few starts that lie across a jump in speed have most of the error.
    bool is_skewed = problem->scheme == SCHEME_AUTO && problem_has_interfaces(problem) &&
                     !problem_has_sharp_density(problem) && !problem->shots;
    int fewest = work > slow ? 2 : is_skewed && work < USUAL_WORK ? FEWEST_SKEWED_PILOTS : FEWEST_PILOTS;
    double count = fmin(fmax(USUAL_WORK / work, fewest), most);
    return (int)fmin(count, fmax(MOST_HELD_BYTES / (double)output_sample_bytes(&compared), 2));
}

static void exchange_solved(Trial *trial, int one, int other) {
    Solved first = trial->pilots[one];
    trial->pilots[one] = trial->pilots[other];
    trial->pilots[other] = first;
}

bool search_promote_worst(Search *search) {
    Pilots *pilots = &search->pilots;
    int worst = search->errors.worst, place = pilots->ensemble->family_count;
    if (worst < pilots->scouts || place >= pilots->scouts) return false;
    Pilot scout = pilots->items[place];
    pilots->items[place] = pilots->items[worst];
    pilots->items[worst] = scout;
    exchange_solved(&search->trial, place, worst);
    exchange_solved(&search->truth, place, worst);
    trial_clear(&search->other);
    return true;
}

void search_propose(Search *search, const Problem *planned) {
    search->planned = *planned;
    trial_begin(&search->trial, planned, &search->pilots);
}

static bool compare(Search *search, Trial *trial, Trial *better, int count, double gain, Errors *errors) {
    if (!trial_solve(better, &search->pilots, count, search->options, search->error) ||
        !trial_solve(trial, &search->pilots, count, search->options, search->error))
        return false;
    *errors = trial_errors(trial, better, &search->pilots, count, gain);
    return true;
}

bool search_compare(Search *search, Trial *trial, Trial *better, int count, Errors *errors) {
    return compare(search, trial, better, count, 1, errors);
}

// What the truth's own fit of an attenuation misses is much the same in the trial, so no distance shows it.
bool search_measure(Search *search, int count) {
    const Problem *truth = &search->truth.problem;
    Errors errors;
    if (!compare(search, &search->trial, &search->truth, count, search->gain, &errors)) return false;
    double unseen = problem_loss_map(truth) ? relaxation_fit(truth).error : 0;
    search->errors =
        (Errors){errors.mean + unseen, errors.largest + unseen, errors.bound + unseen, errors.worst};
    return true;
}

static Problem with_layer(const Search *search, double layer) {
    Problem planned = search->planned;
    set_layer(search->problem, layer, &planned.plan);
    return planned;
}

// Makes a trial of this layer the candidate's, and gives it the candidate's in return.
static void adopt_layer(Search *search, Rung *rung, double layer, Trial *trial) {
    Trial before = search->trial;
    search->trial = *trial;
    *trial = before;
    search->planned = with_layer(search, rung->layer = layer);
}

// Takes a layer half a rung thinner, if it too is that close to the thicker one in `other`.
static bool try_thinner(Search *search, Rung *rung, int count, double allowed, double *change) {
    Problem thinner = with_layer(search, rung->layer - 0.5);
    Trial trial = {0};
    Errors own;
    trial_begin(&trial, &thinner, &search->pilots);
    bool solved = search_compare(search, &trial, &search->other, count, &own);
    if (solved && own.bound <= allowed) {
        adopt_layer(search, rung, rung->layer - 0.5, &trial);
        *change = own.bound;
    }
    trial_clear(&trial);
    return solved;
}

// The thicker trial is the next candidate, so each rung is solved once.
bool search_layer(Search *search, Rung *rung, int count, double allowed, double most_work, double *change) {
    *change = 0;
    double least = INFINITY, first = rung->layer;
    int stalls = 0;
    while (problem_has_side(search->problem, SIDE_OPEN) && rung->layer + 1 < LAYER_RUNGS) {
        Problem thicker = with_layer(search, rung->layer + 1);
        if (cost_work(&thicker) > most_work) return true;
        Errors errors;
        trial_begin(&search->other, &thicker, &search->pilots);
        if (!search_compare(search, &search->trial, &search->other, count, &errors)) return false;
        *change = errors.bound;
        stalls = *change > 0.6 * least ? stalls + 1 : 0;
        least = fmin(least, *change);
        if (*change <= allowed)
            return rung->layer == first || try_thinner(search, rung, count, allowed, change);
        if (stalls == MOST_STALLS) return true;
        adopt_layer(search, rung, rung->layer + 1, &search->other);
    }
    return true;
}
