// The arithmetic of bluestein.h, which is compiled once for each precision.
#ifndef WAVEGEN_BLUESTEIN_PASSES_H
#define WAVEGEN_BLUESTEIN_PASSES_H

#include "kernels/core/real.h"
#include "kernels/cpu/bluestein.h"

typedef struct {
    real re, im;
} Number;

#ifdef __x86_64__
#include <immintrin.h>

// The bits of multiply's own loop, for as many numbers as fill whole vectors. Returns their count.
__attribute__((target("avx"))) static int multiply_vectors(Number *to, const Number *from,
                                                           const Number *factors, int count, real sign) {
    int each = 32 / sizeof(Number), i = 0;
    for (; i + each <= count; i += each) {
#if REAL_BITS == 64
        __m256d x = _mm256_loadu_pd(&from[i].re), w = _mm256_loadu_pd(&factors[i].re);
        __m256d crossed = _mm256_permute_pd(x, 5) * (sign * _mm256_permute_pd(w, 15));
        _mm256_storeu_pd(&to[i].re, _mm256_addsub_pd(x * _mm256_movedup_pd(w), crossed));
#else
        __m256 x = _mm256_loadu_ps(&from[i].re), w = _mm256_loadu_ps(&factors[i].re);
        __m256 crossed = _mm256_permute_ps(x, 0xb1) * (sign * _mm256_movehdup_ps(w));
        _mm256_storeu_ps(&to[i].re, _mm256_addsub_ps(x * _mm256_moveldup_ps(w), crossed));
#endif
    }
    return i;
}
#endif

// The inverse transform takes the conjugates of the forward one's factors. `to` may be `from`.
static void multiply(const Bluestein *bluestein, Number *to, const Number *from, const Number *factors,
                     int count, Direction direction) {
    real sign = direction == FORWARD ? 1 : -1;
    int i = 0;
#ifdef __x86_64__
    if (bluestein->has_avx) i = multiply_vectors(to, from, factors, count, sign);
#else
    (void)bluestein;
#endif
    // Given a CPU with FMA, GCC 12 fuses a subtraction beside an addition in spite of -ffp-contract=off. So
    // both parts are sums, with a sign that it cannot see.
    volatile real hidden = -sign;
    for (real opposite = hidden; i < count; i++) {
        Number x = from[i], w = factors[i];
        to[i] = (Number){x.re * w.re + x.im * (opposite * w.im), x.im * w.re + x.re * (sign * w.im)};
    }
}

// As 2 j k = j² + k² - (k - j)², mode k is chirp[k] times the sum of x[j] chirp[j] / chirp[k - j].
static void prepare(const Bluestein *bluestein) {
    for (const FftAxis *axis = bluestein->axes; axis < bluestein->axes + bluestein->dims; axis++) {
        if (!axis->chirp) continue;
        Number *chirp = axis->chirp, *padded = bluestein->padded;
        int64_t n = axis->length, m = axis->planned_length;
        memset(padded, 0, sizeof *padded * (size_t)m);
        for (int64_t j = 0; j < n; j++) {
            // Whole turns are dropped in integers, so that a long axis loses no accuracy.
            double turns = (double)((j * j + n) % (2 * n) - n) / (double)(2 * n);
            double re = cos_turns(turns), im = sin_turns(turns);
            chirp[j] = (Number){(real)re, (real)-im};
            padded[j] = padded[(m - j) % m] = (Number){(real)(re / (double)m), (real)(im / (double)m)};
        }
        bluestein->execute(axis->plans[FORWARD], padded, axis->response);
    }
}

// In place, on a line of the tile.
static void transform_line(const Bluestein *bluestein, const FftAxis *axis, Direction direction,
                           Number *line) {
    Number *padded = bluestein->padded, *spectrum = bluestein->spectrum;
    int n = axis->length, m = axis->planned_length;
    if (!axis->chirp) {
        bluestein->execute(axis->plans[direction], line, spectrum);
        memcpy(line, spectrum, sizeof *line * (size_t)n);
        return;
    }
    multiply(bluestein, padded, line, axis->chirp, n, direction);
    memset(padded + n, 0, sizeof *padded * (size_t)(m - n));
    bluestein->execute(axis->plans[FORWARD], padded, spectrum);
    multiply(bluestein, spectrum, spectrum, axis->response, m, direction);
    bluestein->execute(axis->plans[INVERSE], spectrum, padded);
    multiply(bluestein, line, padded, axis->chirp, n, direction);
}

