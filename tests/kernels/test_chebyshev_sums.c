// Chebyshev's weights against the modes that they must turn, and its segments against their rules.
#include "kernels/chebyshev/segments.h"
#include "kernels/equations/acoustic/acoustic.h"
#include "kernels/solver/solver.h"
#include "tests/support/unit.h"

#include <complex.h>
#include <math.h>

static const int times[] = {1, 2, 3, 7, 20, 56, 57, 67, 100, 168, 351, 1000, LONGEST_SUM};
enum { TIME_COUNT = sizeof times / sizeof times[0], ANGLES = 97 };
static double weights[LONGEST_SUM + 200];

static double angle(int i) {
    return acos(-1) * i / ANGLES;
}

// What the weights make of a mode that Verlet turns by theta a step.
static double complex summed(Expansion expansion, double theta) {
    double complex sum = 0, turn = cexp(I * theta),
                   value = cexp(I * theta * (expansion.is_staggered ? -0.5 : 0));
    for (int k = 0, last = expansion_last(expansion); k <= last; k++, value *= turn)
        sum += weights[k] * value;
    return sum;
}

static double complex true_turn(int time, double theta) {
    return cexp(I * time * 2 * sin(theta / 2));
}

static void fill(Expansion expansion) {
    assert_true(expansion_last(expansion) < (int)(sizeof weights / sizeof weights[0]));
    expansion_weights(expansion, weights);
    for (int k = 0; k < expansion_first(expansion); k++) assert_true(weights[k] == 0);
}

static void expect_within(double error, double bound, Expansion expansion, double theta) {
    if (!(error <= bound))
        fail_msg("time %d, theta %g, staggered %d: off by %g", expansion.time, theta, expansion.is_staggered,
                 error);
}

// From rest the main field is a cosine, and the staggered one a sine.
static void every_mode_from_rest_turns_by_its_true_angle(void **state) {
    (void)state;
    for (int n = 0; n < 4 * TIME_COUNT; n++) {
        Expansion expansion = {times[n / 4], n & 1 ? FLOAT64 : FLOAT32, .is_staggered = n & 2};
        fill(expansion);
        for (int i = 0; i <= ANGLES; i++) {
            double complex off = summed(expansion, angle(i)) - true_turn(expansion.time, angle(i));
            expect_within(fabs(expansion.is_staggered ? cimag(off) : creal(off)),
                          expansion.precision == FLOAT64 ? 1e-11 : 5e-7, expansion, angle(i));
        }
    }
}

// From velocity alone, Verlet's fields are 1 / cos(theta / 2) times too large.
static void the_correction_mends_a_moving_start(void **state) {
    (void)state;
    for (int n = 0; n < 2 * TIME_COUNT; n++) {
        Expansion expansion = {times[n / 2], FLOAT64, .is_staggered = n & 1}, correction = expansion;
        correction.corrects_motion = true;
        double complex sums[ANGLES];
        fill(expansion);
        for (int i = 0; i < ANGLES; i++) sums[i] = summed(expansion, angle(i));
        fill(correction);
        for (int i = 0; i < ANGLES; i++) {
            double theta = angle(i);
            double complex off =
                sums[i] + summed(correction, theta) - cos(theta / 2) * true_turn(expansion.time, theta);
            expect_within(fabs(expansion.is_staggered ? creal(off) : cimag(off)), 1e-10, expansion, theta);
        }
    }
}

static void filtered_weights_turn_slow_modes_and_let_none_grow(void **state) {
    (void)state;
    for (int n = 0; n < 4 * TIME_COUNT; n++) {
        Expansion expansion = {times[n / 4], n & 1 ? FLOAT64 : FLOAT32, true, .is_staggered = n & 2};
        if (expansion.time < SHORTEST_FILTERED) continue;
        fill(expansion);
        for (int i = 0; i <= ANGLES; i++) {
            double theta = angle(i);
            double complex sum = summed(expansion, theta);
            expect_within(cabs(sum) - 1, 1e-6, expansion, theta);
            if (theta <= 1)
                expect_within(cabs(sum - true_turn(expansion.time, theta)), 1e-6, expansion, theta);
        }
    }
}

