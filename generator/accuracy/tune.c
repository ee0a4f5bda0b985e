#include "generator/accuracy/tune.h"

#include "generator/accuracy/candidates.h"
#include "generator/accuracy/label_error.h"
#include "generator/run/cost.h"

#include <math.h>
#include <stdlib.h>

#define MEASUREMENTS 2.5 // all the trials together may take so many allowances
#define CLEARLY 1.2      // a ratio of errors

enum { MOST_TRUTHS = 32 };

// A reference's solutions, kept for all the candidates that share it.
typedef struct {
    Reference reference;
    Truth truth;
    Solution *solutions; // by sample; empty until it is needed
    double *doubts;
} Truths;

typedef struct {
    Gauge gauge;
    double wanted;
    Allowance allowance;
    Listener listener;
    Error *error;
    Truths truths[MOST_TRUTHS];
    int truth_count;
    double spent;
} Search;

// What is known of a candidate's error.
typedef struct {
    int samples;
    double first, mean;
    int worst;        // it adds most to the mean
    bool is_complete; // or it was given up once the mean had to pass what is wanted
} Verdict;

static bool is_same_run(const Problem *a, const Problem *b) {
    return a->scheme == b->scheme && a->refine == b->refine && a->precision == b->precision;
}

static Truths *truths_of(Search *search, const Reference *reference) {
    for (int t = 0; t < search->truth_count; t++) {
        const Reference *known = &search->truths[t].reference;
        if (is_same_run(&known->fine, &reference->fine) && known->gain == reference->gain)
            return &search->truths[t];
    }
    if (search->truth_count == MOST_TRUTHS) return NULL;
    Truths *truths = &search->truths[search->truth_count++];
    size_t count = (size_t)search->gauge.sample_count;
    *truths = (Truths){*reference, truth_make(&search->gauge, reference), calloc(count, sizeof(Solution)),
                       calloc(count, sizeof(double))};
    return truths->solutions && truths->doubts ? truths : NULL;
}

static const Solution *truth_at(Search *search, Truths *truths, int sample) {
    Solution *solution = &truths->solutions[sample];
    if (solution->values) return solution;
    search->spent += reference_work(&search->gauge, &truths->reference);
    return truth_solve(&search->gauge, &truths->truth, sample, solution, &truths->doubts[sample],
                       search->error)
               ? solution
               : NULL;
}

// It is first compared with the search's first reference, which is the cheapest. That alone shows most
// candidates to be further off than `room`.
static bool measure(Search *search, Trial *trial, Truths *own, int sample, double room, double *distance) {
    Truths *screen = isinf(room) ? own : &search->truths[0];
    Solution got;
    search->spent += gauge_work(&search->gauge, &trial->setup.problem);
    if (!trial_solve(&search->gauge, trial, sample, &got, search->error)) return false;
    const Solution *truth = truth_at(search, screen, sample);
    *distance = truth ? solution_distance(&got, truth) : 0;
    // A candidate that is as fine as the screen may well be the better of the two.
    double doubt =
        (trial->setup.problem.refine >= screen->reference.fine.refine ? 2 : 1) * screen->doubts[sample];
    if (truth && own != screen && *distance - doubt <= room) {
        truth = truth_at(search, own, sample);
        *distance = truth ? solution_distance(&got, truth) : 0;
    }
    solution_free(&got);
    return truth != NULL;
}

