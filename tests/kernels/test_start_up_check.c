// The start-up check against steppers that each have one fault.
#include "kernels/cpu/variants.h"
#include "kernels/equations/acoustic/acoustic.h"
#include "kernels/solver/solver.h"
#include "tests/support/unit.h"

#include <string.h>

static Problem survey(Scheme scheme, int frames) {
    return (Problem){.equation = &acoustic_equation,
                     .dims = 2,
                     .shape = {19, 23},
                     .stored_shape = {19, 23},
                     .sides = {{SIDE_OPEN, SIDE_FREE}, {SIDE_WALL, SIDE_OPEN}},
                     .spacing = 0.01,
                     .dt = 0.004,
                     .steps = 120,
                     .frames = frames,
                     .scheme = scheme,
                     .order = 4,
                     .layer = LAYER_LONG,
                     .has_emitters = true,
                     .receivers = 5,
                     .every = 1,
                     .mantissa_bits = 23};
}

static bool passes(const Stepper *stepper, const Problem *problem) {
    Error error = {0};
    Setup setup = {*problem, .stepper = stepper, .batch = 1, .threads = 1};
    assert_int_equal(cpu_backend()->list(&setup.device, 1, &error), 1);
    bool agrees = false;
    assert_true(setup_check(&setup, &agrees, &error));
    return agrees;
}

static void assert_caught(const Stepper *faulty, Problem problem) {
    assert_true(passes(&cpu_wavefront, &problem));
    assert_false(passes(faulty, &problem));
}

static void silence_emitters(Simulation *simulation, int64_t steps) {
    simulation->batch.survey.signals = NULL;
    plain_stepper.advance(simulation, steps);
}

static void skip_a_receiver(Simulation *simulation, int64_t steps) {
    simulation->batch.survey.receivers--;
    plain_stepper.advance(simulation, steps);
    simulation->batch.survey.receivers++;
}

static void clear_the_outermost_row(Simulation *simulation, int64_t steps) {
    plain_stepper.advance(simulation, steps);
    memset(simulation->batch.fields[0].first, 0, sizeof(float) * (size_t)simulation->batch.grid.pitch);
}

static void assert_caught_in_each_kind_of_run(void (*advance)(Simulation *, int64_t)) {
    for (int n = 0; n < 4; n++) {
        Problem problem = survey(n % 2 ? SCHEME_CHEBYSHEV : SCHEME_VERLET, 2);
        problem.shots = n / 2;
        assert_caught(&(Stepper){"faulty", .advance = advance}, problem);
    }
}

static void silent_emitters(void **state) {
    (void)state;
    assert_caught_in_each_kind_of_run(silence_emitters);
}

static void a_deaf_receiver(void **state) {
    (void)state;
    assert_caught_in_each_kind_of_run(skip_a_receiver);
}

static void a_fault_deep_in_the_layer(void **state) {
    (void)state;
    assert_caught_in_each_kind_of_run(clear_the_outermost_row);
}

static void feed_only_the_first(Simulation *simulation, int64_t steps, const Outlet *outlets, int count) {
    cpu_wavefront.advance_feeding(simulation, steps, outlets, count > 0);
}

static void feed_with_no_gap(Simulation *simulation, int64_t steps, const Outlet *outlets, int count) {
    assert_true(count <= 1);
    Outlet outlet = count ? outlets[0] : (Outlet){0};
    outlet.gap = 0;
    cpu_wavefront.advance_feeding(simulation, steps, &outlet, count);
}

static void a_lost_sum(void **state) {
    (void)state;
    Stepper faulty = cpu_wavefront;
    faulty.advance_feeding = feed_only_the_first;
    assert_caught(&faulty, survey(SCHEME_CHEBYSHEV, 3));
    Problem with_velocity = survey(SCHEME_CHEBYSHEV, 2);
    with_velocity.stores[1] = true;
    assert_caught(&faulty, with_velocity);
}

static void a_misplaced_history(void **state) {
    (void)state;
    Stepper faulty = cpu_wavefront;
    faulty.advance_feeding = feed_with_no_gap;
    assert_caught(&faulty, survey(SCHEME_CHEBYSHEV, 11));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(silent_emitters),           cmocka_unit_test(a_deaf_receiver),
        cmocka_unit_test(a_fault_deep_in_the_layer), cmocka_unit_test(a_lost_sum),
        cmocka_unit_test(a_misplaced_history),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
