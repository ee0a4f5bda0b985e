// The stencils' weights, by what they do to a wave.
#include "kernels/steps/stencil.h"
#include "tests/support/unit.h"

#include <math.h>
#include <stdbool.h>

#define PI 3.14159265358979323846

enum { WAVES = 1000 };

// The wavenumber that a stencil gives a wave of k radians a cell.
static double seen(bool is_staggered, int radius, const double *w, double k) {
    double sum = is_staggered ? 0 : -w[0];
    for (int j = 1; j <= radius; j++) sum += 2 * w[j] * (is_staggered ? sin((j - 0.5) * k) : -cos(j * k));
    return is_staggered ? sum : sqrt(fabs(sum));
}

// Its error's norm over the spectrum exp(-(k / band)^2).
static double dispersion(bool is_staggered, int radius, double fitted_band, double band) {
    double w[1 + MAX_RADIUS], squares = 0;
    (is_staggered ? stencil_staggered : stencil_second)(radius, fitted_band, w);
    for (int n = 0; n < WAVES; n++) {
        double k = PI * (n + 0.5) / WAVES;
        squares += pow((seen(is_staggered, radius, w, k) - k) * exp(-pow(k / band, 2)), 2);
    }
    return sqrt(squares / WAVES);
}

static void taylors_weights_are_the_textbooks(void **state) {
    (void)state;
    const double second[] = {-205.0 / 72, 8.0 / 5, -1.0 / 5, 8.0 / 315, -1.0 / 560};
    const double staggered[] = {0, 1225.0 / 1024, -245.0 / 3072, 49.0 / 5120, -5.0 / 7168};
    double w[1 + MAX_RADIUS];
    stencil_second(4, 0, w);
    for (int j = 0; j <= 4; j++) assert_true(fabs(w[j] - second[j]) < 1e-14);
    stencil_staggered(4, 0, w);
    for (int j = 0; j <= 4; j++) assert_true(fabs(w[j] - staggered[j]) < 1e-14);
}

static void fitted_weights_have_under_a_third_of_the_error_of_taylors(void **state) {
    (void)state;
    for (int is_staggered = 0; is_staggered < 2; is_staggered++)
        for (int radius = 4; radius <= MAX_RADIUS; radius += 2)
            for (int tenths = 6; tenths <= 10; tenths++) {
                double band = tenths / 10.0;
                assert_true(3 * dispersion(is_staggered, radius, band, band) <
                            dispersion(is_staggered, radius, 0, band));
            }
}

// The absorbing layer needs the first difference whose square is the second.
static void the_factor_squares_to_the_second_difference(void **state) {
    (void)state;
    for (int radius = 1; radius <= MAX_RADIUS; radius++) {
        double second[1 + MAX_RADIUS], first[1 + MAX_RADIUS];
        stencil_second(radius, radius > 3 ? 0.9 : 0, second);
        stencil_factor(radius, second, first);
        for (int lag = 0; lag <= radius; lag++) {
            double sum = 0;
            for (int j = 0; j + lag <= radius; j++) sum += first[j] * first[j + lag];
            assert_true(fabs(sum + second[lag]) < 1e-9);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(taylors_weights_are_the_textbooks),
        cmocka_unit_test(fitted_weights_have_under_a_third_of_the_error_of_taylors),
        cmocka_unit_test(the_factor_squares_to_the_second_difference),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
