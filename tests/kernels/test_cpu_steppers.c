// Every CPU stepper against the reference engine, bit for bit, on seeded awkward problems.
#include "kernels/core/equation.h"
#include "kernels/cpu/variants.h"
#include "kernels/equations/advection/advection.h"
#include "kernels/equations/heat/heat.h"
#include "kernels/solver/solver.h"
#include "tests/support/unit.h"

#include <stdlib.h>
#include <string.h>

// The AVX-512 stepper's source in portable code, so that its 16 lanes are tested on any processor.
#define LANES 16
#define VARIANT blocked_16_lanes
#pragma GCC diagnostic ignored "-Wpsabi"
#include "kernels/cpu/blocked.c" // NOLINT(bugprone-suspicious-include)

static int pick(unsigned *seed, int low, int high) {
    return low + rand_r(seed) / 16 % (high - low + 1);
}

// The problems that a walk draws: any at all, or those that one tuned stepper is for.
typedef enum { ANY, FOLDED, ACOUSTIC, HEAT } Scope;

static void pick_sides(unsigned *seed, Problem *problem, Scope scope) {
    const Side acoustic[] = {SIDE_WALL, SIDE_FREE, SIDE_OPEN}, heat[] = {SIDE_WALL, SIDE_FIXED};
    // Layers make a volume large, so few have any.
    bool opens = scope != FOLDED && (problem->dims == 2 || (scope == ACOUSTIC && pick(seed, 0, 2) == 0));
    for (int a = 0; problem->equation != &advection_equation && a < problem->dims; a++)
        for (int end = 0, bounded = pick(seed, 0, 2); bounded && end < 2; end++)
            problem->sides[a][end] = problem->equation == &heat_equation
                                         ? heat[pick(seed, 0, 1)]
                                         : acoustic[pick(seed, 0, opens ? 2 : 1)];
}

static void pick_survey(unsigned *seed, Problem *problem) {
    problem->has_emitters = pick(seed, 0, 2) > 0;
    problem->receivers = pick(seed, !problem->has_emitters, 3) * 3;
    problem->every = problem->steps % 2 ? 1 : pick(seed, 1, 2);
    if (!problem->has_emitters || !problem->receivers || pick(seed, 0, 2)) return;
    problem->shots = pick(seed, 1, 3);
    problem->frames = 2;
    problem->starts_moving = problem->stores[1] = false;
}

static void pick_acoustics(unsigned *seed, Problem *problem, Scope scope) {
    problem->order = scope == FOLDED ? 2 : 2 * pick(seed, 1, 4);
    problem->scheme = (Scheme)pick(seed, 0, 1);
    problem->variation[MAP_SPEED] = (Variation)pick(seed, 0, 2);
    problem->variation[MAP_DENSITY] = (Variation)pick(seed, 0, 2);
    problem->starts_moving = pick(seed, 0, 1);
    problem->stores[1] = pick(seed, 0, 3) > 0;
    problem->layer = problem_has_side(problem, SIDE_OPEN) ? (Layer)pick(seed, 0, 1) : LAYER_SHORT;
    problem->extra_layer_cells = problem->layer == LAYER_LONG ? 8 * pick(seed, 0, 3 - problem->dims) : 0;
}

// Now and then a finer grid, and a run that chebyshev must cut into segments.
static void pick_accuracy(unsigned *seed, Problem *problem) {
    bool is_small = problem_cells(problem) < 1500 && !problem_has_side(problem, SIDE_OPEN);
    if (is_small && pick(seed, 0, 2) == 0) problem->refine = pick(seed, 2, 5 - problem->dims);
    if (problem->equation != &acoustic_equation) return;
    problem->sampling = pick(seed, 0, 3) ? SAMPLING_POINT : SAMPLING_AVERAGE;
    if (pick(seed, 0, 2)) return;
    problem->scheme = SCHEME_CHEBYSHEV;
    problem->is_smooth[MAP_SPEED] = problem->is_smooth[MAP_DENSITY] = pick(seed, 0, 1);
    Grid grid = grid_from_problem(problem);
    if (grid.field_size > 4000 || problem->refine || pick(seed, 0, 1)) return;
    problem->steps = 180;
    problem->frames = pick(seed, 0, 2) ? 181 : 7;
}

