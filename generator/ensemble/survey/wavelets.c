// The wavelets that are formulas. Each one's `check` gives its Part the highest frequency and the duration.
#include "generator/ensemble/part.h"
#include "kernels/probes/spectra.h"

typedef struct {
    Distribution frequency, cycles, delay;
} Formula;

static double draw_frequency(const Draw *draw, const Distribution *frequency) {
    return draw_is_hardest(draw) ? frequency->high : draw_value(draw, "frequency", frequency);
}

// ---- Ricker's wavelet, the second derivative of a Gaussian:
//     w(t) = (1 - 2 b) exp(-b), with b = (pi frequency (t - delay))^2

#define USUAL_DELAY 1.5 // periods
#define LEAST_DELAY 0.8 // in periods; a Ricker wavelet delayed less starts with a jump of over 2% of its peak
#define REACH 2.1       // periods from the peak, beyond which it is below 1e-16

static const Key ricker_keys[] = {
    {KEY(Formula, frequency), NULL, "The peak of its spectrum, in cycles a unit of time.", 1e-30, 1e30,
     KEY_REQUIRED | KEY_BOUNDED},
    {KEY(Formula, delay), NULL, "The time of its peak. By default 1.5 / frequency.", 0, 1e30, KEY_BOUNDED},
    {0},
};

static void check_ricker(Reader *reader, cJSON *node, Part *part) {
    const Formula *ricker = part->settings;
    double lowest = ricker->frequency.low;
    part->highest = 2.5 * ricker->frequency.high;
    part->duration = (ricker->delay.kind ? ricker->delay.high : USUAL_DELAY / lowest) + USUAL_DELAY / lowest;
    if (ricker->delay.kind && ricker->delay.low * lowest < LEAST_DELAY * (1 - 1e-6))
        reader_fail(reader, json_get(node, "delay"),
                    "the wavelet can be under way at time 0, which would cut off its start; use a delay of "
                    "%.3g or more, or leave it out",
                    1.005 * LEAST_DELAY / lowest);
}

static void draw_ricker(Draw *draw, const Part *part) {
    const Formula *ricker = part->settings;
    double frequency = draw_frequency(draw, &ricker->frequency), reach = REACH / frequency;
    const Distribution usual = distribution_constant(USUAL_DELAY / frequency);
    double delay = draw_value(draw, "delay", ricker->delay.kind ? &ricker->delay : &usual);
    *draw->wavelet = (Wavelet){ricker_value, delay - reach, delay + reach, frequency, delay};
}

const PartType ricker_wavelet = {"ricker",    "The second derivative of a Gaussian, with a peak of 1.",
                                 ricker_keys, sizeof(Formula),
                                 draw_ricker, check_ricker};

// ---- A tone under a Hann window. With s = t - delay from 0 to cycles / frequency:
//     w(t) = sin(2 pi frequency s) sin^2(pi frequency s / cycles)

static const Key burst_keys[] = {
    {KEY(Formula, frequency), NULL, "Of the tone, in cycles a unit of time.", 1e-30, 1e30,
     KEY_REQUIRED | KEY_BOUNDED},
    {KEY(Formula, cycles), "3", "How many the window holds.", 1, 1e9, KEY_BOUNDED},
    {KEY(Formula, delay), "0", "The time at which it begins.", 0, 1e30, KEY_BOUNDED},
    {0},
};

static void check_burst(Reader *reader, cJSON *node, Part *part) {
    (void)reader, (void)node;
    const Formula *burst = part->settings;
    part->highest = burst->frequency.high * (1 + 2 / burst->cycles.low);
    part->duration = burst->delay.high + burst->cycles.high / burst->frequency.low;
}

static double burst_value(const Wavelet *wavelet, double time) {
    double since = time - wavelet->start, window = sin_turns(since / (wavelet->end - wavelet->start) / 2);
    return sin_turns(wavelet->frequency * since) * window * window;
}

static void draw_burst(Draw *draw, const Part *part) {
    const Formula *burst = part->settings;
    double frequency = draw_frequency(draw, &burst->frequency);
    double cycles = draw_value(draw, "cycles", &burst->cycles);
    double delay = draw_value(draw, "delay", &burst->delay);
    // A burst too short for the precision of its delay never sounds.
    double end = fmax(delay + cycles / frequency, nextafter(delay, INFINITY));
    *draw->wavelet = (Wavelet){burst_value, delay, end, frequency, delay};
}

const PartType burst_wavelet = {"burst",    "Some cycles of a sine, under a Hann window.",
                                burst_keys, sizeof(Formula),
                                draw_burst, check_burst};
