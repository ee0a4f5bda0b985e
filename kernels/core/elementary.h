// exp, log and sin from IEEE operations alone, so that every libm and every GPU gives the same bits.
// Datasets rest on them: they can never change.
#ifndef WAVEGEN_ELEMENTARY_H
#define WAVEGEN_ELEMENTARY_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define INLINE static __host__ __device__ __forceinline__
#else
#define INLINE static inline __attribute__((always_inline))
#endif

#define TWO_PI 6.283185307179586

INLINE uint32_t float_bits(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

INLINE float bits_float(uint32_t bits) {
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

INLINE uint64_t double_bits(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

INLINE double bits_double(uint64_t bits) {
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

INLINE float exp_float(float x) {
    x = x < -80.0f ? -80.0f : x;
    float shifted = fmaf(x, 1.44269504f, 12582912.0f); // its low bits hold the nearest power of two
    float power = shifted - 12582912.0f;
    float r = fmaf(power, -1.42860677e-6f, fmaf(power, -0.693145752f, x));
    float sum = fmaf(fmaf(fmaf(1.0f / 5040, r, 1.0f / 720), r, 1.0f / 120), r, 1.0f / 24);
    sum = fmaf(fmaf(fmaf(fmaf(sum, r, 1.0f / 6), r, 0.5f), r, 1.0f), r, 1.0f);
    return bits_float(float_bits(sum) + (float_bits(shifted) << 23));
}

// For x up to 700.
INLINE double exp_double(double x) {
    x = x < -700.0 ? -700.0 : x;
    double shifted = fma(x, 1.4426950408889634, 6755399441055744.0);
    double power = shifted - 6755399441055744.0;
    double r = fma(power, -1.9082149292705877e-10, fma(power, -0.6931471803691238, x));
    double sum = fma(fma(fma(1.0 / 6227020800, r, 1.0 / 479001600), r, 1.0 / 39916800), r, 1.0 / 3628800);
    sum = fma(fma(fma(fma(sum, r, 1.0 / 362880), r, 1.0 / 40320), r, 1.0 / 5040), r, 1.0 / 720);
    sum = fma(fma(fma(fma(sum, r, 1.0 / 120), r, 1.0 / 24), r, 1.0 / 6), r, 0.5);
    sum = fma(fma(sum, r, 1.0), r, 1.0);
    return bits_double(double_bits(sum) + (double_bits(shifted) << 52));
}

// For x above 0.
INLINE double log_double(double x) {
    int power;
    double fraction = frexp(x, &power);
    if (fraction < 0.7071067811865476) {
        fraction *= 2;
        power--;
    }
    double s = (fraction - 1) / (fraction + 1), sum = 0;
    for (int n = 23; n > 0; n -= 2) sum = fma(sum, s * s, 1.0 / n);
    return fma((double)power, 0.6931471805599453, 2 * s * sum);
}

// For a base of 0 or more.
INLINE double power_of(double base, double exponent) {
    return base > 0 ? exp_double(exponent * log_double(base)) : 0;
}

// sin(2 pi turns)
INLINE double sin_turns(double turns) {
    double r = turns - rint(turns);
    double x = TWO_PI * (r > 0.25 ? 0.5 - r : r < -0.25 ? -0.5 - r : r), s = -x * x;
    double sum = fma(fma(1 / 51090942171709440000.0, s, 1 / 121645100408832000.0), s, 1 / 355687428096000.0);
    sum = fma(fma(fma(sum, s, 1 / 1307674368000.0), s, 1 / 6227020800.0), s, 1 / 39916800.0);
    sum = fma(fma(fma(fma(sum, s, 1 / 362880.0), s, 1 / 5040.0), s, 1 / 120.0), s, 1 / 6.0);
    return fma(x * s, sum, x);
}

INLINE double cos_turns(double turns) {
    return sin_turns(0.25 - fabs(turns - rint(turns)));
}

// The value that a float16's bits stand for.
INLINE float half_value(uint16_t half) {
    uint32_t size = half & 0x7fffU;
    float value = size < 0x400 ? (float)size * 5.9604644775390625e-8F
                               : bits_float((size << 13) + (size < 0x7c00 ? 0x38000000U : 0x70000000U));
    return bits_float(float_bits(value) | (half & 0x8000U) << 16);
}

#endif
