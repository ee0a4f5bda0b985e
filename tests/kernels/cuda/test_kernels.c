// Every CUDA kernel against the CPU, bit for bit, on the first GPU: a real one, or the emulator. --all adds
// the lengthy cases, and any other argument is a pattern for the tests' names.
#include "kernels/solver/solver.h"
#include "tests/kernels/cuda/cases.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

static Device cpu, gpu;

static Setup fastest_setup(const Problem *problem, const Device *device, int samples) {
    const Stepper *steppers[MAX_STEPPERS] = {NULL};
    setup_steppers(problem, device, steppers);
    return (Setup){*problem, *device, steppers[0], samples, 1};
}

static char *solved(const Setup *setup, const RecipeBook *book) {
    Error error;
    char *result = solve_once(setup, book, &error);
    if (!result) fail_msg("%s on %s: %s", setup_kernel_name(setup), setup->device.label, error.message);
    return result;
}

// The values must also be finite and not all zero, or their agreement would say little.
static void assert_same_bits(const Setup *setup, int round, const char *got, const char *want) {
    const Problem *problem = &setup->problem;
    Output fields[MAX_OUTPUTS];
    double norm = 0;
    for (int f = 0, count = output_list(problem, fields); f < count; f++) {
        size_t offset = results_block_offset(problem, ARRANGE_FIELDS, setup->batch, f);
        size_t bytes = fields[f].bytes * setup->batch, size = number_type_size(problem->dtype);
        for (size_t at = offset; at < offset + bytes; at += size) {
            double a, b;
            output_widen(problem->dtype, got + at, 1, 1, &a);
            output_widen(problem->dtype, want + at, 1, 1, &b);
            if (memcmp(got + at, want + at, size) != 0)
                fail_msg("round %d, %s: value %zu of %s is %.17g, not %.17g", round, setup_kernel_name(setup),
                         (at - offset) / size, fields[f].name, a, b);
            norm += fields[f].source == FROM_MATERIAL ? 0 : b * b;
        }
    }
    if (!(norm > 0 && isfinite(norm))) fail_msg("round %d has the norm %g", round, norm);
}

static const char *tuned_kernels(const Problem *problem, const Device *device) {
    static char names[128];
    const Stepper *steppers[MAX_STEPPERS];
    names[0] = '\0';
    for (int i = 0, length = 0, count = setup_steppers(problem, device, steppers); i + 1 < count; i++)
        length += snprintf(names + length, sizeof names - length, "%s%s", i ? " " : "", steppers[i]->name);
    return names;
}

// The largest meshes that `resident` holds are for the card to say.
static void assert_kernels(const Case *self, const Problem *problem) {
    const char *names = tuned_kernels(problem, &gpu);
    bool may_lack_room = gpu.capability != 90 && gpu.capability != 100 && self->most > 50;
    if (may_lack_room && strstr(self->kernels, "resident") && strcmp(names, "marching") == 0)
        print_message("resident declines on this card\n");
    else
        assert_string_equal(names, self->kernels);
}

// Stored values show little of the layer's deeper cells.
static void assert_whole_mesh_agrees(Setup tried, Setup trusted, int round) {
    bool agrees = false;
    Error error = {.message = "the meshes differ"};
    tried.batch = trusted.batch = 1;
    if (!setups_agree_on_noise(&tried, &trusted, &agrees, &error) || !agrees)
        fail_msg("round %d, %s, from noise: %s", round, tried.stepper->name, error.message);
}

static void assert_round(const Case *self, int round) {
    Problem problem = case_problem(self, round);
    RecipeBook book = {0};
    assert_true(case_recipes(self, round, &problem, &book));
    // The CPU's own tests hold its fastest stepper to the plain one.
    Setup trusted = fastest_setup(&problem, &cpu, (int)book.recipe_count);
    trusted.threads = self->lengthy ? cpu.processors : 1;
    char *want = solved(&trusted, &book);
    assert_kernels(self, &problem);
    const Stepper *steppers[MAX_STEPPERS] = {NULL};
    int count = setup_steppers(&problem, &gpu, steppers);
    for (int i = 0; i < max_int(count, 1); i++) {
        Setup tried = {problem, gpu, steppers[i], trusted.batch, 1};
        char *got = solved(&tried, &book);
        assert_same_bits(&tried, round, got, want);
        free(got);
        if (problem_has_side(&problem, SIDE_OPEN)) assert_whole_mesh_agrees(tried, trusted, round);
    }
    free(want);
    recipe_book_free(&book);
}

