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

// The thicker trial is the next candidate, so each rung is solved once.
bool search_layer(Search *search, MakePlan *make, Rung *rung, double allowed, double most_work,
                  double *change) {
    *change = 0;
    Problem thicker;
    double least = INFINITY;
    int stalls = 0;
    if (!make(search, rung, &search->planned) || !search_solve(search, &search->trial, &search->planned))
        return false;
    while (problem_has_side(search->problem, SIDE_OPEN) && rung->layer + 1 < LAYER_RUNGS) {
        thicker = search->planned;
        set_layer(search->problem, rung->layer + 1, &thicker.plan);
        if (cost_work(&thicker) > most_work) return true;
        if (!search_solve(search, &search->other, &thicker)) return false;
        *change = trial_errors(&search->trial, &search->other, &search->pilots, 1).bound;
        stalls = *change > 0.6 * least ? stalls + 1 : 0;
        least = fmin(least, *change);
        if (*change <= allowed || stalls == MOST_STALLS) return true;
        Trial thinner = search->trial;
        search->trial = search->other;
        search->other = thinner;
        search->planned = thicker;
        rung->layer++;
    }
    return true;
}
