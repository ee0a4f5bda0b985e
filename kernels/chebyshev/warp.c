#include "kernels/chebyshev/warp.h"

#include "kernels/core/elementary.h"

#include <stdlib.h>

// The integral is cut off smoothly on both sides of the segment, where that cannot change what is summed.
#define FADE_STEPS 8.0
#define FADE_CENTRE (SIGNAL_MARGIN - 5 * FADE_STEPS)
// And so is its spectrum, in radians a step.
#define CUT_OFF 1.9
#define CUT_OFF_WIDTH 0.13
#define HIGHEST (CUT_OFF + 5 * CUT_OFF_WIDTH)

enum { SPREAD = 64 }; // steps over which the cut-off smears a signal, both sides together

// Close to the normal distribution's integral, and as smooth.
static double rise(double x) {
    return x < -8 ? 0 : x > 8 ? 1 : 1 / (1 + exp_double(-x * (1.5957 + 0.0713 * x * x)));
}

typedef struct {
    double re, im;
} Complex;

// Given a CPU with FMA, GCC 12 fuses a subtraction beside an addition in spite of -ffp-contract=off. So both
// parts are sums, with a sign that it cannot see.
static Complex times(Complex a, Complex b) {
    static const volatile double minus = -1;
    return (Complex){a.re * b.re + a.im * (minus * b.im), a.re * b.im + a.im * b.re};
}

static Complex turned(double turns) {
    return (Complex){cos_turns(turns), sin_turns(turns)};
}

typedef struct {
    Complex in_time, in_steps; // one step's rotation
    Complex factor;            // from Horner's sum over time to the first step
    Complex value;
} Frequency;

static void list_frequencies(Frequency *frequencies, int count, int period, int latest) {
    for (int j = 0; j < count; j++) {
        double theta = (double)j / period, omega = 2 * sin_turns(theta / 2) / TWO_PI; // in turns
        double weight = (j ? 2.0 : 1.0) / period * cos_turns(theta / 2) *
                        rise((CUT_OFF - TWO_PI * theta) / CUT_OFF_WIDTH);
        frequencies[j] = (Frequency){turned(omega), turned(theta),
                                     times((Complex){weight}, turned(theta / 2 - omega * latest))};
    }
}

static void warp_one(Warp warp, const double *integral, int64_t length, Frequency *frequencies, int count,
                     double *warped) {
    for (int j = 0; j < count; j++) frequencies[j].value = (Complex){0};
    for (int time = -SIGNAL_MARGIN; time <= warp.reach + SIGNAL_MARGIN; time++) {
        int64_t step = warp.origin + time;
        double value = step < 0 ? 0 : integral[step < length ? step : length - 1];
        value *=
            rise((time + FADE_CENTRE) / FADE_STEPS) * rise((warp.reach + FADE_CENTRE - time) / FADE_STEPS);
        for (Frequency *f = frequencies; f < frequencies + count; f++) {
            f->value = times(f->value, f->in_time);
            f->value.re += value;
        }
    }
    for (Frequency *f = frequencies; f < frequencies + count; f++) f->value = times(f->value, f->factor);
    for (int n = 0; n < warp.steps; n++) {
        double sum = 0;
        for (Frequency *f = frequencies; f < frequencies + count; f++) {
            sum += f->value.re;
            f->value = times(f->value, f->in_steps);
        }
        warped[n] = sum;
    }
}

bool warp_signals(Warp warp, const Signals *signals, double *warped) {
    int period = (warp.reach > warp.steps ? warp.reach : warp.steps) + 2 * SIGNAL_MARGIN + SPREAD;
    int count = (int)(HIGHEST / TWO_PI * period);
    Frequency *frequencies = calloc((size_t)count, sizeof *frequencies);
    if (!frequencies) return false;
    list_frequencies(frequencies, count, period, warp.reach + SIGNAL_MARGIN);
    for (int64_t s = 0; s < signals->count; s++, warped += warp.steps) {
        const double *integral = signals->values + s * signals->length;
        // A constant stays as it is. Each signal is judged alone, so its bits do not depend on its batch.
        bool has_ended = (double)(warp.origin - SIGNAL_MARGIN - 2) * signals->dt > signals->wavelets[s].end;
        for (int n = 0; has_ended && n < warp.steps; n++) warped[n] = integral[signals->length - 1];
        if (!has_ended) warp_one(warp, integral, signals->length, frequencies, count, warped);
    }
    free(frequencies);
    return true;
}
