#include "generator/plan/search.h"

#include "generator/run/cost.h"

#include <math.h>
#include <string.h>

enum { FEWEST_PILOTS = 4, MOST_PILOTS = 24, USUAL_SOLVES = 8, MOST_STALLS = 2, PILOT_RECEIVERS = 4096 };
#define SLOW_PILOT (25 * USUAL_WORK) // beyond this, two pilots must do
#define MOST_HELD_BYTES 4e8          // of one trial

// A pilot keeps the search's number of shots, evenly spread. Each pilot begins at another.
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
int pilot_receiver_stride(int receivers) {
    return receivers / PILOT_RECEIVERS | 1;
}

static void thin_receivers(RecipeBook *book, const Problem *problem, int receivers) {
    int stride = pilot_receiver_stride(receivers);
    book->receiver_count = book->recipes->receiver_sets * problem->receivers;
    for (int64_t kept = 0; kept < book->receiver_count; kept++)
        book->receivers[kept] =
            book->receivers[kept / problem->receivers * receivers + kept % problem->receivers * stride];
    book->recipes->receiver_turn *= stride;
}

bool search_take_pilots(Search *search, int count) {
    Pilots *pilots = &search->pilots;
    int shots = pilots->ensemble->problem.shots;
    if (!pilots_choose(pilots, count, search->error)) return false;
    for (int p = 0; p < pilots->count; p++)
        thin_receivers(&pilots->items[p].book, search->problem, pilots->ensemble->problem.receivers);
    for (int p = 0; search->problem->shots < shots && p < pilots->count; p++)
        thin_shots(&pilots->items[p].book, search->problem, shots, (p + 0.5) / pilots->count);
    return true;
}

bool search_choose_pilots(Search *search, double work) {
    Problem compared = distance_problem(search->problem, search->problem->scheme);
    work += USUAL_SOLVES * search->pilots.source_work;
    // A spectrum's pilot holds several frequencies, and its search tries more layers.
    double slow = search->problem->frequency_count ? USUAL_WORK : SLOW_PILOT;
    double count = fmin(fmax(USUAL_WORK / work, work > slow ? 2 : FEWEST_PILOTS), MOST_PILOTS);
    count = fmin(count, fmax(MOST_HELD_BYTES / (double)output_sample_bytes(&compared), 2));
    return search_take_pilots(search, (int)count);
}

bool search_solve(Search *search, Trial *trial, const Problem *problem) {
    return trial_solve(trial, problem, &search->pilots, search->options, search->error);
}

bool search_try(Search *search) {
    if (!search_solve(search, &search->trial, &search->planned)) return false;
    search_measure(search);
    return true;
}

static void trial_swap(Trial *one, Trial *other) {
    Trial first = *one;
    *one = *other;
    *other = first;
}

// Takes a layer half a rung thinner, if it too is that close to the thicker one in `other`.
static bool try_thinner(Search *search, Rung *rung, double allowed, double *change) {
    Problem thinner = search->planned;
    set_layer(search->problem, rung->layer - 0.5, &thinner.plan);
    Trial trial = {0};
    bool solved = search_solve(search, &trial, &thinner);
    double own = solved ? trial_errors(&trial, &search->other, &search->pilots, 1).bound : INFINITY;
    if (own <= allowed) {
        trial_swap(&trial, &search->trial);
        search->planned = thinner;
        rung->layer -= 0.5;
        *change = own;
    }
    trial_free(&trial);
    return solved;
}

// The thicker trial is the next candidate, so each rung is solved once.
bool search_layer(Search *search, Rung *rung, double allowed, double most_work, double *change) {
    *change = 0;
    double least = INFINITY, first = rung->layer;
    int stalls = 0;
    if (!search_solve(search, &search->trial, &search->planned)) return false;
    while (problem_has_side(search->problem, SIDE_OPEN) && rung->layer + 1 < LAYER_RUNGS) {
        Problem thicker = search->planned;
        set_layer(search->problem, rung->layer + 1, &thicker.plan);
        if (cost_work(&thicker) > most_work) return true;
        if (!search_solve(search, &search->other, &thicker)) return false;
        *change = trial_errors(&search->trial, &search->other, &search->pilots, 1).bound;
        stalls = *change > 0.6 * least ? stalls + 1 : 0;
        least = fmin(least, *change);
        if (*change <= allowed) return rung->layer == first || try_thinner(search, rung, allowed, change);
        if (stalls == MOST_STALLS) return true;
        trial_swap(&search->trial, &search->other);
        search->planned = thicker;
        rung->layer++;
    }
    return true;
}
