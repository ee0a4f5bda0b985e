// The numbers that everything else rests on, against libm and published values.
#include "generator/base/hash.h"
#include "generator/base/text.h"
#include "kernels/output/output.h"
#include "kernels/output/store.h"
#include "tests/support/unit.h"

#include <Random123/philox.h>
#include <stdio.h>
#include <stdlib.h>

static void elementary_functions_match_libm(void **state) {
    (void)state;
    for (int i = 0; i <= 20000; i++) {
        double u = i / 20000.0, x = 1380 * u - 690, turns = 7 * u - 3.3;
        float small = (float)(-40 * u);
        assert_true(fabs(exp_double(x) / exp(x) - 1) < 5e-16);
        assert_true(fabs(exp_float(small) / exp((double)small) - 1) < 2e-7);
        assert_true(fabs(log_double(exp(x)) - log(exp(x))) <= 5e-16 * fmax(1, fabs(x)));
        assert_true(fabsl(sin_turns(turns) - sinl(2 * M_PIl * turns)) < 5e-16);
        assert_true(fabsl(cos_turns(turns) - cosl(2 * M_PIl * turns)) < 6e-16);
    }
    assert_true(exp_double(0) == 1 && exp_float(0) == 1 && log_double(1) == 0);
    assert_true(cos_turns(0.25) == 0 && sin_turns(0.5) == 0);
}

static double half_to_double(uint16_t half) {
    double wide = 0;
    output_widen(FLOAT16, &half, 1, 1, &wide);
    return wide;
}

static void halves_round_to_nearest_even(void **state) {
    (void)state;
    for (uint16_t half = 1; half < 0x7bff; half++) {
        double value = half < 0x400 ? ldexp(half, -24) : ldexp(0x400 + (half & 0x3ff), (half >> 10) - 25);
        assert_true(half_to_double(half) == value && half_to_double(half | 0x8000) == -value);
        float tie = (float)((value + half_to_double(half + 1)) / 2);
        assert_int_equal(half_bits((float)-value), half | 0x8000);
        assert_int_equal(half_bits(nextafterf(tie, 0)), half);
        assert_int_equal(half_bits(tie), half + (half & 1));
        assert_int_equal(half_bits(nextafterf(tie, INFINITY)), half + 1);
    }
    assert_int_equal(half_bits(-1e-9F), 0);
    assert_int_equal(half_bits(65520), 0x7c00);
    assert_true(isinf(half_to_double(0x7c00)) && isnan(half_to_double(0x7e00)));
}

static void generators_give_their_published_answers(void **state) {
    (void)state;
    philox4x64_ctr_t zeros = philox4x64_R(10, (philox4x64_ctr_t){{0}}, (philox4x64_key_t){{0}});
    assert_true(zeros.v[0] == UINT64_C(0x16554d9eca36314c) && zeros.v[1] == UINT64_C(0xdb20fe9d672d0fdc));
    assert_true(hash_bytes(HASH_START, "foobar", 6) == UINT64_C(0x85944171f73967e8));
}

static void numbers_print_short_and_exact(void **state) {
    (void)state;
    Text text = {0};
    text_add_numbers(&text, (const double[]){0.1, 5000000000000001, 0.1 + 0.2, -0.0, 1e-5, 350}, 6);
    assert_string_equal(text_get(&text), "[0.1, 5000000000000001, 0.30000000000000004, 0, 1e-05, 350]");
    text_free(&text);
}

static void expect_printed_as_by_libc(double number) {
    char expected[40];
    for (int precision = 15; precision <= 17; precision++) {
        assert_true(snprintf(expected, sizeof expected, "%.*g", precision, number) > 0);
        if (strtod(expected, NULL) == number) break;
    }
    Text text = {0};
    text_add_number(&text, number);
    assert_string_equal(text_get(&text), expected);
    text_free(&text);
}

static void numbers_print_as_by_libc(void **state) {
    (void)state;
    for (int power = -55; power < 49; power++)
        for (uint64_t n = 0; n < 300; n++) {
            double fraction =
                (double)(hash_bytes(HASH_START + (uint64_t)power, &n, sizeof n) >> 11) * 0x1p-53;
            double decimal = (double)(n + 1) * pow(10, trunc(power / 4.0));
            expect_printed_as_by_libc(-ldexp(fraction, power));
            expect_printed_as_by_libc(ldexp(1 + (double)n / 256, power - 1));
            expect_printed_as_by_libc(nextafter(decimal, n % 2 ? 0 : decimal));
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(elementary_functions_match_libm),
        cmocka_unit_test(halves_round_to_nearest_even),
        cmocka_unit_test(generators_give_their_published_answers),
        cmocka_unit_test(numbers_print_short_and_exact),
        cmocka_unit_test(numbers_print_as_by_libc),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
