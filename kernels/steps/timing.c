#include "kernels/steps/timing.h"

#include "kernels/core/equation.h"
#include "kernels/core/pack.h"
#include "kernels/steps/wave.h"

#include <stdlib.h>

#define TRANSITION 0.25 // the sinc passes all below 1 - this of its cut-off, and nothing above 1 + this
#define HIGHEST_CUT_OFF 0.4

enum { SAMPLES_A_STEP = 4, COSINE_SUMS = 8 };

static double cube_root(double x) {
    return power_of(x, 1.0 / 3);
}

static void tabulate_sinc(Timing *timing) {
    double *sinc = timing->sinc, sum = 0;
    for (int n = 0; n < 2 * timing->reach; n++) {
        double turns = timing->cut_off * n / 2;
        sinc[n] = (n ? sin_turns(turns) / (TWO_PI * turns) : 1) *
                  kaiser_window(n / 2.0 / timing->reach, timing->beta);
        sum += n ? sinc[n] : sinc[n] / 2;
    }
    for (int n = 0; n < 2 * timing->reach; n++) sinc[n] /= sum;
}

Timing timing_make(const Problem *problem) {
    const Plan *plan = &problem->plan;
    Timing timing = {plan->dt, max_int(plan->stride, 1), .is_exact = plan->stride > 0,
                     .kicks_first = problem->scheme == SCHEME_LEAPFROG};
    if (!timing.is_exact) return timing;
    double accuracy = problem->scheme == SCHEME_AUTO ? fmin(problem->tolerance, 0.01) / 4
                      : plan->precision == FLOAT32   ? 1e-6
                                                     : 1e-11;
    // A rate of change magnifies what the sinc lets through, since that is far faster than the field.
    if (problem_is_vector(problem)) accuracy /= 100;
    timing.is_filtered = plan->stride > 1 || problem->starts_moving;
    timing.beta = fmin(-log_double(accuracy), MOST_BETA);
    timing.cut_off = fmin(0.5 / plan->stride, HIGHEST_CUT_OFF);
    timing.reach = (int)ceil(timing.beta / (TWO_PI * TRANSITION * timing.cut_off));
    tabulate_sinc(&timing);
    // A whole number of histories, so that none holds steps of both directions.
    if (problem->starts_moving)
        timing.backward = (timing.reach / timing.stride + MOST_HISTORY - 1) / MOST_HISTORY * MOST_HISTORY;
    return timing;
}

// Past its turning point at m = 2 t, a Bessel function falls as Airy's does.
static double steps_past(const Timing *timing, double time) {
    double depth = 0.75 * (timing->beta - 2), tail = 2 + cube_root(depth * depth * time);
    return timing->is_filtered ? sqrt(tail * tail + timing->reach * timing->reach) : tail + timing->beta / 3;
}

// The weights oscillate at theta round the step t cos(theta / 2), so the filter leaves none before that of
// its highest frequency.
Window timing_window(const Timing *timing, double from, double to) {
    if (!timing->is_exact) return (Window){llround(from), llround(to)};
    double first =
        timing->is_filtered ? from * cos_turns((1 + TRANSITION) * timing->cut_off / 2) - timing->reach : 0;
    Window window = {(int64_t)ceil(first / timing->stride),
                     (int64_t)((to + steps_past(timing, to)) / timing->stride)};
    return (Window){window.first < 0 ? 0 : window.first + timing->backward, window.last + timing->backward};
}

int64_t timing_step(const Timing *timing, int64_t number) {
    return (number - timing->backward) * timing->stride;
}

// Jm(2 t) for each m below *count, by Miller's backward recurrence; or their integrals over t, which are the
// sums of every second one after; or their derivatives, Jm-1 - Jm+1.
static double *bessel_orders(Queue *queue, double time, SumKind kind, int64_t *count) {
    *count = (int64_t)(2 * time + 24 * cube_root(time)) + 32;
    double *orders = queue_calloc(queue, *count + 2, sizeof *orders), norm = 0;
    if (!orders) return NULL;
    orders[time < 1e-9 ? 0 : *count - 1] = 1e-200;
    for (int64_t m = *count - 1; time >= 1e-9 && m > 0; m--)
        orders[m - 1] = (double)m / time * orders[m] - orders[m + 1];
    for (int64_t m = 0; m < *count; m += 2) norm += m ? 2 * orders[m] : orders[m];
    double after = 0;
    for (int64_t m = *count - 1; m >= 0; m--) {
        double value = orders[m] / norm;
        double previous = m ? orders[m - 1] / norm : -after;
        orders[m] = kind == SUM_INTEGRAL ? after + orders[m + 2]
                    : kind == SUM_RATE   ? previous - after
                                         : value;
        after = value;
    }
    return orders;
}

// The Bessel functions, filtered by the sinc, at a step and at its mirror image in time. J-m is (-1)^m Jm.
static void filter_orders(const Timing *timing, const double *orders, int64_t count, int64_t step,
                          double sums[2]) {
    double own = 0, mirrored = 0;
    for (int lag = 1 - 2 * timing->reach; lag < 2 * timing->reach; lag++) {
        int64_t m = lag + 2 * step, other = lag - 2 * step;
        double tap = timing->sinc[abs(lag)], odd = lag % 2 ? -tap : tap;
        if (llabs(m) < count) own += (m < 0 ? odd : tap) * orders[llabs(m)];
        if (llabs(other) < count) mirrored += (other < 0 ? odd : tap) * orders[llabs(other)];
    }
    sums[0] = timing->stride * own, sums[1] = timing->stride * mirrored;
}

