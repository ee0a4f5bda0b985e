// What the planner holds while it searches, for the files of this folder.
#ifndef WAVEGEN_SEARCH_H
#define WAVEGEN_SEARCH_H

#include "generator/plan/candidates.h"
#include "generator/plan/distance.h"
#include "generator/plan/planner.h"

#include <setjmp.h>

// Work, in the units of run/cost.h, that any plan may spend: about a second of one core.
#define USUAL_WORK 3e9

enum { USUAL_PILOTS = 24 };

// How far the pilots' solutions by one plan are from those by a better one.
typedef struct {
    double mean;    // of the first split that a family serves
    double largest; // of any pilot
    // The least tolerance that they show the plan to meet: that of the worst split's mean, with a margin for
    // the few pilots, or of the worst pilot if that is more.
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

// The work of solving one pilot.
double search_work(const Search *search, const Problem *planned);
// How many pilots USUAL_WORK affords, up to `most`. `work` is that of all the solves of one.
int search_afford(const Search *search, double work, int most);
void search_take_pilots(Search *search, int count);
// These three take the first so many pilots. A solution by `planned`, by `reference` or by the plans that
// were last compared is kept, and is not solved again.
double search_duration(Search *search, int count); // the mean solver_duration by `planned`
Errors search_compare(Search *search, const Problem *plan, const Problem *better, int count);
void search_measure(Search *search, int count); // sets `errors`
// Thickens the layer of `planned` and its candidate, until a far thicker one would change so many pilots by
// less than `allowed`, or until it costs too much or stops helping. Returns that change.
double search_layer(Search *search, Candidate *candidate, int count, double allowed, double most_work);

// ---- attenuation.c

// These give the candidate its band, and a usual number of terms or the fewest that serve.
void guess_attenuation(const Search *search, Candidate *candidate);
void search_attenuation(Search *search, Candidate *candidate);

// ---- refinement.c and named.c: each leaves its choice in `planned`

void search_steps(Search *search);
void search_named(Search *search);

#endif
