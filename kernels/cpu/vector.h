// LANES floats at once, in the compiler's own vector types.
#ifndef WAVEGEN_VECTOR_H
#define WAVEGEN_VECTOR_H

#include "kernels/core/elementary.h"

#ifdef __FMA__
#include <immintrin.h>
#endif

typedef float Vector __attribute__((vector_size(4 * LANES)));
typedef int32_t Mask __attribute__((vector_size(4 * LANES)));
typedef float LooseVector __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

#if defined(__AVX512F__) || defined(__aarch64__)
#define VECTOR_REGISTERS 32
#else
#define VECTOR_REGISTERS 16
#endif

#if LANES == 4
#define FOR_LANES(f) f(0), f(1), f(2), f(3)
#elif LANES == 8
#define FOR_LANES(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7)
#else
#define FOR_LANES(f)                                                                                         \
    f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7), f(8), f(9), f(10), f(11), f(12), f(13), f(14), f(15)
#endif

// Lane l of the result is lane pick(l) of a and b laid end to end.
#ifdef __clang__
#define SHUFFLE(a, b, pick) __builtin_shufflevector(a, b, FOR_LANES(pick))
#else
#define SHUFFLE(a, b, pick) __builtin_shuffle(a, b, (Mask){FOR_LANES(pick)})
#endif

#define LANE_ITSELF(l) (l)
#define LANE_BEFORE(l) (((l) + LANES - 1) % LANES)
#define LANE_AFTER(l) (((l) + 1) % LANES)
#define LANE_ZIP_LOW(l) ((l) / 2 + (l) % 2 * LANES)
#define LANE_ZIP_HIGH(l) (LANE_ZIP_LOW(l) + LANES / 2)

// With a sanitizer's checks, the wavefront's specialised loops would take many minutes to compile.
#ifdef ONE_FORM
#define UNROLLED
#define SPECIALISABLE static __attribute__((noinline))
#else
#define UNROLLED _Pragma("GCC unroll 8")
#define SPECIALISABLE INLINE
#endif

// Subtracting 0 changes no value, so the compiler leaves it out.
INLINE Vector vector_all(float value) {
    return value - (Vector){0};
}

INLINE Vector vector_load(const float *first) {
    return *(const LooseVector *)first;
}

// `first` must be aligned to a vector.
INLINE void vector_store(float *first, Vector value) {
    *(Vector *)first = value;
}

INLINE Vector vector_fma(Vector a, Vector b, Vector c) {
#if LANES == 16 && defined(__AVX512F__)
    return _mm512_fmadd_ps(a, b, c);
#elif LANES == 8 && defined(__FMA__)
    return _mm256_fmadd_ps(a, b, c);
#elif LANES == 4 && defined(__FMA__)
    return _mm_fmadd_ps(a, b, c);
#else
    for (int l = 0; l < LANES; l++) c[l] = fmaf(a[l], b[l], c[l]);
    return c;
#endif
}

INLINE Vector vector_select(Mask mask, Vector where_set, Vector elsewhere) {
    return (Vector)((mask & (Mask)where_set) | (~mask & (Mask)elsewhere));
}

// The vector that starts at this lane of an array of them. With a constant lane it is one shuffle, where a
// load would span two cache lines or wait for a store.
INLINE Vector vector_window(const Vector *vectors, int lane) {
    if (lane % LANES == 0) return vectors[lane / LANES];
    Vector low = vectors[lane / LANES], high = vectors[lane / LANES + 1];
#if LANES == 16 && defined(__AVX512F__)
#define WINDOW(n) (Vector) _mm512_alignr_epi32((__m512i)high, (__m512i)low, n)
#elif LANES == 8 && defined(__AVX2__)
    // AVX2 shifts each half by itself, so it needs the two halves in the middle as well.
    Vector middle = _mm256_permute2f128_ps(low, high, 0x21);
    if (lane % LANES == 4) return middle;
    *(lane % LANES < 4 ? &high : &low) = middle;
#define WINDOW(n) (Vector) _mm256_alignr_epi8((__m256i)high, (__m256i)low, (n) % 4 * 4)
#else
#define WINDOW(n) SHUFFLE(low, high, (n) % LANES + LANE_ITSELF)
#endif
#define WINDOW_CASE(n)                                                                                       \
    if (lane % LANES == (n)) return WINDOW(n);
    // clang-format off
    WINDOW_CASE(1) WINDOW_CASE(2) WINDOW_CASE(3) WINDOW_CASE(4) WINDOW_CASE(5) WINDOW_CASE(6) WINDOW_CASE(7)
    WINDOW_CASE(8) WINDOW_CASE(9) WINDOW_CASE(10) WINDOW_CASE(11) WINDOW_CASE(12) WINDOW_CASE(13) WINDOW_CASE(14)
        // clang-format on
        return WINDOW(15);
}

// These two touch only the lanes from `from` to `to`. The others load as 0.
INLINE Vector vector_load_lanes(const float *first, int from, int to) {
#if LANES == 16 && defined(__AVX512F__)
    return _mm512_maskz_loadu_ps((__mmask16)((1U << to) - (1U << from)), first);
#elif LANES == 8 && defined(__AVX2__)
    Mask lanes = {FOR_LANES(LANE_ITSELF)};
    return _mm256_maskload_ps(first, (__m256i)((lanes >= from) & (lanes < to)));
#else
    Vector value = {0};
    for (int l = from; l < to; l++) value[l] = first[l];
    return value;
#endif
}

INLINE void vector_store_lanes(float *first, int from, int to, Vector value) {
#if LANES == 16 && defined(__AVX512F__)
    _mm512_mask_storeu_ps(first, (__mmask16)((1U << to) - (1U << from)), value);
#elif LANES == 8 && defined(__AVX2__)
    Mask lanes = {FOR_LANES(LANE_ITSELF)};
    _mm256_maskstore_ps(first, (__m256i)((lanes >= from) & (lanes < to)), value);
#else
    for (int l = from; l < to; l++) first[l] = value[l];
#endif
}

INLINE void vector_transpose(Vector rows[LANES]) {
    _Pragma("GCC unroll 4") for (int round = 1; round < LANES; round *= 2) {
        Vector zipped[LANES];
        _Pragma("GCC unroll 8") for (int64_t i = 0; i < LANES / 2; i++) {
            zipped[2 * i] = SHUFFLE(rows[i], rows[i + LANES / 2], LANE_ZIP_LOW);
            zipped[2 * i + 1] = SHUFFLE(rows[i], rows[i + LANES / 2], LANE_ZIP_HIGH);
        }
        _Pragma("GCC unroll 16") for (int i = 0; i < LANES; i++) rows[i] = zipped[i];
    }
}

#endif