// The integral is by the trapezoidal rule, as the velocity of Verlet's scheme is.
static void add_plain_weights(const Timing *timing, Window window, int64_t step, bool integrates,
                              double factor, double *weights) {
    weights[step - window.first] += integrates ? factor / 2 : factor;
    for (int64_t k = window.first; integrates && k < step; k++) weights[k - window.first] += factor;
    if (integrates && step && timing->kicks_first && window.first == 0) weights[0] += factor / 2;
}

static void add_exact_weights(const Timing *timing, Queue *queue, Window window, double time, SumKind kind,
                              double factor, double *weights) {
    int64_t count = 0;
    SCOPED(memory_free) double *orders = bessel_orders(queue, time, kind, &count);
    for (int64_t n = window.first; orders && n <= window.last; n++) {
        int64_t step = n < timing->backward ? -(n + 1) * timing->stride : timing_step(timing, n);
        double sums[2] = {0};
        if (timing->is_filtered)
            filter_orders(timing, orders, count, step, sums);
        else if (2 * step < count)
            sums[0] = sums[1] = orders[2 * step];
        weights[n - window.first] += factor * (step && !timing->backward ? sums[0] + sums[1] : sums[0]);
    }
}

// An integral is the difference of two that start at time 0.
double *timing_weights(const Timing *timing, Queue *queue, Window window, SumKind kind, double from,
                       double to) {
    double *weights = queue_calloc(queue, window.last - window.first + 1, sizeof *weights);
    for (int term = 0; weights && term <= (kind == SUM_INTEGRAL); term++) {
        double time = term ? from : to, factor = term ? -1 : kind == SUM_RATE ? 1 / timing->dt : 1;
        if (timing->is_exact)
            add_exact_weights(timing, queue, window, time, kind, factor, weights);
        else
            add_plain_weights(timing, window, llround(time), kind == SUM_INTEGRAL, factor, weights);
    }
    return weights;
}

int64_t timing_signal_length(const Timing *timing, const Wavelet *wavelet, int64_t steps) {
    double end = fmin(wavelet->end / timing->dt, (double)steps) + 1;
    return (int64_t)fmin(timing->is_exact ? end + timing->reach + steps_past(timing, end) : end,
                         (double)steps);
}

// Turns each of `count` numbers x into the sum of values[n] cos(2 pi x n), by Reinsch's form of Clenshaw's
// recurrence. Each of its terms waits for the one before, so several sums are taken side by side.
static void cosine_sums(const double *values, int64_t length, double *turns, int64_t count) {
    for (; count > 0; count -= COSINE_SUMS, turns += COSINE_SUMS) {
        double bend[COSINE_SUMS] = {0}, sum[COSINE_SUMS] = {0}, change[COSINE_SUMS] = {0};
        for (int i = 0; i < COSINE_SUMS && i < count; i++) {
            double half = sin_turns(turns[i] / 2);
            bend[i] = -4 * half * half;
        }
        for (int64_t n = length - 1; n > 0; n--)
            UNROLLED for (int i = 0; i < COSINE_SUMS; i++) sum[i] += change[i] =
                values[n] + change[i] + bend[i] * sum[i];
        for (int i = 0; i < COSINE_SUMS && i < count; i++)
            turns[i] = values[0] + change[i] + bend[i] / 2 * sum[i];
    }
}

// The steps get at theta what the wavelet, mirrored about time 0, has at Omega, times dOmega / dtheta. They
// start from rest, so the first gets half.
static void warp_signal(const Timing *timing, Queue *queue, const Wavelet *wavelet, int64_t steps,
                        double *signal) {
    double end = fmin(wavelet->end / timing->dt, (double)steps + 2 * timing->reach);
    int64_t samples = (int64_t)(SAMPLES_A_STEP * end) + 1,
            length = timing_signal_length(timing, wavelet, steps);
    int64_t waves = (int64_t)(end + steps_past(timing, end)) + 2 * (int64_t)timing->reach;
    SCOPED(memory_free) double *values = queue_calloc(queue, samples + 2 * (waves + 1), sizeof *values);
    if (!values) return;
    double *spectrum = values + samples, *passed = spectrum + waves + 1;
    double taps[MOST_REACH] = {0};
    for (int64_t n = 0; n < timing->reach; n++) taps[n] = (n ? 2 : 1) * timing->sinc[2 * n];
    for (int64_t n = 0; n < samples; n++)
        values[n] =
            (n ? 2.0 : 1.0) / SAMPLES_A_STEP * wavelet_at(wavelet, (double)n / SAMPLES_A_STEP * timing->dt);
    int64_t in_band = (int64_t)(2 * (1 + TRANSITION) * timing->cut_off * (double)waves) + 1;
    for (int64_t j = 0; j < in_band; j++) {
        passed[j] = (double)j / (double)waves / 2;
        spectrum[j] = 2 * sin_turns(passed[j] / 2) / TWO_PI / SAMPLES_A_STEP;
    }
    cosine_sums(values, samples, spectrum, in_band);
    cosine_sums(taps, timing->reach, passed, in_band);
    for (int64_t j = 0; j < in_band; j++)
        spectrum[j] *= (j ? 1 : 0.5) / (double)waves * cos_turns((double)j / (double)waves / 4) * passed[j];
    for (int64_t k = 0; k < length; k++) signal[k] = (double)k / (double)waves / 2;
    cosine_sums(spectrum, in_band, signal, length);
    if (length) signal[0] /= 2;
}

void timing_signal(const Timing *timing, Queue *queue, const Wavelet *wavelet, int64_t steps,
                   double *signal) {
    if (timing->is_exact)
        warp_signal(timing, queue, wavelet, steps, signal);
    else
        for (int64_t k = 0, length = timing_signal_length(timing, wavelet, steps); k < length; k++)
            signal[k] = wavelet_at(wavelet, (double)k * timing->dt);
}
