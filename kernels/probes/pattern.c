// The survey of the short runs that check a stepper (solver/check.c).
#include "kernels/probes/probes.h"

static double sine_wavelet(const Wavelet *wavelet, double time) {
    return sin_turns(wavelet->frequency * time + 0.1);
}

// Positions lie in turn by a corner, on a cell's centre, by the opposite corner, and between cells inside.
static Position position_of(const Problem *problem, int number) {
    Position position = {0};
    for (int a = 0; a < problem->dims; a++) {
        int size = problem->shape[a], inside = (5 * number + 3 * a) % size;
        const double cells[] = {0.3 + 0.4 * a, inside + (problem_is_periodic(problem, a) ? 0 : 0.5),
                                size - 0.8 + 0.6 * a, inside + 0.2};
        position.along[a] = cells[number % COUNT_OF(cells)] * problem->spacing[a];
    }
    return position;
}

bool survey_add_test_pattern(RecipeBook *book, const Problem *problem, int variant) {
    int emitters = problem->shots ? problem->shots : problem->has_emitters ? 5 - variant % 2 : 0;
    double unit = problem->bounds.maps[MAP_DENSITY].high * (problem->dims == 3 ? 1 / problem->spacing[0] : 1);
    for (int e = 0; e < emitters; e++) {
        Emitter *emitter = recipe_add_emitter(book);
        if (!emitter) return false;
        Wavelet wavelet = {sine_wavelet, 0, (30 + 9 * e) * problem->dt,
                           (0.05 + 0.01 * (e % 3)) / problem->dt};
        *emitter = (Emitter){position_of(problem, e + variant), (1 + 0.1 * e) / unit, wavelet,
                             .force = {e % 2, -0.4 * (e % 2)}};
    }
    Position *receivers = problem->receivers ? recipe_add_receivers(book, problem) : NULL;
    for (int r = 0; receivers && r < problem->receivers; r++)
        receivers[r] = position_of(problem, r + variant);
    return receivers || !problem->receivers;
}

void survey_shorten(Problem *problem, bool is_large) {
    problem->shots = min_int(problem->shots, 2);
    if (problem->shots) problem->frames = 2;
    problem->receivers = min_int(problem->receivers, 37);
    problem->every = problem->every > 1 ? 2 : 1;
    problem->receiver_frequency = 0; // a band-pass would lengthen the run
    if (!problem->frequency_count) return;
    // A spectrum settles soon, but even that takes too many plain steps for a large mesh.
    problem->frequency_count = !is_large;
    problem->frequencies[0] = 0.035 / problem->dt;
    problem->receivers = max_int(problem->receivers, 1);
    problem->tolerance = 1;
    problem->plan.duration = 0;
}
