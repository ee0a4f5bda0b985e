// The search for the fewest terms of relaxation that fit a medium's attenuation.
#include "generator/ensemble/survey/survey.h"
#include "generator/plan/search.h"
#include "kernels/steps/wave.h"

#define LOSS_SHARE 0.4     // the fit of the attenuation may use this share of the tolerance
#define OF_WAVENUMBER 0.75 // a start's spectrum peaks at this times Waves.wavenumber
#define OF_RICKER 0.9      // a wavelet's spectrum peaks at this times its root mean square frequency
#define NEAR_LEAST 1.2     // more terms are no use once the error is within this factor of that with the most
#define FINER 3            // the search can afford to refine its first mesh by about this factor
#define HOPEFUL 2          // the fit's estimate of its error may be so many times too high

enum { USUAL_TERMS = 3 };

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
        const Map *start = &book->recipes->maps[MAP_INITIAL];
        double speed = book->recipes->maps[MAP_SPEED].low;
        widen(&band, OF_WAVENUMBER * pilots->items[p].waves.wavenumber * speed);
        for (int64_t e = 0; e < survey_wavelets(problem, book->recipes); e++)
            widen(&band,
                  OF_RICKER * wavelet_moments(&book->emitters[e].wavelet, problem_end(problem)).frequency);
        for (int64_t s = start->first_shape; s < start->first_shape + start->shapes; s++)
            if (book->shapes[s].kind == SHAPE_SHELL || book->shapes[s].kind == SHAPE_FRONT)
                widen(&band, OF_WAVENUMBER * 2 / book->shapes[s].width * speed);
        if (start->cells >= 0 || start->series >= 0)
            widen(&band, TWO_PI / problem_longest_side(problem) * speed);
    }
    if (band.high == 0) widen(&band, TWO_PI / problem_end(problem));
    return band;
}

void guess_attenuation(const Search *search, Candidate *candidate) {
    if (!problem_loss_map(search->problem)) return;
    candidate->relaxations = USUAL_TERMS;
    candidate->loss_band = band_of(search->problem, &search->pilots);
}

static Problem with_terms(Search *search, Candidate *candidate, int terms) {
    Problem planned;
    candidate->relaxations = terms;
    if (!with_steps(search->problem, search->pilots.hardest, candidate, &planned))
        search_refuse(search,
                      "the attenuation needs a number of steps that is past the limits; end the run sooner");
    return planned;
}

static double estimate(Search *search, Candidate candidate, int terms) {
    Problem planned = with_terms(search, &candidate, terms);
    return planned.equation->loss_error(&planned);
}

// How much two more terms would change the pilots.
static double measure(Search *search, Candidate candidate) {
    search->planned = with_terms(search, &candidate, candidate.relaxations);
    Problem more = with_terms(search, &candidate, (int)fmin(candidate.relaxations + 2, MOST_RELAXATIONS));
    return search_compare(search, &search->planned, &more, search->pilots.count).bound;
}

static _Noreturn void refuse(Search *search, double error) {
    const char *remedy = problem_has_loss(search->problem, LOSS_QUALITY)
                             ? "raise the lowest medium.quality"
                             : "lower medium.attenuation, bring medium.attenuation_power nearer to 1";
    if (error > 0.1)
        search_refuse(search,
                      "the attenuation is too strong for waves to travel; %s, or check "
                      "medium.reference_frequency and the units",
                      remedy);
    search_refuse(search,
                  "solver.tolerance: no fit of the attenuation reaches a label error of %g. gen can reach "
                  "about %.2g; %s, or set solver.tolerance to %.2g",
                  search->problem->tolerance, error, remedy, 1.1 * error / LOSS_SHARE);
}

// A long time step leaves an error in the fit that more terms cannot remove, but a finer mesh can. The fit's
// estimate rules out too few terms, and the pilots then decide. A caller's start may be smoother than any
// pilot, so there the estimate itself must be within the allowance.
void search_attenuation(Search *search, Candidate *candidate) {
    if (!problem_loss_map(search->problem)) return;
    guess_attenuation(search, candidate);
    double allowed = LOSS_SHARE * search->problem->tolerance;
    double hope = search->pilots.arrays.wavenumbers[MAP_INITIAL] > 0 ? 1 : HOPEFUL;
    Candidate finer = *candidate;
    finer.ratio *= FINER;
    double least = estimate(search, *candidate, MOST_RELAXATIONS);
    double least_if_finer = least > allowed ? estimate(search, finer, MOST_RELAXATIONS) : 0;
    if (least_if_finer > allowed) refuse(search, fmin(least, least_if_finer));
    // The first mesh's step may be too long for any fit at all.
    while (isinf(least)) {
        candidate->ratio = fmin(1.2 * candidate->ratio, finer.ratio);
        least = estimate(search, *candidate, MOST_RELAXATIONS);
    }
    for (candidate->relaxations = 1; candidate->relaxations < MOST_RELAXATIONS - 1;
         candidate->relaxations++) {
        double error = estimate(search, *candidate, candidate->relaxations);
        if (error <= NEAR_LEAST * least) return;
        if (error <= hope * allowed + least && measure(search, *candidate) <= allowed) return;
    }
}
