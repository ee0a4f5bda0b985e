// The CPU's tuned stepper against the plain one, bit for bit, on seeded awkward problems.
// test_instruction_sets.py runs this under each instruction set that the processor has.
#include "kernels/core/equation.h"
#include "kernels/cpu/variants.h"
#include "kernels/equations/acoustic/acoustic.h"
#include "kernels/equations/heat/heat.h"
#include "kernels/solver/solver.h"
#include "kernels/steps/steps.h"
#include "tests/support/unit.h"

#include <stdlib.h>
#include <string.h>

typedef enum {
    SMALL, // each pass sweeps the mesh whole
    LARGE, // it does not fit a core's cache, so passes go down bands together
} Size;

static int pick(unsigned *seed, int low, int high) {
    return low + rand_r(seed) / 16 % (high - low + 1);
}

static void pick_sides(unsigned *seed, Problem *problem) {
    const Side acoustic[] = {SIDE_WALL, SIDE_FREE, SIDE_OPEN}, heat[] = {SIDE_WALL, SIDE_FIXED};
    for (int a = 0; a < problem->dims; a++)
        for (int end = 0, bounded = pick(seed, 0, 3); bounded && end < 2; end++)
            problem->sides[a][end] =
                problem->equation == &heat_equation ? heat[pick(seed, 0, 1)] : acoustic[pick(seed, 0, 2)];
}

static void pick_survey(unsigned *seed, Problem *problem) {
    problem->has_emitters = pick(seed, 0, 2) > 0;
    problem->receivers = pick(seed, !problem->has_emitters, 3) * 3;
    problem->every = problem->steps % 2 ? 1 : pick(seed, 1, 2);
    if (!problem->has_emitters || !problem->receivers || pick(seed, 0, 1)) return;
    problem->shots = pick(seed, 1, 3);
    problem->frames = 2;
    problem->starts_moving = problem->stores[1] = false;
}

static void pick_attenuation(unsigned *seed, Problem *problem) {
    problem->variation[MAP_QUALITY] = pick(seed, 0, 1) ? VARIES_BY_CELL : VARIES_BY_SAMPLE;
    problem->bounds.maps[MAP_QUALITY] = (Range){20, 40};
    problem->reference_frequency = 8;
    problem->plan.relaxations = pick(seed, 1, MOST_RELAXATIONS);
    problem->plan.loss_band[0] = 20;
    problem->plan.loss_band[1] = 60;
}

static void pick_acoustics(unsigned *seed, Problem *problem, Size size) {
    const int radii[] = {1, 2, 3, 4, 6, 8};
    const Scheme schemes[] = {SCHEME_VERLET, SCHEME_LEAPFROG, SCHEME_CHEBYSHEV, SCHEME_AUTO};
    Plan *plan = &problem->plan;
    plan->radius = radii[pick(seed, 0, 5)];
    problem->scheme = plan->radius > 4 ? SCHEME_AUTO : schemes[pick(seed, 0, 3)];
    plan->band = problem->scheme == SCHEME_AUTO && plan->radius >= 4 ? 0.8 : 0;
    plan->stride = problem->scheme == SCHEME_AUTO ? pick(seed, 1, 3) : problem->scheme == SCHEME_CHEBYSHEV;
    for (MapNumber m = MAP_SPEED; m <= MAP_DENSITY; m++) {
        problem->variation[m] = pick(seed, 0, 1) ? VARIES_BY_CELL : VARIES_BY_SAMPLE;
        problem->is_smooth[m] = pick(seed, 0, 1);
        problem->bounds.maps[m] = (Range){1, 1.5};
    }
    problem->starts_moving = size == SMALL && pick(seed, 0, 3) == 0;
    problem->stores[1] = size == SMALL && pick(seed, 0, 1);
    if (pick(seed, 0, 1)) pick_survey(seed, problem);
    if (problem->scheme == SCHEME_AUTO && pick(seed, 0, 1)) pick_attenuation(seed, problem);
    if (pick(seed, 0, 5) || problem->shots) return; // a shot might lie in a solid
    problem->obstacles = pick(seed, 0, 1) ? SIDE_WALL : SIDE_FREE;
    problem->variation[MAP_SOLID] = VARIES_BY_CELL;
    problem->bounds.maps[MAP_SOLID] = (Range){0, 1};
}

static void pick_mesh(unsigned *seed, Problem *problem, Size size) {
    const int sizes[][2][2] = {{{8, 50}, {8, 14}}, {{250, 330}, {36, 50}}}; // by Size and dimensions
    const int *range = sizes[size][problem->dims - 2];
    bool is_free = problem->scheme == SCHEME_AUTO && !problem_has_sharp_density(problem);
    for (int a = 0; a < problem->dims; a++) {
        int cells = problem->shape[a] = problem->stored_shape[a] = pick(seed, range[0], range[1]);
        int open_sides = (problem->sides[a][0] == SIDE_OPEN) + (problem->sides[a][1] == SIDE_OPEN);
        problem->plan.cells[a] = is_free ? max_int(cells + pick(seed, -3, 5), MESH_MARGIN) : cells;
        problem->plan.margin = problem_has_links(problem) ? mesh_radius(problem) : 0;
        problem->plan.layer[a] =
            open_sides * (problem->plan.margin + pick(seed, 5, problem->dims == 3 ? 6 : 21));
    }
}