static void expect_sound_segments(const Problem *problem) {
    int next_frame = 1, most_frames = segment_most_frames(problem);
    assert_in_range(most_frames, 1, 168);
    for (Segment segment = segment_first(problem);; segment = segment_after(problem, segment)) {
        assert_int_equal(segment.first_frame, next_frame);
        assert_in_range(segment.end_frame - segment.first_frame, 0, most_frames);
        for (; next_frame < segment.end_frame; next_frame++) {
            Expansion expansion = segment_frame(problem, segment, next_frame);
            assert_int_equal(segment.origin + expansion.time,
                             next_frame * (problem->steps / (problem->frames - 1)));
            assert_int_equal(expansion.is_filtered, segment.origin > 0);
            assert_in_range(expansion.time, expansion.is_filtered ? SHORTEST_FILTERED : 1, LONGEST_SUM);
        }
        if (!segment.restart) break;
        assert_in_range(segment.restart, SHORTEST_FILTERED, LONGEST_SUM);
        assert_true(problem->steps > 168);
    }
    assert_int_equal(next_frame, problem->frames);
}

static void segments_hold_each_frame_once_and_few_at_a_time(void **state) {
    (void)state;
    const int frames[] = {2, 3, 4, 11, 57, 101, 169, 170, 225, 1000};
    for (int64_t stride = 1; stride < 10000; stride += stride < 200 ? 1 : stride / 7)
        for (size_t n = 0; n < 2 * sizeof frames / sizeof frames[0]; n++)
            expect_sound_segments(&(Problem){
                .steps = stride * (frames[n / 2] - 1), .frames = frames[n / 2], .starts_moving = n % 2});
}

static void the_counted_steps_are_a_little_more_than_verlets(void **state) {
    (void)state;
    const Problem runs[] = {{.steps = 350, .frames = 2},
                            {.steps = 4000, .frames = 101},
                            {.steps = 1000000000000, .frames = 2, .starts_moving = true}};
    for (size_t r = 0; r < sizeof runs / sizeof runs[0]; r++) {
        double share = segment_totals(&runs[r]).steps / (double)runs[r].steps;
        assert_true(share > 1 && share < 1.15);
    }
}

static size_t solver_bytes(Scheme scheme, int64_t steps, int frames) {
    Setup setup = {{&acoustic_equation,
                    2,
                    {256, 256},
                    .steps = steps,
                    .frames = frames,
                    scheme,
                    .order = 2,
                    .stored_shape = {256, 256}},
                   .device.backend = cpu_backend(),
                   .stepper = &plain_stepper,
                   .batch = 1};
    return setup_bytes(&setup);
}

static void memory_does_not_grow_with_more_frames(void **state) {
    (void)state;
    size_t field = sizeof(float) * 256 * 256 + 1024;
    assert_in_range(solver_bytes(SCHEME_CHEBYSHEV, 350, 2) - solver_bytes(SCHEME_VERLET, 350, 2), 1, field);
    for (int64_t stride = 1; stride <= 100; stride *= 10) {
        size_t bytes = solver_bytes(SCHEME_CHEBYSHEV, 5000 * stride, 5001);
        assert_int_equal(solver_bytes(SCHEME_CHEBYSHEV, 900000 * stride, 900001), bytes);
        assert_in_range(bytes - solver_bytes(SCHEME_VERLET, 5000 * stride, 5001), 1, 180 * field);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_mode_from_rest_turns_by_its_true_angle),
        cmocka_unit_test(the_correction_mends_a_moving_start),
        cmocka_unit_test(filtered_weights_turn_slow_modes_and_let_none_grow),
        cmocka_unit_test(segments_hold_each_frame_once_and_few_at_a_time),
        cmocka_unit_test(memory_does_not_grow_with_more_frames),
        cmocka_unit_test(the_counted_steps_are_a_little_more_than_verlets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