static Problem random_problem(unsigned *seed, Scope scope) {
    Problem problem = {.dims = scope == FOLDED || pick(seed, 0, 2) ? 2 : 3,
                       .spacing = 0.01,
                       .dt = 0.004,
                       .order = 2,
                       .frames = pick(seed, 2, 3)};
    problem.equation = scope == HEAT                      ? &heat_equation
                       : scope != ANY || pick(seed, 0, 1) ? &acoustic_equation
                       : pick(seed, 1, 2) == 1            ? &advection_equation
                                                          : &heat_equation;
    problem.precision = problem.dtype = scope == ANY ? (NumberType)pick(seed, 0, 1) : FLOAT32;
    problem.mantissa_bits = number_type_mantissa_bits(problem.dtype);
    pick_sides(seed, &problem, scope);
    bool is_slow = scope == ANY || (problem.dims == 3 && problem_has_side(&problem, SIDE_OPEN));
    problem.steps = (int64_t)(problem.frames - 1) * pick(seed, 1, is_slow ? 5 : problem.dims == 3 ? 9 : 29);
    for (int a = 0; a < problem.dims; a++) {
        int most = problem.dims == 3 ? (a || scope == ANY || is_slow ? 19 : 50) : 50;
        if (scope == FOLDED) most = a ? 90 + 220 * (pick(seed, 0, 3) == 0) : 140;
        if (scope >= ACOUSTIC && problem.dims == 2) most = pick(seed, 0, 2) ? 70 : 10;
        problem.shape[a] = problem.stored_shape[a] = pick(seed, 8, most);
    }
    if (problem.equation == &acoustic_equation) pick_acoustics(seed, &problem, scope);
    pick_accuracy(seed, &problem);
    if (problem.equation == &acoustic_equation && scope != FOLDED && pick(seed, 0, 1))
        pick_survey(seed, &problem);
    return problem;
}

static void expect_bits(const Setup *setup, const RecipeBook *book, const void *wanted, unsigned number) {
    Error error = {0};
    void *got = solve_once(setup, book, &error);
    if (!got)
        fail_msg("%s", error.message);
    else if (memcmp(got, wanted, results_bytes(&setup->problem, ARRANGE_FIELDS, setup->batch)) != 0)
        fail_msg("%s differs on problem %u", setup->stepper->name, number);
    free(got);
}

// The forms of a stepper share the reference's solve, which is the slow one. Returns whether they accepted
// the problem.
static bool expect_reference_bits(const Stepper *forms, int count, unsigned seed, Scope scope) {
    const unsigned number = seed;
    Error error = {0};
    Setup setup = {.problem = random_problem(&seed, scope)};
    setup.batch = pick(&seed, 1, 2);
    setup.threads = pick(&seed, 1, 3);
    assert_int_equal(cpu_backend()->list(&setup.device, 1, &error), 1);
    if (stepper_declines(forms, &setup.problem, &setup.device)) return false;

    RecipeBook book = {0};
    for (int s = 0; s < setup.batch; s++) assert_true(recipe_add_probe(&book, &setup.problem, s));
    Setup reference = {setup.problem, setup.device, &reference_stepper, setup.batch, .threads = 1};
    reference.problem.engine = ENGINE_REFERENCE;
    char *wanted = solve_once(&reference, &book, &error);
    if (!wanted) {
        fail_msg("%s", error.message);
    } else {
        size_t frame = (size_t)problem_cells(&setup.problem) * number_type_size(setup.problem.dtype);
        if (!setup.problem.shots) assert_memory_not_equal(wanted, wanted + frame, frame); // something moved
        for (setup.stepper = forms; setup.stepper < forms + count; setup.stepper++)
            expect_bits(&setup, &book, wanted, number);
    }
    free(wanted);
    recipe_book_free(&book);
    return true;
}

static void walk_forms(const Stepper *forms, int count, Scope scope, unsigned problems) {
    unsigned accepted = 0;
    for (unsigned seed = 1; seed <= problems; seed++)
        accepted += expect_reference_bits(forms, count, seed, scope);
    assert_true(accepted > problems / 2);
}

static void walk(const Stepper *stepper, Scope scope, unsigned problems) {
    walk_forms(stepper, 1, scope, problems);
}

static void the_generic_sweep(void **state) {
    (void)state;
    walk(&plain_stepper, ANY, 200);
}

static void the_blocked_stepper_of_this_processor(void **state) {
    (void)state;
    walk(&cpu_blocked, FOLDED, 100);
}

static void each_form_that_this_processor_has(void **state) {
    (void)state;
    for (const Stepper *const *form = cpu_variant()->blocked; *form; form++) walk(*form, FOLDED, 30);
}

static void the_portable_blocked_stepper(void **state) {
    (void)state;
    walk(&cpu_blocked_portable, FOLDED, 40);
}

static void the_blocked_stepper_with_16_lanes(void **state) {
    (void)state;
    walk(&blocked_16_lanes, FOLDED, 40);
}

enum { ACOUSTIC_PROBLEMS = 100, HEAT_PROBLEMS = 30 };

static void begin_portable(Simulation *simulation) {
    wavefront_begin(simulation, &cpu_tiles_portable);
}

#ifdef __x86_64__
static void begin_avx2(Simulation *simulation) {
    wavefront_begin(simulation, &cpu_tiles_avx2);
}
#endif

