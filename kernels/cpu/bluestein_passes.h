// The arithmetic of bluestein.h, which is compiled once for each precision.
#ifndef WAVEGEN_BLUESTEIN_PASSES_H
#define WAVEGEN_BLUESTEIN_PASSES_H

#include "kernels/core/real.h"
#include "kernels/cpu/bluestein.h"

typedef struct {
    real re, im;
} Number;

// Two numbers in float32 and one in float64: a vector that every processor has.
typedef real Packet __attribute__((vector_size(16), aligned(sizeof(real)), may_alias));
enum { PACKET_NUMBERS = sizeof(Packet) / sizeof(Number) };

// For each number of a packet, these two of its parts.
#if REAL_BITS == 64
#define PARTS(v, first, second) ((Packet){(v)[first], (v)[second]})
#else
#define PARTS(v, first, second) ((Packet){(v)[first], (v)[second], (v)[2 + (first)], (v)[2 + (second)]})
#endif

// The inverse transform takes the conjugates of the forward one's factors. `to` may be `from`.
static void multiply(Number *to, const Number *from, const Number *factors, int count, Direction direction) {
    real sign = direction == FORWARD ? 1 : -1;
    Packet signs = {0};
    for (int part = 0; part < 2 * PACKET_NUMBERS; part++) signs[part] = part % 2 ? sign : -sign;
    int i = 0;
    for (; i + PACKET_NUMBERS <= count; i += PACKET_NUMBERS) {
        Packet x = *(const Packet *)(from + i), w = *(const Packet *)(factors + i);
        *(Packet *)(to + i) = x * PARTS(w, 0, 0) + PARTS(x, 1, 0) * (signs * PARTS(w, 1, 1));
    }
    for (; i < count; i++) {
        Number x = from[i], w = {factors[i].re, sign * factors[i].im};
        to[i] = (Number){x.re * w.re - x.im * w.im, x.im * w.re + x.re * w.im};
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
    multiply(padded, line, axis->chirp, n, direction);
    memset(padded + n, 0, sizeof *padded * (size_t)(m - n));
    bluestein->execute(axis->plans[FORWARD], padded, spectrum);
    multiply(spectrum, spectrum, axis->response, m, direction);
    bluestein->execute(axis->plans[INVERSE], spectrum, padded);
    multiply(line, padded, axis->chirp, n, direction);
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
