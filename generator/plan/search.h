// What the planner holds while it searches, for the files of this folder.
#ifndef WAVEGEN_SEARCH_H
#define WAVEGEN_SEARCH_H

#include "generator/plan/candidates.h"
#include "generator/plan/distance.h"
#include "generator/plan/planner.h"

#include <setjmp.h>

// The work, in the units of run/cost.h, that making any plan may take: about a second of one core.
#define USUAL_WORK 3e9

enum { USUAL_PILOTS = 24 };

// How far the pilots' solutions by one plan are from those by a better one.
typedef struct {
    double mean;    // weighted, in the first split that has pilots
    double largest; // of any pilot
    // The least tolerance that the plan is shown to meet: the worst split's mean plus a margin for chance, or
    // the worst pilot's error over worst_allowed, whichever is larger.
    double bound;
    int worst; // the pilot with the largest
} Errors;

// A function that takes a Search does not return if it fails, so all memory belongs to the pilots.
typedef struct {
    Problem *problem; // the config's, with its survey thinned
    PlanOptions options;
    Error *error;
    jmp_buf escape;
    Pilots pilots;
    Problem solved[KEPT_PLANS]; // what each of a pilot's solutions was solved with

    Problem planned;   // the latest candidate, and in the end the choice
    Problem reference; // a far more accurate plan, whose solutions stand for the true ones
    double gain;       // multiplies a distance from the reference, to count the error that both share
    bool is_measured;  // `errors` are those of `planned`
    Errors errors;
    const char *cause; // of most of a large error, or NULL
} Search;

#define search_refuse(search, ...)                                                                           \
    (error_write((search)->error, ERROR_USAGE, __VA_ARGS__), longjmp((search)->escape, 1))

// ---- trials.c

double search_work(const Search *search, const Problem *planned);
// How many pilots USUAL_WORK affords, up to `most`. `work` is that of all the solves of one.
int search_afford(const Search *search, double work, int most);
void search_take_pilots(Search *search, int count);
// These three use the first `count` pilots. Solutions by `planned`, by `reference` and by the two plans last
// compared are kept, and are not solved again.
double search_duration(Search *search, int count); // the mean solver_duration by `planned`
Errors search_compare(Search *search, const Problem *plan, const Problem *better, int count);
void search_measure(Search *search, int count); // sets `errors`
// Thickens the layer of `planned` and its candidate, until a far thicker one would change the first `count`
// pilots by less than `allowed`, or until it costs too much or stops helping. Returns that change.
double search_layer(Search *search, Candidate *candidate, int count, double allowed, double most_work);

// ---- attenuation.c

// These give the candidate its band, and a usual number of terms or the fewest that serve.
void guess_attenuation(const Search *search, Candidate *candidate);
void search_attenuation(Search *search, Candidate *candidate);

// ---- refinement.c and named.c: each leaves its choice in `planned`

void search_steps(Search *search);
void search_named(Search *search);

#endif