// The product of the lengths of the axes from `first` up to, but without, `end`.
static int64_t lengths(const Bluestein *bluestein, int first, int end) {
    int64_t product = 1;
    for (int a = first; a < end; a++) product *= bluestein->axes[a].length;
    return product;
}

// In place, along any axis but the last.
static void transform_columns(const Bluestein *bluestein, int a, Direction direction, Number *modes) {
    const FftAxis *axis = &bluestein->axes[a];
    int last = bluestein->dims - 1, n = axis->length;
    int64_t columns = lengths(bluestein, a + 1, last) * (bluestein->axes[last].length / 2 + 1);
    int64_t slabs = lengths(bluestein, 0, a), pitch = bluestein->tile_pitch;
    Number *tile = bluestein->tile;
    for (int64_t slab = 0; slab < slabs; slab++)
        for (int64_t column = 0; column < columns; column += TILE_LINES) {
            Number *first = modes + slab * n * columns + column;
            int64_t lines = columns - column < TILE_LINES ? columns - column : TILE_LINES;
            for (int j = 0; j < n; j++)
                for (int l = 0; l < lines; l++) tile[l * pitch + j] = first[j * columns + l];
            for (int l = 0; l < lines; l++) transform_line(bluestein, axis, direction, tile + l * pitch);
            for (int j = 0; j < n; j++)
                for (int l = 0; l < lines; l++) first[j * columns + l] = tile[l * pitch + j];
        }
}

// Two real rows go through one transform, as its real and imaginary parts; their spectra are its even and odd
// parts. A last row that is left over is paired with itself.
static void forward(const Bluestein *bluestein, void *values, void *modes) {
    int last = bluestein->dims - 1, n = bluestein->axes[last].length, half = n / 2 + 1;
    int64_t rows = lengths(bluestein, 0, last);
    Number *line = bluestein->tile;
    for (int64_t row = 0; row < rows; row += 2) {
        int64_t other = row + 1 < rows ? row + 1 : row;
        const real *x = (const real *)values + row * n, *y = (const real *)values + other * n;
        for (int j = 0; j < n; j++) line[j] = (Number){x[j], y[j]};
        transform_line(bluestein, &bluestein->axes[last], FORWARD, line);
        Number *of_x = (Number *)modes + row * half, *of_y = (Number *)modes + other * half;
        for (int k = 0; k < half; k++) {
            Number z = line[k], mirror = line[k ? n - k : 0];
            of_y[k] = (Number){(z.im + mirror.im) / 2, (mirror.re - z.re) / 2};
            of_x[k] = (Number){(z.re + mirror.re) / 2, (z.im - mirror.im) / 2};
        }
    }
    for (int a = last - 1; a >= 0; a--) transform_columns(bluestein, a, FORWARD, modes);
}

static void inverse(const Bluestein *bluestein, void *modes, void *values) {
    int last = bluestein->dims - 1, n = bluestein->axes[last].length, half = n / 2 + 1;
    int64_t rows = lengths(bluestein, 0, last);
    Number *line = bluestein->tile;
    for (int a = 0; a < last; a++) transform_columns(bluestein, a, INVERSE, modes);
    for (int64_t row = 0; row < rows; row += 2) {
        int64_t other = row + 1 < rows ? row + 1 : row;
        const Number *of_x = (const Number *)modes + row * half, *of_y = (const Number *)modes + other * half;
        // As in FFTW, a mode that is its own mirror counts as real. The rest would leak into the other row.
        line[0] = (Number){of_x[0].re, of_y[0].re};
        if (n % 2 == 0) line[n / 2] = (Number){of_x[n / 2].re, of_y[n / 2].re};
        for (int k = 1; k < n - k; k++) {
            Number p = of_x[k], q = of_y[k];
            line[k] = (Number){p.re - q.im, q.re + p.im};
            line[n - k] = (Number){p.re + q.im, q.re - p.im};
        }
        transform_line(bluestein, &bluestein->axes[last], INVERSE, line);
        real *x = (real *)values + row * n, *y = (real *)values + other * n;
        for (int j = 0; j < n; j++) {
            y[j] = line[j].im;
            x[j] = line[j].re;
        }
    }
}

#endif