// Sample by sample, until the mean must pass `limit`.
static bool judge(Search *search, const Candidate *candidate, const Reference *reference, double limit,
                  Verdict *verdict) {
    Truths *own = truths_of(search, reference);
    if (!own) return error_no_memory(search->error);
    Problem labels = reference_labels(&search->gauge, &candidate->problem);
    Trial trial = trial_make(&search->gauge, &labels);
    double *weights = gauge_weights(&search->gauge, reference->samples, search->error);
    double sum = 0, weight = 0, most = 0;
    bool measured = weights != NULL;
    *verdict = (Verdict){0};
    stage_begin(search->gauge.stage, "measuring a solver's label error", reference->samples);
    for (int s = 0; measured && s < reference->samples && label_error_round(sum) <= limit; s++) {
        double distance = 0, room = candidate->stepping.is_configured || !weights[s]
                                        ? INFINITY
                                        : (limit - sum) / weights[s];
        measured = measure(search, &trial, own, s, room, &distance);
        sum += weights[s] * distance;
        weight += weights[s];
        if (s == 0) verdict->first = distance;
        if (weights[s] * distance > most) verdict->worst = s;
        most = fmax(most, weights[s] * distance);
        verdict->is_complete = ++verdict->samples == reference->samples;
        verdict->mean = label_error_round(verdict->is_complete ? sum : sum / weight);
        stage_advance(search->gauge.stage, 1);
    }
    free(weights);
    return measured;
}

// ---- The table

static void tell_heading(const Search *search) {
    listener_tell(search->listener, NOTICE_INFO, "%-10s %5s %6s %-8s %-9s %8s %9s  %s", "scheme", "order",
                  "refine", "sampling", "precision", "courant", "work", "label error");
}

static void tell_row(const Search *search, const Candidate *candidate, const Text *outcome) {
    const Stepping *stepping = &candidate->stepping;
    const char order[] = {(char)(stepping->scheme == SCHEME_EXACT ? '-' : '0' + stepping->order), 0};
    listener_tell(search->listener, NOTICE_INFO, "%-10s %5s %6d %-8s %-9s %8.4g %8.3gx  %s",
                  candidate->problem.equation->schemes ? scheme_names[stepping->scheme] : "-", order,
                  stepping->refine, sampling_names[stepping->sampling],
                  number_type_names[stepping->precision], stepping->courant,
                  candidate->work / cost_work(&search->gauge.ensemble->problem), text_get(outcome));
}

static void tell_verdict(const Search *search, const Candidate *candidate, const Verdict *verdict,
                         bool is_chosen) {
    Text outcome = {0};
    text_printf(&outcome, "%.3g%% over %d sample%s%s%s", 100 * verdict->mean, verdict->samples,
                verdict->samples == 1 ? "" : "s", candidate->stepping.is_configured ? ", as configured" : "",
                is_chosen ? ": chosen" : "");
    tell_row(search, candidate, &outcome);
    text_free(&outcome);
}

// ---- The search

static void describe_stepping(const Candidate *candidate, Text *text) {
    const Stepping *stepping = &candidate->stepping;
    if (candidate->problem.equation->schemes) text_printf(text, "%s, ", scheme_names[stepping->scheme]);
    if (stepping->scheme != SCHEME_EXACT) text_printf(text, "order %d, ", stepping->order);
    text_printf(text, "refine %d%s", stepping->refine,
                stepping->sampling == SAMPLING_AVERAGE ? ", averaged" : "");
}

static bool is_spent(const Search *search) {
    return !search->allowance.samples && search->spent > MEASUREMENTS * search->allowance.work;
}

static bool report_best(Search *search, const Candidate *best, const Reference *reference) {
    Verdict verdict;
    Cause cause = CAUSE_UNKNOWN;
    if (!judge(search, best, reference, INFINITY, &verdict)) return false;
    stage_begin(search->gauge.stage, "finding the label error's cause", 0);
    const Solution *truth = &truths_of(search, reference)->solutions[verdict.worst];
    if (!cause_find(&search->gauge, &best->problem, verdict.worst, truth, search->allowance.work, &cause,
                    search->error))
        return false;
    Text text = {0};
    describe_stepping(best, &text);
    text_printf(&text, ", with %.3g%%; ", 100 * verdict.mean);
    cause_advise(cause, search->gauge.ensemble, &best->problem, &text);
    if (cause != CAUSE_STORED_TYPE && !search->allowance.samples)
        text_add(&text, ". --label-samples N lifts the limit on work");
    error_write(search->error, ERROR_RUN,
                "nothing affordable reaches a label error of %g%%. The best found is %s",
                100 * search->wanted, text_get(&text));
    text_free(&text);
    return false;
}