static void every_kernel_gives_the_cpus_bits(void **state) {
    const Case *self = *state;
    for (int round = 0; round < self->rounds; round++) assert_round(self, round);
}

static void the_start_up_check_passes(void **state) {
    (void)state;
    Problem problem = case_problem(&(Case){"check", .dims = 2, 8, 12, .radius = 2, .layer = 6}, 0);
    const Stepper *steppers[MAX_STEPPERS];
    assert_int_equal(setup_steppers(&problem, &gpu, steppers), 3);
    for (int i = 0; i < 3; i++) {
        bool agrees = false;
        Setup setup = {problem, gpu, steppers[i], 2, 1};
        assert_true((i < 2 ? setup_check : setup_check_generic)(&setup, &agrees, &(Error){0}) && agrees);
    }
}

static void an_upload_is_read_before_it_returns(void **state) {
    (void)state;
    const Backend *backend = gpu.backend;
    Queue queue = {.device = gpu};
    backend->open(&queue, 1);
    int value = 7, *memory = backend->allocate(&queue, sizeof value);
    int *staging = backend->allocate_staging(&queue, sizeof value);
    backend->upload(&queue, memory, &value, sizeof value);
    value = 8;
    backend->download(&queue, staging, memory, sizeof value);
    assert_true(backend->finish(&queue));
    backend->close(&queue);
    assert_int_equal(*staging, 7);
    backend->release(&gpu, memory);
    backend->release_staging(&gpu, staging);
}

static void too_much_memory_fails_only_its_own_queue(void **state) {
    Queue queue = {.device = gpu};
    gpu.backend->open(&queue, 1);
    assert_null(gpu.backend->allocate(&queue, (size_t)1 << 46));
    assert_false(gpu.backend->finish(&queue));
    assert_non_null(strstr(queue.error.message, "cudaErrorMemoryAllocation"));
    gpu.backend->close(&queue);
    an_upload_is_read_before_it_returns(state);
}

// A smooth square with open sides, and no probes.
static Problem open_square(int cells, int radius, int layer) {
    Case square = {"square", .dims = 2, cells, cells, radius, .steps = 100, .layer = layer};
    Problem problem = case_problem(&square, 0);
    problem.scheme = SCHEME_VERLET;
    problem.plan.stride = problem.shots = problem.receivers = 0;
    problem.has_emitters = problem.starts_moving = problem.stores[1] = false;
    return problem;
}

static void a_stopped_solver_says_so(void **state) {
    (void)state;
    Problem problem = open_square(8, 1, 6);
    problem.steps = 1 << 30;
    Setup setup = fastest_setup(&problem, &gpu, 1);
    RecipeBook book = {0};
    assert_true(recipe_add_test_pattern(&book, &problem, 0));
    Error error;
    int stop = 0;
    Solver *solver = solver_create(&setup, &stop, &error);
    assert_non_null(solver);
    solver_start(solver, &book);
    stop = 1;
    assert_false(solver_run(solver, &book, &(Results){ARRANGE_FIELDS, 1}, 0, &error));
    assert_int_equal(error.kind, ERROR_STOPPED);
    solver_destroy(solver);
    recipe_book_free(&book);
}

#ifdef WAVEGEN_EMULATED_GPU
#include <cuda_runtime_api.h>

static void the_callers_device_and_capture_mode_stay(void **state) {
    int current = 0;
    assert_int_equal(setenv("EMULATED_GPUS", "2", 1), 0);
    assert_int_equal(cudaSetDevice(1), cudaSuccess);
    (void)state;
    assert_round(&cases[0], 0);
    assert_int_equal(cudaGetDevice(&current), cudaSuccess);
    assert_int_equal(current, 1);
    enum cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
    assert_int_equal(cudaThreadExchangeStreamCaptureMode(&mode), cudaSuccess);
    assert_int_equal(mode, cudaStreamCaptureModeGlobal);
}