static Problem random_problem(unsigned *seed, Size size) {
    Problem problem = {.equation = pick(seed, 0, 7) ? &acoustic_equation : &heat_equation,
                       .dims = pick(seed, 0, 3) ? 2 : 3,
                       .spacing = {0.01, 0.01, 0.01},
                       .frames = pick(seed, 2, 3),
                       .tolerance = 0.01,
                       .scheme = SCHEME_EULER,
                       .plan = {METHOD_STEPS, (NumberType)pick(seed, 0, 1), .radius = 1}};
    problem.precision = problem.dtype = problem.plan.precision;
    problem.mantissa_bits = number_type_mantissa_bits(problem.dtype);
    problem.steps = (int64_t)(problem.frames - 1) * pick(seed, 1, size == SMALL ? 13 : 7);
    problem.bounds.scalars[SCALAR_DIFFUSIVITY][0] = (Range){1, 1};
    pick_sides(seed, &problem);
    bool has_waves = problem.equation->has_waves;
    if (has_waves) pick_acoustics(seed, &problem, size);
    pick_mesh(seed, &problem, size);
    problem.dt = problem.plan.dt =
        has_waves ? 0.9 * problem.equation->stepping->longest_step(&problem) : 1e-5;
    return problem;
}

static void *solved(const Setup *setup, const RecipeBook *book) {
    Error error = {0};
    void *results = solve_once(setup, book, &error);
    if (!results) fail_msg("%s", error.message);
    return results;
}

// Equal results prove nothing if they are zero or NaN. The last output is the traces, or else a field.
static bool is_stirred(const Problem *problem, int samples, void *memory) {
    Output outputs[MAX_OUTPUTS];
    int count = output_list(problem, outputs), number = problem->shots ? count - 1 : 0;
    Results results = {ARRANGE_FIELDS, samples, memory};
    const char *values = results_place(problem, &results, 0, number, outputs[number].frames - 1, 0).first;
    size_t size = number_type_size(problem->dtype), bytes = outputs[number].bytes / outputs[number].frames;
    double squares = 0, value = 0;
    for (size_t at = 0; at < bytes; at += size) {
        output_widen(problem->dtype, values + at, 1, 1, &value);
        squares += value * value;
    }
    return squares > 0 && isfinite(squares);
}

static void expect_plain_bits(unsigned number, Size size) {
    unsigned seed = number;
    Error error = {0};
    Setup plain = {random_problem(&seed, size), .stepper = &plain_stepper, .threads = 1};
    plain.batch = size == SMALL ? pick(&seed, 1, 3) : 1;
    assert_int_equal(cpu_backend()->list(&plain.device, 1, &error), 1);
    Setup tuned = plain;
    tuned.stepper = &cpu_wavefront;
    tuned.threads = pick(&seed, 1, 3);

    RecipeBook book = {0};
    for (int s = 0; s < plain.batch; s++) assert_true(recipe_add_test_pattern(&book, &plain.problem, s));
    void *wanted = solved(&plain, &book), *got = solved(&tuned, &book);
    if (!is_stirred(&plain.problem, plain.batch, wanted)) fail_msg("problem %u is at rest", number);
    if (memcmp(got, wanted, results_bytes(&plain.problem, ARRANGE_FIELDS, plain.batch)) != 0)
        fail_msg("problem %u differs with %s", number, cpu_variant()->name);
    free(got);
    free(wanted);
    recipe_book_free(&book);
}

enum { SMALL_PROBLEMS = 250, LARGE_PROBLEMS = 36 };

static void small_meshes(void **state) {
    (void)state;
    for (unsigned number = 1; number <= SMALL_PROBLEMS; number++) expect_plain_bits(number, SMALL);
}

static void meshes_that_are_swept_in_bands(void **state) {
    (void)state;
    for (unsigned number = 1; number <= LARGE_PROBLEMS; number++) expect_plain_bits(number, LARGE);
}

static void small_meshes_meet_every_radius_in_each_form_and_dimension_with_a_layer(void **state) {
    (void)state;
    unsigned radii[2][2] = {0};
    for (unsigned number = 1; number <= SMALL_PROBLEMS; number++) {
        Problem problem = random_problem(&(unsigned){number}, SMALL);
        if (problem_has_side(&problem, SIDE_OPEN))
            radii[problem.dims - 2][problem_has_links(&problem)] |= 1U << problem.plan.radius;
    }
    assert_int_equal(radii[0][0] & radii[0][1] & radii[1][0] & radii[1][1], 0x15e); // 1 to 4, 6 and 8
}

static void small_meshes_meet_every_number_of_relaxation_terms(void **state) {
    (void)state;
    unsigned terms = 0;
    for (unsigned number = 1; number <= SMALL_PROBLEMS; number++)
        terms |= 1U << random_problem(&(unsigned){number}, SMALL).plan.relaxations;
    assert_int_equal(terms, (2U << MOST_RELAXATIONS) - 1);
}

static void the_callers_float_mode_survives(void **state) {
    (void)state;
    expect_plain_bits(1, SMALL);
    volatile float tiny = 1e-30F;
    assert_true(tiny * 1e-10F > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_meshes),
        cmocka_unit_test(meshes_that_are_swept_in_bands),
        cmocka_unit_test(small_meshes_meet_every_radius_in_each_form_and_dimension_with_a_layer),
        cmocka_unit_test(small_meshes_meet_every_number_of_relaxation_terms),
        cmocka_unit_test(the_callers_float_mode_survives),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