static void the_wavefront_stepper_with_each_instruction_set_of_this_processor(void **state) {
    (void)state;
    Stepper forms[] = {cpu_wavefront, cpu_wavefront, cpu_wavefront};
    forms[1].name = "portable wavefront";
    forms[1].begin = begin_portable;
#ifdef __x86_64__
    forms[2].name = "AVX2 wavefront";
    forms[2].begin = begin_avx2;
#endif
    int count = 1 + cpu_variant()->tiles->lanes / 8;
    walk_forms(forms, count, ACOUSTIC, ACOUSTIC_PROBLEMS);
    walk_forms(forms, count, HEAT, HEAT_PROBLEMS);
}

static void those_walks_meet_all_that_the_wavefront_stepper_lists(void **state) {
    (void)state;
    Features met = 0;
    for (Scope scope = ACOUSTIC; scope <= HEAT; scope++)
        for (unsigned seed = 1; seed <= (scope == HEAT ? HEAT_PROBLEMS : ACOUSTIC_PROBLEMS); seed++) {
            Problem problem = random_problem(&(unsigned){seed}, scope);
            met |= problem_features(&problem);
        }
    assert_int_equal(met, cpu_wavefront.features);
}

static double wavefront_fields_between_walls(const Equation *equation) {
    Problem problem = {.equation = equation, .dims = 3, .order = 2, .shape = {256, 256, 256}};
    for (int a = 0; a < problem.dims; a++) problem.sides[a][0] = problem.sides[a][1] = SIDE_WALL;
    Grid grid = grid_from_problem(&problem);
    return (double)cpu_wavefront.state_bytes(&grid, &problem) / sizeof(float) / (double)grid.field_size;
}

static void the_wavefront_stepper_takes_no_room_for_what_it_does_not_keep(void **state) {
    (void)state;
    assert_true(wavefront_fields_between_walls(&acoustic_equation) < 5); // p and each u
    assert_true(wavefront_fields_between_walls(&heat_equation) < 3);     // two slots
}

static void the_callers_float_mode_survives(void **state) {
    (void)state;
    assert_true(expect_reference_bits(&plain_stepper, 1, 1, FOLDED));
    volatile float tiny = 1e-30F;
    assert_true(tiny * 1e-10F > 0);
}

static void the_start_up_check_catches_a_lost_step(void **state) {
    (void)state;
    extern const Stepper lazy_stepper;
    Error error = {0};
    Setup setup = {.problem = random_problem(&(unsigned){3}, FOLDED),
                   .stepper = &cpu_blocked_portable,
                   .batch = 1,
                   .threads = 1};
    assert_int_equal(cpu_backend()->list(&setup.device, 1, &error), 1);
    bool agrees = false;
    assert_true(setup_check(&setup, &agrees, &error) && agrees);
    setup.stepper = &lazy_stepper;
    assert_true(setup_check(&setup, &agrees, &error) && !agrees);
}

static void a_tuned_stepper_declines_a_feature_that_it_does_not_list(void **state) {
    (void)state;
    Problem problem = random_problem(&(unsigned){3}, FOLDED);
    Device device = {.backend = cpu_backend()};
    assert_null(stepper_declines(&cpu_blocked, &problem, &device));
    Problem new_scheme = problem, new_side = problem, new_equation = problem;
    Equation alike = acoustic_equation;
    new_scheme.scheme = (Scheme)9;
    new_side.sides[0][1] = (Side)9;
    new_equation.equation = &alike;
    assert_string_equal(stepper_declines(&cpu_blocked, &new_scheme, &device), "it lacks this scheme");
    assert_string_equal(stepper_declines(&cpu_blocked, &new_side, &device), "it lacks this kind of side");
    assert_string_equal(stepper_declines(&cpu_blocked, &new_equation, &device), "it is for another equation");
    assert_null(stepper_declines(&plain_stepper, &new_equation, &device));
}

static void lose_a_step(Simulation *simulation, int64_t steps) {
    plain_stepper.advance(simulation, steps - 1);
}

const Stepper lazy_stepper = {.name = "lazy", .advance = lose_a_step};

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_generic_sweep),
        cmocka_unit_test(the_blocked_stepper_of_this_processor),
        cmocka_unit_test(each_form_that_this_processor_has),
        cmocka_unit_test(the_portable_blocked_stepper),
        cmocka_unit_test(the_blocked_stepper_with_16_lanes),
        cmocka_unit_test(the_wavefront_stepper_with_each_instruction_set_of_this_processor),
        cmocka_unit_test(those_walks_meet_all_that_the_wavefront_stepper_lists),
        cmocka_unit_test(the_wavefront_stepper_takes_no_room_for_what_it_does_not_keep),
        cmocka_unit_test(the_callers_float_mode_survives),
        cmocka_unit_test(a_tuned_stepper_declines_a_feature_that_it_does_not_list),
        cmocka_unit_test(the_start_up_check_catches_a_lost_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