// The largest square mesh, a layer of 16 cells included. docs/internals.md quotes some.
static void resident_takes_what_each_card_has_room_for(void **state) {
    (void)state;
    static const struct {
        const char *capability;
        int most[3]; // at radius 4, 6 and 8
    } cards[] = {
        {"90", {152, 136, 108}}, {"80", {148, 136, 108}}, {"89", {108, 98, 98}}, {"75", {76, 68, 68}}};
    for (int card = 0; card < COUNT_OF(cards); card++) {
        assert_int_equal(setenv("EMULATED_CAPABILITY", cards[card].capability, 1), 0);
        for (int n = 0; n < 3; n++)
            for (int more = 0; more < 2; more++) {
                Problem problem = open_square(cards[card].most[n] + more - 16, 4 + 2 * n, 16);
                assert_string_equal(tuned_kernels(&problem, &gpu), more ? "marching" : "resident marching");
            }
    }
    assert_int_equal(unsetenv("EMULATED_CAPABILITY"), 0);
}

static int launches_of(const Problem *problem) {
    RecipeBook book = {0};
    assert_true(recipe_add_test_pattern(&book, problem, 0));
    Setup setup = fastest_setup(problem, &gpu, 1);
    char path[] = "/tmp/wavegen-launches-XXXXXX";
    int file = mkstemp(path);
    assert_true(file >= 0 && setenv("EMULATED_LOG", path, 1) == 0);
    free(solved(&setup, &book));
    off_t bytes = lseek(file, 0, SEEK_END);
    assert_true(unsetenv("EMULATED_LOG") == 0 && close(file) == 0 && unlink(path) == 0);
    recipe_book_free(&book);
    return (int)(bytes / (off_t)strlen("launch 0\n"));
}

static void a_longer_shot_takes_no_more_launches(void **state) {
    (void)state;
    Problem shot = open_square(12, 4, 6);
    shot.has_emitters = true;
    shot.shots = 2;
    shot.receivers = 5;
    shot.every = 1;
    int launches = launches_of(&shot);
    shot.steps *= 2;
    assert_true(launches > 0);
    assert_int_equal(launches_of(&shot), launches);
}
#endif

static const struct CMUnitTest other_tests[] = {
    cmocka_unit_test(the_start_up_check_passes),
    cmocka_unit_test(an_upload_is_read_before_it_returns),
    cmocka_unit_test(too_much_memory_fails_only_its_own_queue),
    cmocka_unit_test(a_stopped_solver_says_so),
#ifdef WAVEGEN_EMULATED_GPU
    cmocka_unit_test(the_callers_device_and_capture_mode_stay),
    cmocka_unit_test(resident_takes_what_each_card_has_room_for),
    cmocka_unit_test(a_longer_shot_takes_no_more_launches),
#endif
};

static size_t add_cases(struct CMUnitTest *tests, bool lengthy) {
    size_t count = 0;
    for (const Case *self = cases; self < cases + case_count; self++)
        if (self->lengthy == lengthy)
            tests[count++] = (struct CMUnitTest){self->name, every_kernel_gives_the_cpus_bits,
                                                 .initial_state = (void *)self};
    return count;
}

int main(int argc, char **argv) {
    bool all = argc > 1 && strcmp(argv[1], "--all") == 0;
    if (argc > 1 && !all) cmocka_set_test_filter(argv[1]);
    Error error = {.message = "this build has no CUDA"};
    if (!cpu_backend()->list(&cpu, 1, &error) || !cuda_backend() || !cuda_backend()->list(&gpu, 1, &error)) {
        print_error("these tests need a GPU: %s\n", error.message);
        return 1;
    }
    print_message("%s: %s, sm_%d\n", gpu.label, gpu.name, gpu.capability);

    struct CMUnitTest tests[case_count + COUNT_OF(other_tests)];
    size_t count = add_cases(tests, false);
    for (int i = 0; i < COUNT_OF(other_tests); i++) tests[count++] = other_tests[i];
    if (all) count += add_cases(tests + count, true);
    return _cmocka_run_group_tests("cuda", tests, count, NULL, NULL) != 0;
}
