// The search for the fewest terms of relaxation that fit a medium's attenuation.
#include "generator/plan/search.h"
#include "kernels/equations/acoustic/relaxation.h"

#define LOSS_SHARE 0.4     // the fit of the attenuation may use this share of the tolerance
#define OF_WAVENUMBER 0.75 // a start's spectrum peaks at this times Waves.wavenumber
#define OF_RICKER 0.9      // a wavelet's spectrum peaks at this times its root mean square frequency
#define NEAR_LEAST 1.2     // more terms are no use once the error is within this factor of that with the most
#define FINER 3            // the search affords a mesh about so many times as fine as its first
#define HOPEFUL 2          // the fit's estimate of its error may be so many times too high

enum { USUAL_TERMS = 3 };

static bool with_terms(Search *search, Rung *rung, int terms, Problem *planned) {
    rung->relaxations = terms;
    return with_steps(search->problem, search->pilots.hardest, rung, planned) ||
           error_set(search->error, ERROR_USAGE,
                     "the attenuation needs a number of steps that is past the limits; end the run sooner");
}

static bool refuse(const Search *search, double error) {
    const char *cause = problem_loss_map(search->problem) == MAP_QUALITY
                            ? "raise the lowest medium.quality"
                            : "lower medium.attenuation, bring medium.attenuation_power nearer to 1";
    if (error > 0.1)
        return error_set(search->error, ERROR_USAGE,
                         "the attenuation is too strong for waves to travel; %s, or check "
                         "medium.reference_frequency and the units",
                         cause);
    return error_set(search->error, ERROR_USAGE,
                     "solver.tolerance: no fit of the attenuation reaches a label error of %g. gen can reach "
                     "about %.2g; %s, or set solver.tolerance to %.2g",
                     search->problem->tolerance, error, cause, 1.1 * error / LOSS_SHARE);
}

static void widen(Range *band, double frequency) {
    if (frequency > 0) *band = (Range){fmin(band->low, frequency), fmax(band->high, frequency)};
}

// The angular frequencies at which the spectra of the pilots' sources peak. An initial field from a file or a
// Fourier series may hold waves as long as the domain, so it extends the range down to those.
static Range band_of(const Problem *problem, const Pilots *pilots) {
    Range band = {INFINITY, 0};
    for (int f = 0; f < problem->frequency_count; f++) widen(&band, TWO_PI * problem->frequencies[f]);
    for (int p = 0; !problem->frequency_count && p < pilots->count; p++) {
        const RecipeBook *book = &pilots->items[p].book;
        const Map *start = &book->recipes->maps[MAP_INITIAL], *speed = &book->recipes->maps[MAP_SPEED];
        widen(&band, OF_WAVENUMBER * pilots->items[p].waves.wavenumber * speed->low);
        for (int64_t e = 0; e < (problem->shots ? 1 : book->recipes->emitters); e++)
            widen(&band,
                  OF_RICKER * wavelet_moments(&book->emitters[e].wavelet, problem_end(problem)).frequency);
        for (int64_t s = start->first_shape; s < start->first_shape + start->shapes; s++)
            if (book->shapes[s].kind == SHAPE_SHELL || book->shapes[s].kind == SHAPE_FRONT)
                widen(&band, OF_WAVENUMBER * 2 / book->shapes[s].width * speed->low);
        if (start->cells >= 0 || start->series >= 0)
            widen(&band, TWO_PI / problem_longest_side(problem) * speed->low);
    }
    if (band.high == 0) widen(&band, TWO_PI / problem_end(problem));
    return band;
}

void guess_attenuation(const Search *search, Rung *rung) {
    if (!problem_loss_map(search->problem)) return;
    rung->relaxations = USUAL_TERMS;
    rung->loss_band = band_of(search->problem, &search->pilots);
}

// The fit's own estimate of its error.
static bool estimate(Search *search, Rung rung, int terms, double *error) {
    Problem planned;
    if (!with_terms(search, &rung, terms, &planned)) return false;
    *error = relaxation_fit(&planned).error;
    return true;
}

// Compares the rung's terms with more.
static bool measure(Search *search, Rung rung, double *change) {
    Problem planned, more;
    Errors errors;
    if (!with_terms(search, &rung, rung.relaxations, &planned) ||
        !with_terms(search, &rung, min_int(rung.relaxations + 2, MOST_RELAXATIONS), &more))
        return false;
    search_propose(search, &planned);
    trial_begin(&search->other, &more, &search->pilots);
    if (!search_compare(search, &search->trial, &search->other, search->pilots.count, &errors)) return false;
    *change = errors.bound;
    return true;
}

// No number of terms mends all that a long step does to the fit, but that part falls as the climb refines the
// mesh. The estimate rules out too few terms, and the pilots then decide. A caller's start may be smoother
// than any pilot, so for those the estimate must hold too.
bool search_attenuation(Search *search, Rung *rung) {
    if (!problem_loss_map(search->problem)) return true;
    guess_attenuation(search, rung);
    double allowed = LOSS_SHARE * search->problem->tolerance, least = 0, least_if_finer = 0, error = 0;
    double hope = search->pilots.arrays.wavenumbers[MAP_INITIAL] > 0 ? 1 : HOPEFUL;
    Rung finer = *rung;
    finer.ratio *= FINER;
    if (!estimate(search, *rung, MOST_RELAXATIONS, &least) ||
        (least > allowed && !estimate(search, finer, MOST_RELAXATIONS, &least_if_finer)))
        return false;
    if (least_if_finer > allowed) return refuse(search, fmin(least, least_if_finer));
    // The first mesh's step may be too long for any fit at all.
    while (isinf(least)) {
        rung->ratio = fmin(1.2 * rung->ratio, finer.ratio);
        if (!estimate(search, *rung, MOST_RELAXATIONS, &least)) return false;
    }
    for (rung->relaxations = 1; rung->relaxations < MOST_RELAXATIONS - 1; rung->relaxations++) {
        if (!estimate(search, *rung, rung->relaxations, &error)) return false;
        if (error <= NEAR_LEAST * least) break;
        if (isinf(error) || error > hope * allowed + least) continue;
        if (!measure(search, *rung, &error)) return false;
        if (error <= allowed) break;
    }
    return true;
}