// The one that `gen plan` would measure it with. False if that gives no true figure.
static bool reference_for(const Search *search, const Candidate *candidate, Reference *reference) {
    Reference references[MOST_REFERENCES];
    if ((candidate->problem.engine == ENGINE_SPECTRAL && !search->gauge.can_transform) ||
        !reference_list(&search->gauge, &candidate->problem, search->allowance, references))
        return false;
    *reference = references[0];
    return !reference->is_lower_bound;
}

// The error that the stored type alone gives the first sample.
static bool measure_rounding(Search *search, const Candidate *candidate, double *rounding) {
    Problem stored = reference_quickest(&search->gauge, &candidate->problem),
            whole = gauge_unrounded(&stored);
    if (stored.mantissa_bits >= whole.mantissa_bits) return true;
    Trial trials[] = {trial_make(&search->gauge, &stored), trial_make(&search->gauge, &whole)};
    Solution solutions[2] = {0};
    bool solved = trial_solve(&search->gauge, &trials[0], 0, &solutions[0], search->error) &&
                  trial_solve(&search->gauge, &trials[1], 0, &solutions[1], search->error);
    if (solved) *rounding = solution_distance(&solutions[0], &solutions[1]);
    solution_free(&solutions[0]);
    solution_free(&solutions[1]);
    return solved;
}

static bool try_all(Search *search, const Candidate *candidates, int count, Stepping *chosen) {
    const Candidate *best = NULL;
    Reference reference, best_reference = {0};
    double least = INFINITY, rounding = 0;
    if (problem_has_exact_solution(&search->gauge.ensemble->problem) && !search->gauge.can_transform)
        listener_tell(search->listener, NOTICE_WARNING,
                      "without FFTW the exact solution is left out, so another machine may choose otherwise");
    tell_heading(search);
    for (const Candidate *candidate = candidates; candidate < candidates + count; candidate++) {
        bool is_futile = rounding > CLEARLY * search->wanted && least < CLEARLY * rounding;
        if ((is_futile || is_spent(search)) && !candidate->stepping.is_configured) continue;
        if (!reference_for(search, candidate, &reference)) continue;
        Verdict verdict;
        if (!judge(search, candidate, &reference, search->wanted, &verdict)) return false;
        bool suffices = verdict.is_complete && verdict.mean <= search->wanted;
        tell_verdict(search, candidate, &verdict, suffices);
        *chosen = candidate->stepping;
        if (suffices) return true;
        if (!best && !measure_rounding(search, candidate, &rounding)) return false;
        if (verdict.first >= 0.9 * least) continue; // a dearer one must be clearly better
        least = verdict.first;
        best = candidate;
        best_reference = reference;
    }
    if (best) return report_best(search, best, &best_reference);
    return error_set(search->error, ERROR_RUN,
                     "a finer run of this config is too large to compare with; --label-samples N measures N "
                     "samples whatever that costs");
}

bool tune(Gauge gauge, double wanted, int samples, Listener listener, Stepping *chosen, Error *error) {
    Search *search = calloc(1, sizeof *search);
    if (!search) return error_no_memory(error);
    search->gauge = gauge;
    search->wanted = wanted;
    search->allowance = (Allowance){allowance_for_tuning(gauge.ensemble).work, samples};
    search->listener = listener;
    search->error = error;
    int count = 0;
    Candidate *candidates = gauge_open(&search->gauge, samples, error)
                                ? candidates_list(gauge.ensemble, wanted, &count, error)
                                : NULL;
    bool found = candidates && try_all(search, candidates, count, chosen);
    for (Truths *truths = search->truths; truths < search->truths + search->truth_count; truths++) {
        for (int s = 0; truths->solutions && s < search->gauge.sample_count; s++)
            solution_free(&truths->solutions[s]);
        free(truths->solutions);
        free(truths->doubts);
    }
    free(candidates);
    gauge_close(&search->gauge);
    free(search);
    return found;
}
