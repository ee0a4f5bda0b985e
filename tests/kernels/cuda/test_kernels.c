// Every CUDA kernel against the CPU's reference engine, bit for bit, on the first GPU: a real one, or the
// emulator. --all adds the lengthy cases, and any other argument is a pattern for the tests' names.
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

static int random_below(unsigned *seed, int bound) {
    *seed = *seed * 1664525 + 1013904223;
    return (int)(*seed >> 16) % bound;
}

// Like the latest one, but anywhere.
static void scatter_emitters(RecipeBook *book, const Problem *problem, int count) {
    unsigned seed = (unsigned)book->emitter_count;
    for (int e = 0; e < count; e++) {
        Emitter *emitter = recipe_add_emitter(book);
        assert_non_null(emitter);
        *emitter = emitter[-1];
        for (int a = 0; a < problem->dims; a++)
            emitter->position.along[a] = random_below(&seed, 10 * problem->shape[a]) * problem->spacing / 10;
    }
}

static RecipeBook crowded_probes(const Problem *problem, int samples, int more_emitters) {
    RecipeBook book = {0};
    for (int s = 0; s < samples; s++) {
        assert_true(recipe_add_probe(&book, problem, s % 7));
        scatter_emitters(&book, problem, more_emitters);
    }
    return book;
}

static RecipeBook probes(const Problem *problem, int samples) {
    return crowded_probes(problem, samples, 0);
}

