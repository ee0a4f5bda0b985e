#include "generator/plan/search.h"

#include "generator/run/cost.h"

#include <math.h>

enum { FEWEST_PILOTS = 4, MOST_PILOTS = 24, USUAL_SOLVES = 8, MOST_STALLS = 2 };
#define SLOW_PILOT (25 * USUAL_WORK) // beyond this, two pilots must do
#define MOST_HELD_BYTES 4e8          // of one trial

bool search_choose_pilots(Search *search, double work) {
    Problem compared = distance_problem(search->problem, search->problem->scheme);
    work += USUAL_SOLVES * search->pilots.source_work;
    double count = fmin(fmax(USUAL_WORK / work, work > SLOW_PILOT ? 2 : FEWEST_PILOTS), MOST_PILOTS);
    count = fmin(count, fmax(MOST_HELD_BYTES / (double)output_sample_bytes(&compared), 2));
    return pilots_choose(&search->pilots, (int)count, search->error);
}

bool search_solve(Search *search, Trial *trial, const Problem *problem) {
    return trial_solve(trial, problem, &search->pilots, search->options, search->error);
}

bool search_try(Search *search) {
    if (!search_solve(search, &search->trial, &search->planned)) return false;
    search->errors = trial_errors(&search->trial, &search->truth, &search->pilots, search->gain);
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
