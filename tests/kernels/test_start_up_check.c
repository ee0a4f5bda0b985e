// The start-up check against steppers that each have one fault.
#include "kernels/cpu/variants.h"
#include "kernels/equations/acoustic/acoustic.h"
#include "kernels/solver/solver.h"
#include "tests/support/unit.h"

#include <string.h>

// Its layer is too thick for a short run's waves to cross.
static Problem survey(int shots) {
    return (Problem){.equation = &acoustic_equation,
                     .dims = 2,
                     .shape = {19, 23},
                     .stored_shape = {19, 23},
                     .sides = {{SIDE_OPEN, SIDE_FREE}, {SIDE_WALL, SIDE_OPEN}},
                     .spacing = {0.01, 0.01, 0.01},
                     .dt = 0.004,
                     .steps = 120,
                     .frames = 2,
                     .variation[MAP_SPEED] = VARIES_BY_CELL,
                     .is_smooth[MAP_SPEED] = true,
                     .bounds.maps = {[MAP_SPEED] = {0.5, 1}, [MAP_DENSITY] = {1, 1}},
                     .has_emitters = true,
                     .shots = shots,
                     .receivers = 5,
                     .every = 1,
                     .mantissa_bits = 23,
                     .plan = {METHOD_STEPS, FLOAT32, {19, 23}, 2, .dt = 0.004, {80, 80}, .stride = 2}};
}

static bool passes(const Stepper *stepper, const Problem *problem) {
    Error error = {0};
    Setup setup = {*problem, .stepper = stepper, .batch = 2, .threads = 1};
    assert_int_equal(cpu_backend()->list(&setup.device, 1, &error), 1);
    Backend like_a_gpu = *cpu_backend(); // which keeps a history, and takes shots together
    like_a_gpu.is_host = false;
    like_a_gpu.batch_cells = 1 << 24;
    setup.device.backend = &like_a_gpu;
    bool agrees = false;
    assert_true(setup_check(&setup, &agrees, &error));
    return agrees;
}

// Plain steps that do the probes themselves, on a wave that `spoil` has changed.
static void (*spoil)(Wave *wave);

static void advance_spoilt(Simulation *simulation, Wave *wave, int64_t steps) {
    Wave spoilt = *wave;
    spoil(&spoilt);
    wave_advance(simulation, &plain_stepper, &spoilt, steps);
    wave->now = spoilt.now;
    wave->before = spoilt.before;
}

static bool passes_with(void (*fault)(Wave *), Problem problem) {
    spoil = fault;
    return passes(&(Stepper){"spoilt", advance_spoilt, .does_probes = true}, &problem);
}

static void change_nothing(Wave *wave) {
    (void)wave;
}

static void sound_steppers_pass(void **state) {
    (void)state;
    for (int shots = 0; shots <= 3; shots += 3) {
        Problem problem = survey(shots);
        assert_true(passes(&cpu_wavefront, &problem));
        assert_true(passes_with(change_nothing, problem));
    }
}

static void silence_emitters(Wave *wave) {
    wave->survey.signal_length = 0;
}

static void skip_a_receiver(Wave *wave) {
    wave->survey.receivers -= wave->survey.receivers > 0;
}

static void faults_in_the_probes_are_caught(void **state) {
    (void)state;
    for (int shots = 0; shots <= 3; shots += 3) {
        assert_false(passes_with(silence_emitters, survey(shots)));
        assert_false(passes_with(skip_a_receiver, survey(shots)));
    }
}

static void clear_the_outermost_row(Wave *wave) {
    memset(wave->now.first, 0, sizeof(float) * (size_t)wave->mesh.axes[1].lattice.cells);
}

static void a_fault_deep_in_the_layer_is_caught(void **state) {
    (void)state;
    assert_false(passes_with(clear_the_outermost_row, survey(3)));
}

static void give_all_runs_the_first_medium(Wave *wave) {
    if (wave->shots > 1) wave->shots = wave->runs;
}

static void a_shot_in_the_wrong_medium_is_caught(void **state) {
    (void)state;
    assert_false(passes_with(give_all_runs_the_first_medium, survey(3)));
}

static void close_the_gap(Wave *wave) {
    wave->history.gap = 0;
}

static void a_misplaced_history_is_caught(void **state) {
    (void)state;
    assert_false(passes_with(close_the_gap, survey(0)));
    Problem named = survey(0); // which has sums only for the velocity
    named.scheme = SCHEME_VERLET;
    named.order = 4;
    named.plan.stride = 0;
    named.stores[1] = true;
    assert_true(passes_with(change_nothing, named));
    assert_false(passes_with(close_the_gap, named));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sound_steppers_pass),
        cmocka_unit_test(faults_in_the_probes_are_caught),
        cmocka_unit_test(a_fault_deep_in_the_layer_is_caught),
        cmocka_unit_test(a_shot_in_the_wrong_medium_is_caught),
        cmocka_unit_test(a_misplaced_history_is_caught),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