static Setup fastest_plan(const Problem *problem, const Device *device, int samples) {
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

// Fails unless each field's relative L2 distance is within the tolerance; for 0, its bits must be the same.
static void assert_fields_agree(const Setup *setup, const char *got, const char *want, double tolerance) {
    const Problem *problem = &setup->problem;
    Output fields[MAX_OUTPUTS];
    for (int f = 0, count = output_list(problem, fields); f < count; f++) {
        size_t offset = results_block_offset(problem, ARRANGE_FIELDS, setup->batch, f);
        size_t bytes = fields[f].bytes * setup->batch, size = number_type_size(problem->dtype);
        double norm = 0, distance = 0;
        for (size_t at = offset; at < offset + bytes; at += size) {
            double a, b;
            output_widen(problem->dtype, got + at, 1, 1, &a);
            output_widen(problem->dtype, want + at, 1, 1, &b);
            if (tolerance == 0 && memcmp(got + at, want + at, size) != 0)
                fail_msg("%s: value %zu of %s is %.17g, not %.17g", setup_kernel_name(setup),
                         (at - offset) / size, fields[f].name, a, b);
            norm += b * b;
            distance += (a - b) * (a - b);
        }
        if (!(sqrt(distance / norm) <= tolerance))
            fail_msg("%s: %s is off by %g", setup_kernel_name(setup), fields[f].name, sqrt(distance / norm));
    }
}

static const char *tuned_kernels(const Problem *problem, const Device *device) {
    static char names[128];
    const Stepper *steppers[MAX_STEPPERS];
    names[0] = '\0';
    for (int i = 0, length = 0, count = setup_steppers(problem, device, steppers); i + 1 < count; i++)
        length += snprintf(names + length, sizeof names - length, "%s%s", i ? " " : "", steppers[i]->name);
    return names;
}

// Whether a MIG slice, or a card with little shared memory, has room for a cluster is for the card to say.
static bool holds_every_cluster(void) {
#ifdef WAVEGEN_EMULATED_GPU
    return true;
#else
    return (gpu.capability == 90 || gpu.capability == 100) && gpu.processors >= 100;
#endif
}

static void assert_kernels(const Case *self, const char *names) {
    const char *expected = self->kernels;
    if (!holds_every_cluster() && strstr(expected, "resident") && !strstr(names, "resident")) {
        print_message("resident declines on this card\n");
        expected += strlen("resident ");
    }
    // So is whether the thickest layers fit.
    if (!holds_every_cluster() && self->extra_layer_cells > ABSORBING_CELLS && !names[0])
        print_message("staged declines on this card\n");
    else
        assert_string_equal(names, expected);
}

// The emulator has no time for the general kernels on large problems that a special one takes first.
static bool is_left_to_a_card(const Problem *problem, const Stepper *const *steppers, int i) {
#ifdef WAVEGEN_EMULATED_GPU
    bool is_general = steppers[i]->features & FEATURE_EMITTERS && steppers[i] != &plain_stepper;
    return i > 0 && is_general && steppers[i] != &reference_stepper && problem_refined_cells(problem) > 4096;
#else
    (void)problem, (void)steppers, (void)i;
    return false;
#endif
}

// A case's few steps bring nothing back from the layer's outer cells, where the long one has its loss. In 3D
// they are too few even to reach them.
static void assert_layer_agrees(const Case *self, const Stepper *stepper) {
    Case brief = *self;
    brief.steps = 2, brief.frames = 2, brief.every = 1, brief.refine = brief.shots = 0;
    brief.scheme = SCHEME_VERLET, brief.sampling = SAMPLING_POINT;
    Problem problem = case_problem(&brief);
    problem.starts_moving = false;
    RecipeBook book = probes(&problem, 1);
    Setup tried = {problem, gpu, stepper, 1, 1}, plain = {problem, cpu, &plain_stepper, 1, 1};
    bool agrees = false;
    Error error = {.message = "the fields differ"};
    if (!setups_agree_in_layer(&tried, &plain, &book, &agrees, &error) || !agrees)
        fail_msg("%s, in the layer: %s", stepper->name, error.message);
    recipe_book_free(&book);
}

static void every_kernel_gives_the_reference_bits(void **state) {
    const Case *self = *state;
    Problem problem = case_problem(self), reference = problem;
    reference.engine = ENGINE_REFERENCE;
    int samples = self->samples ? self->samples : 1;
    RecipeBook book = crowded_probes(&problem, samples, self->more_emitters);
    // The reference would take minutes over the lengthy cases. The CPU's own test holds its kernels to it.
    Setup setup = fastest_plan(&reference, &cpu, samples), fastest = fastest_plan(&problem, &cpu, samples);
    char *want = solved(self->lengthy ? &fastest : &setup, &book);

    if (self->kernels) assert_kernels(self, tuned_kernels(&problem, &gpu));
    const Stepper *steppers[MAX_STEPPERS + 1];
    int count = setup_steppers(&problem, &gpu, steppers);
    if (count == 1) steppers[count++] = setup.stepper; // the reference engine runs on a GPU too
    for (int i = 0; i < count; i++) {
        if (is_left_to_a_card(&problem, steppers, i)) continue;
        Setup tried = {steppers[i] == setup.stepper ? reference : problem, gpu, steppers[i], samples, 1};
        char *got = solved(&tried, &book);
        assert_fields_agree(&tried, got, want, 0);
        free(got);
        bool is_deep =
            problem.layer == LAYER_LONG || (problem.dims == 3 && problem_has_side(&problem, SIDE_OPEN));
        if (i == 0 && problem.precision == FLOAT32 && is_deep) assert_layer_agrees(self, steppers[i]);
#ifndef WAVEGEN_EMULATED_GPU
        bool agrees = false;
        Error error = {.message = "the results differ"};
        if (!setup_check(&tried, &agrees, &error) || !agrees)
            fail_msg("%s fails its start-up check: %s", steppers[i]->name, error.message);
#endif
    }
    free(want);
    recipe_book_free(&book);
}

static void random_sizes_give_the_reference_bits(void **state) {
    (void)state;
    unsigned seed = 2025;
    for (int round = 0; round < 12; round++) {
        Case drawn = {.steps = 1 + round % 3};
        drawn.speed = round % 2 ? VARIES_BY_CELL : SAME_EVERYWHERE;
        for (int a = 0; a < 2; a++) {
            drawn.shape[a] = 8 + random_below(&seed, a ? 520 : 200);
            if (round % 4 == 0) drawn.sides[a][0] = SIDE_WALL, drawn.sides[a][1] = SIDE_FREE;
        }
        print_message("%d x %d\n", drawn.shape[0], drawn.shape[1]);
        every_kernel_gives_the_reference_bits(&(void *){&drawn});
    }
}

static Case random_case(unsigned *seed, int dims) {
    static const Side sides[] = {SIDE_WALL, SIDE_FREE, SIDE_OPEN, SIDE_OPEN};
    Case drawn = {.order = 2 + 2 * random_below(seed, 4), .stores_only_pressure = dims == 3};
    drawn.steps = 2 + random_below(seed, dims == 2 ? 7 : 1);
    drawn.speed = random_below(seed, 3) ? VARIES_BY_CELL : SAME_EVERYWHERE;
    drawn.density = random_below(seed, 3) ? SAME_EVERYWHERE : VARIES_BY_CELL;
    drawn.has_emitters = random_below(seed, 2);
    drawn.receivers = 41 * random_below(seed, 2);
    for (int a = 0; a < dims; a++) {
        drawn.shape[a] = 8 + random_below(seed, dims == 2 ? 130 : 12);
        if (random_below(seed, 4) == 0) continue;
        for (int end = 0; end < 2; end++) {
            drawn.sides[a][end] = sides[random_below(seed, dims == 2 ? 4 : 3)];
            if (drawn.sides[a][end] == SIDE_OPEN) drawn.layer = (Layer)random_below(seed, 2);
        }
    }
    drawn.extra_layer_cells = drawn.layer == LAYER_LONG ? 8 * random_below(seed, 5 - dims) : 0;
    return drawn;
}

// On the emulator, also with the shared memory of each older card, which decides the tiles.
static void random_problems_give_the_reference_bits(void **state) {
    (void)state;
    static const char *const capabilities[] = {"80", "89", "75", "90"};
    unsigned seed = 15;
    for (int round = 0; round < 12; round++) {
        assert_int_equal(setenv("EMULATED_CAPABILITY", capabilities[round % 4], 1), 0);
        assert_true(gpu.backend->list(&gpu, 1, &(Error){0}) > 0);
        Case drawn = random_case(&seed, round % 5 == 4 ? 3 : 2);
        Problem problem = case_problem(&drawn);
        const char *names = tuned_kernels(&problem, &gpu);
        print_message("%d x %d x %d, order %d, sm_%d: %s\n", drawn.shape[0], drawn.shape[1], drawn.shape[2],
                      drawn.order, gpu.capability, names);
        if (problem.dims == 3 || gpu.capability > 75)
            assert_non_null(strstr(names, problem.dims == 2 ? "staged" : "marching"));
        every_kernel_gives_the_reference_bits(&(void *){&drawn});
    }
}

// A small grid gets the longest march only on a card that one block can fill.
static void the_longest_march_gives_the_reference_bits(void **state) {
    (void)state;
    Case bar = {.shape = {16, 8, 9}, .steps = 2, .order = 8, .sides = {{SIDE_OPEN, SIDE_OPEN}}};
    int processors = gpu.processors;
    gpu.processors = 1;
    every_kernel_gives_the_reference_bits(&(void *){&bar});
    gpu.processors = processors;
}

static void transforms_agree_with_the_float64_stencil(void **state) {
    (void)state;
    const Case boxes[] = {
        {.shape = {21, 35}, .steps = 20, .samples = 3, .speed = VARIES_BY_SAMPLE},
        {.shape = {16, 13}, .steps = 20, .samples = 2, .sides = {{SIDE_WALL, SIDE_FREE}}},
        {.shape = {9, 8, 11}, .steps = 6, .samples = 2, .precision = FLOAT64, .dtype = FLOAT64},
    };
    for (const Case *box = boxes; box < boxes + COUNT_OF(boxes); box++) {
        Problem spectral = case_problem(box), stencil = spectral;
        spectral.engine = ENGINE_SPECTRAL;
        stencil.precision = FLOAT64;
        RecipeBook book = probes(&stencil, box->samples);
        Setup truth = fastest_plan(&stencil, &cpu, box->samples),
              plan = fastest_plan(&spectral, &gpu, box->samples);
        char *want = solved(&truth, &book), *got = solved(&setup, &book);
        assert_fields_agree(&setup, got, want, box->precision == FLOAT64 ? 1e-12 : 2e-6);
        free(want);
        free(got);
        recipe_book_free(&book);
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

static void a_stopped_solver_says_so(void **state) {
    (void)state;
    Problem problem = case_problem(&(Case){.shape = {32, 32}, .steps = 1 << 30});
    Setup setup = fastest_plan(&problem, &gpu, 1);
    RecipeBook book = probes(&problem, 1);
    Error error;
    int stop = 0;
    Solver *solver = solver_create(&setup, &stop, &error);
    assert_non_null(solver);
    solver_start(solver, &book);
    stop = 1;
    solver_advance(solver, problem.steps);
    assert_false(gpu.backend->finish(solver_queue(solver)));
    assert_int_equal(solver_queue(solver)->error.kind, ERROR_STOPPED);
    solver_destroy(solver);
    recipe_book_free(&book);
}

#ifdef WAVEGEN_EMULATED_GPU
#include <cuda_runtime_api.h>

static void the_callers_device_and_capture_mode_stay(void **state) {
    int current = 0;
    assert_int_equal(setenv("EMULATED_GPUS", "2", 1), 0);
    assert_int_equal(cudaSetDevice(1), cudaSuccess);
    transforms_agree_with_the_float64_stencil(state);
    assert_int_equal(cudaGetDevice(&current), cudaSuccess);
    assert_int_equal(current, 1);
    enum cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
    assert_int_equal(cudaThreadExchangeStreamCaptureMode(&mode), cudaSuccess);
    assert_int_equal(mode, cudaStreamCaptureModeGlobal);
}

static void resident_declines_what_a_card_cannot_hold(void **state) {
    (void)state;
    Problem large = case_problem(&(Case){.shape = {501, 501}}),
            small = case_problem(&(Case){.shape = {256, 256}});
    Device older = gpu;
    older.capability = 89;
    assert_string_equal(tuned_kernels(&small, &older), "tiled staged");
    assert_int_equal(setenv("EMULATED_CLUSTER", "8", 1), 0);
    assert_string_equal(tuned_kernels(&large, &gpu), "tiled staged");
    assert_string_equal(tuned_kernels(&small, &gpu), "resident tiled staged");
    assert_int_equal(unsetenv("EMULATED_CLUSTER"), 0);
}

static Case open_square(int size, int order, Variation density, int extra_layer_cells) {
    Case square = {.shape = {size, size}, .steps = 16, .order = order, .shots = 1, .receivers = 1};
    square.speed = VARIES_BY_CELL, square.density = density;
    square.layer = LAYER_LONG, square.extra_layer_cells = extra_layer_cells;
    for (int side = 0; side < 4; side++) square.sides[side / 2][side % 2] = SIDE_OPEN;
    return square;
}

static void staged_accepts_the_layers_that_each_card_has_room_for(void **state) {
    (void)state;
    static const struct {
        const char *capability;
        int highest_order, extra_layer_cells;
    } cards[] = {{"75", 2, 72}, {"89", 6, 72}, {"89", 8, 16}, {"80", 8, 72}, {"90", 8, 72}};
    for (int card = 0; card < COUNT_OF(cards); card++) {
        assert_int_equal(setenv("EMULATED_CAPABILITY", cards[card].capability, 1), 0);
        for (int n = 0; n < 2 * cards[card].highest_order; n++)
            for (int extra = 0; extra <= cards[card].extra_layer_cells; extra += 8) {
                Case square = open_square(n % 2 ? 70 : 256, 2 + n / 4 * 2,
                                          n / 2 % 2 ? VARIES_BY_CELL : SAME_EVERYWHERE, extra);
                Problem problem = case_problem(&square);
                assert_string_equal(tuned_kernels(&problem, &gpu), "staged");
            }
    }
}

// Tiles with halos could not take so many steps at once.
static void a_seismic_shot_takes_its_steps_in_one_launch(void **state) {
    (void)state;
    Case shot = open_square(70, 4, SAME_EVERYWHERE, 0);
    Problem problem = case_problem(&shot);
    Setup setup = fastest_plan(&problem, &gpu, 1);
    RecipeBook book = probes(&problem, 1);
    Solver *solver = solver_create(&setup, NULL, &(Error){0});
    assert_non_null(solver);
    solver_start(solver, &book);
    char path[] = "/tmp/wavegen-launches-XXXXXX", log[64] = {0};
    int file = mkstemp(path);
    assert_true(file >= 0 && setenv("EMULATED_LOG", path, 1) == 0);
    solver_advance(solver, problem.steps);
    assert_true(unsetenv("EMULATED_LOG") == 0 && read(file, log, sizeof log - 1) >= 0);
    assert_true(close(file) == 0 && unlink(path) == 0);
    assert_string_equal(log, "launch 0\n");
    solver_destroy(solver);
    recipe_book_free(&book);
}

// This leaves the device broken, so it comes last.
static void a_lost_row_is_an_error_and_no_hang(void **state) {
    (void)state;
    Problem problem = case_problem(&(Case){.shape = {150, 16}, .steps = 2});
    Setup setup = fastest_plan(&problem, &gpu, 1);
    RecipeBook book = probes(&problem, 1);
    Error error;
    assert_int_equal(setenv("EMULATED_FAULT", "lost-store", 1), 0);
    assert_null(solve_once(&setup, &book, &error));
    assert_non_null(strstr(error.message, "cudaErrorLaunchFailure"));
    recipe_book_free(&book);
}
#endif

static const struct CMUnitTest other_tests[] = {
    cmocka_unit_test(random_sizes_give_the_reference_bits),
    cmocka_unit_test(random_problems_give_the_reference_bits),
    cmocka_unit_test(the_longest_march_gives_the_reference_bits),
    cmocka_unit_test(transforms_agree_with_the_float64_stencil),
    cmocka_unit_test(an_upload_is_read_before_it_returns),
    cmocka_unit_test(too_much_memory_fails_only_its_own_queue),
    cmocka_unit_test(a_stopped_solver_says_so),
#ifdef WAVEGEN_EMULATED_GPU
    cmocka_unit_test(the_callers_device_and_capture_mode_stay),
    cmocka_unit_test(resident_declines_what_a_card_cannot_hold),
    cmocka_unit_test(staged_accepts_the_layers_that_each_card_has_room_for),
    cmocka_unit_test(a_seismic_shot_takes_its_steps_in_one_launch),
    cmocka_unit_test(a_lost_row_is_an_error_and_no_hang),
#endif
};

static size_t add_cases(struct CMUnitTest *tests, bool lengthy) {
    size_t count = 0;
    for (const Case *self = cases; self < cases + case_count; self++)
        if (self->lengthy == lengthy)
            tests[count++] = (struct CMUnitTest){self->name, every_kernel_gives_the_reference_bits,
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
