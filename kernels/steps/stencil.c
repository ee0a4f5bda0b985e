#include "kernels/steps/stencil.h"

#include "kernels/core/elementary.h"

#include <stddef.h>

#define RIDGE 1e-8 // holds the weights to Taylor's where a narrow band leaves them free

enum { WAVES = 96, EQUATIONS = WAVES + MAX_RADIUS };

// What weight j adds to the wavenumber that a stencil gives a wave of k radians a cell. For the second
// difference that is its square over k, which has twice the error.
static double response(bool is_staggered, int j, double k) {
    double half = sin_turns((is_staggered ? 2 * j - 1 : j) * k / 2 / TWO_PI);
    return is_staggered ? 2 * half : 4 * half * half / k;
}

static double dot(const double *a, const double *b) {
    double sum = 0;
    for (int e = 0; e < EQUATIONS; e++) sum += a[e] * b[e];
    return sum;
}

// Least squares for a correction to w, by the modified Gram-Schmidt process. The last column is the error.
static void fit(bool is_staggered, int radius, double band, double *w) {
    double columns[MAX_RADIUS + 1][EQUATIONS] = {0}, upper[MAX_RADIUS][MAX_RADIUS + 1];
    for (int e = 0; e < WAVES; e++) {
        double k = (e + 0.5) / WAVES * TWO_PI / 2, weight = exp_double(-k * k / (band * band));
        columns[radius][e] = weight * k;
        for (int j = 0; j < radius; j++) {
            columns[j][e] = weight * response(is_staggered, j + 1, k);
            columns[radius][e] -= w[j + 1] * columns[j][e];
        }
    }
    for (int j = 0; j < radius; j++) columns[j][WAVES + j] = RIDGE;
    for (int j = 0; j < radius; j++)
        for (int later = j + 1; later <= radius; later++) {
            upper[j][later] = dot(columns[j], columns[later]) / dot(columns[j], columns[j]);
            for (int e = 0; e < EQUATIONS; e++) columns[later][e] -= upper[j][later] * columns[j][e];
        }
    for (int j = radius - 1; j >= 0; j--) {
        for (int later = j + 1; later < radius; later++)
            upper[j][radius] -= upper[j][later] * upper[later][radius];
        w[j + 1] += upper[j][radius];
    }
}

// Both of Taylor's stencils extrapolate differences over the distances x[j] to a distance of zero.
static double extrapolation_weight(int radius, int j, double offset) {
    double weight = 1, x = j - offset;
    for (int other = 1; other <= radius; other++)
        if (other != j)
            weight *= (other - offset) * (other - offset) / ((other - offset) * (other - offset) - x * x);
    return weight;
}

void stencil_second(int radius, double band, double w[1 + MAX_RADIUS]) {
    for (int j = 0; j <= MAX_RADIUS; j++)
        w[j] = j && j <= radius ? extrapolation_weight(radius, j, 0) / (j * j) : 0;
    if (band > 0) fit(false, radius, band, w);
    for (int j = radius; j > 0; j--) w[0] -= 2 * w[j];
}

void stencil_staggered(int radius, double band, double w[1 + MAX_RADIUS]) {
    for (int j = 0; j <= MAX_RADIUS; j++)
        w[j] = j && j <= radius ? extrapolation_weight(radius, j, 0.5) / (2 * j - 1) : 0;
    if (band > 0) fit(true, radius, band, w);
}

void stencil_staggered_twice(int radius, double band, double w[1 + MAX_RADIUS]) {
    double first[1 + MAX_RADIUS];
    stencil_staggered(radius, band, first);
    for (int j = 0; j <= MAX_RADIUS; j++) w[j] = 0;
    for (int i = 1; i <= radius; i++)
        for (int j = 1; j <= radius; j++) {
            w[i + j - 1] += first[i] * first[j];
            if (i >= j) w[i - j] -= 2 * first[i] * first[j];
        }
}

static double symbol(int radius, const double *w, double k) {
    double sum = 0;
    for (int j = 1; j <= radius; j++) sum += w[j] * k * response(false, j, k);
    return sum;
}

// D is f[1] - f[0] times a polynomial q, whose squared size is the symbol over 4 sin^2(k / 2). That is
// positive, so q is the exponential of the one-sided Fourier series of half its logarithm.
void stencil_factor(int radius, const double w[1 + MAX_RADIUS], double d[1 + MAX_RADIUS]) {
    double series[MAX_RADIUS] = {0}, q[1 + MAX_RADIUS] = {0};
    for (int e = 0; e < WAVES; e++) {
        double turns = (e + 0.5) / WAVES / 2, k = turns * TWO_PI;
        double logarithm = log_double(symbol(radius, w, k) / (k * response(false, 1, k)));
        for (int n = 0; n < radius; n++) series[n] += logarithm * cos_turns(n * turns) / WAVES;
    }
    q[0] = exp_double(series[0] / 2);
    for (int n = 1; n < radius; n++)
        for (int m = 1; m <= n; m++) q[n] += m * series[m] * q[n - m] / n;
    for (int j = 0; j <= MAX_RADIUS; j++) d[j] = (j ? q[j - 1] : 0) - q[j];
}

double stencil_norm(int radius, const double w[1 + MAX_RADIUS]) {
    double most = 0;
    for (int e = 1; e <= WAVES; e++) most = fmax(most, symbol(radius, w, TWO_PI / 2 * e / WAVES));
    return most;
}
