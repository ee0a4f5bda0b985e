// The CPU's transforms by Bluestein's method against the sums that define them, on noise, which has every
// mode.
#include "kernels/cpu/fftw.h"
#include "kernels/cpu/team.h"
#include "tests/support/unit.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>

// 33 and 41 fill their padded lengths exactly; 34 and 42 are the first to take the next.
static const FftShape shapes[] = {
    {.dims = 2, .size = {37, 41}, .by_chirp = {true, true}},
    {.dims = 2, .size = {33, 34}, .by_chirp = {true, true}},
    {.dims = 2, .size = {42, 74}, .by_chirp = {true, true}},
    {.dims = 2, .size = {167, 16}, .by_chirp = {true, false}},
    {.dims = 2, .size = {9, 501}, .by_chirp = {false, true}},
    {.dims = 3, .size = {37, 8, 9}, .by_chirp = {true, false, false}},
    {.dims = 3, .size = {9, 43, 10}, .by_chirp = {false, true, false}},
    {.dims = 3, .size = {9, 11, 47}, .by_chirp = {true, true, true}},
};

static double get(const FftShape *shape, const void *array, int i) {
    return shape->precision == FLOAT32 ? ((const float *)array)[i] : ((const double *)array)[i];
}

static void put(const FftShape *shape, void *array, int i, double value) {
    if (shape->precision == FLOAT32)
        ((float *)array)[i] = (float)value;
    else
        ((double *)array)[i] = value;
}

static void sum_along(long double complex *values, int cells, int n, int stride) {
    long double complex *roots = malloc(2 * sizeof *roots * (size_t)n);
    assert_non_null(roots);
    long double complex *sums = roots + n;
    for (int j = 0; j < n; j++) roots[j] = cexpl(-2 * M_PIl * I * j / n);
    for (int first = 0; first < cells; first++) {
        if (first / stride % n) continue;
        for (int k = 0; k < n; k++) {
            sums[k] = 0;
            for (int j = 0; j < n; j++) sums[k] += values[first + j * stride] * roots[j * k % n];
        }
        for (int k = 0; k < n; k++) values[first + k * stride] = sums[k];
    }
    free(roots);
}

static void check(Queue *queue, const FftShape *shape) {
    int cells = 1, n = shape->size[shape->dims - 1], half = n / 2 + 1;
    for (int a = 0; a < shape->dims; a++) cells *= shape->size[a];
    int count = cells / n * half;
    size_t size = number_type_size(shape->precision);
    double tolerance = shape->precision == FLOAT32 ? 1e-6 : 2e-15;
    void *values = malloc(size * (size_t)cells), *back = malloc(size * (size_t)cells);
    void *modes = malloc(2 * size * (size_t)count), *fft = cpu_fft_create(queue, shape);
    long double complex *truth = malloc(sizeof *truth * (size_t)cells);
    assert_true(values && back && modes && fft && truth);

    // A sample that overflowed must leave nothing behind for the next.
    for (int i = 0; i < cells; i++) put(shape, values, i, NAN);
    cpu_fft_forward(queue, fft, values, modes);
    cpu_fft_inverse(queue, fft, modes, values);

    unsigned short seed[3] = {1, 2, 3};
    for (int i = 0; i < cells; i++) {
        put(shape, values, i, erand48(seed) - 0.5);
        truth[i] = get(shape, values, i);
    }
    for (int a = shape->dims - 1, stride = 1; a >= 0; stride *= shape->size[a--])
        sum_along(truth, cells, shape->size[a], stride);
    cpu_fft_forward(queue, fft, values, modes);
    long double error = 0, norm = 0;
    for (int i = 0; i < count; i++) {
        long double complex wanted = truth[i / half * n + i % half];
        error += powl(cabsl(get(shape, modes, 2 * i) + I * get(shape, modes, 2 * i + 1) - wanted), 2);
        norm += powl(cabsl(wanted), 2);
    }
    assert_true(sqrtl(error / norm) < tolerance);

    // No real field has these parts, and FFTW ignores them.
    put(shape, modes, 1, 1);
    if (n % 2 == 0) put(shape, modes, 2 * half - 1, 1);
    cpu_fft_inverse(queue, fft, modes, back);
    error = norm = 0;
    for (int i = 0; i < cells; i++) {
        error += pow(get(shape, back, i) / cells - get(shape, values, i), 2);
        norm += pow(get(shape, values, i), 2);
    }
    assert_true(sqrtl(error / norm) < tolerance);

    cpu_fft_destroy(queue, fft);
    free(values);
    free(back);
    free(modes);
    free(truth);
}

static void it_gives_the_sums_and_undoes_them(void **state) {
    (void)state;
    Queue queue = {0};
    queue.state = team_create(2, &queue.error);
    assert_non_null(queue.state);
    for (size_t s = 0; s < sizeof shapes / sizeof *shapes; s++)
        for (NumberType precision = FLOAT32; precision <= FLOAT64; precision++) {
            FftShape shape = shapes[s];
            shape.precision = precision;
            check(&queue, &shape);
        }
    team_destroy(queue.state);
}

static void only_it_needs_a_work_area(void **state) {
    (void)state;
    FftShape shape = {.precision = FLOAT64, .dims = 2, .size = {1000003, 8}};
    size_t bytes = 1;
    Error error;
    assert_true(cpu_backend()->fft_work_bytes(NULL, &shape, &bytes, &error));
    assert_int_equal(bytes, 0);
    shape.by_chirp[0] = true;
    assert_true(cpu_backend()->fft_work_bytes(NULL, &shape, &bytes, &error));
    assert_in_range(bytes / (2 * sizeof(double)), 2 * 1000003, 20 * 1000003);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_gives_the_sums_and_undoes_them),
                                       cmocka_unit_test(only_it_needs_a_work_area)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
