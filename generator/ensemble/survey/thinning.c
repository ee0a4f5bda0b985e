// The shots and receivers that a plan's pilots keep.
#include "generator/ensemble/survey/survey.h"

#include <math.h>

// A spectrum's shots are much alike, and may be hundreds. Traces need all of theirs: one shot beside a side
// or a receiver may hold most of a sample's norm, and most of its error.
enum { SPECTRUM_SHOTS = 2, KEPT_RECEIVERS = 4096 };

// The stride is odd, since an even one would hit only a few columns of a raster whose width is a power of
// two.
static int receiver_stride(const Problem *whole) {
    return whole->receivers / KEPT_RECEIVERS | 1;
}

Problem survey_thinned(const Problem *whole) {
    Problem thinned = *whole;
    if (whole->frequency_count && whole->shots > SPECTRUM_SHOTS) thinned.shots = SPECTRUM_SHOTS;
    thinned.receivers /= receiver_stride(whole);
    return thinned;
}

// The kept shots are evenly spread. Each pilot shifts them by a further 0.618 of their spacing.
void survey_thin(const Problem *whole, RecipeBook *book, int pilot) {
    Problem thinned = survey_thinned(whole);
    Recipe *recipe = book->recipes;
    int64_t stride = receiver_stride(whole), each = recipe->emitters / problem_runs(whole);
    double phase = thinned.shots < whole->shots ? fmod(0.5 + 0.618 * pilot, 1) : 0;
    book->receiver_count = 0;
    for (int kept = 0; kept < problem_runs(&thinned); kept++) {
        int64_t shot = (int64_t)((kept + phase) * whole->shots / problem_runs(&thinned));
        for (int64_t e = 0; e < each; e++) book->emitters[kept * each + e] = book->emitters[shot * each + e];
        int64_t first = recipe->receiver_sets > 1 ? shot * whole->receivers : 0;
        for (int r = 0; kept < recipe->receiver_sets && r < thinned.receivers; r++)
            book->receivers[book->receiver_count++] = book->receivers[first + r * stride];
    }
    book->emitter_count = recipe->emitters = each * problem_runs(&thinned);
    if (recipe->receiver_sets > 1) recipe->receiver_sets = thinned.shots;
    recipe->receiver_turn *= (double)stride;
}

int64_t survey_wavelets(const Problem *problem, const Recipe *recipe) {
    return problem->shots ? 1 : recipe->emitters;
}
