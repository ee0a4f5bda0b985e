// A tone under a Hann window. With s = t - delay from 0 to cycles / frequency:
//     w(t) = sin(2 pi frequency s) sin^2(pi frequency s / cycles)
#include "generator/ensemble/wavelets/wavelet.h"
#include "kernels/core/elementary.h"

typedef struct {
    Band band;
    Distribution frequency, cycles, delay;
} Burst;

static const Key keys[] = {
    FREQUENCY_KEY(offsetof(Burst, frequency), "Of the tone, in cycles a unit of time."),
    {"cycles", &key_distribution, offsetof(Burst, cycles), "3", "How many the window holds.", 1, 1e9,
     KEY_BOUNDED},
    {"delay", &key_distribution, offsetof(Burst, delay), "0", "The time at which it begins.", 0, 1e30,
     KEY_BOUNDED},
    {0},
};

static bool check_burst(Reader *reader, cJSON *node, Part *part) {
    (void)reader, (void)node;
    Burst *burst = part->settings;
    burst->band = (Band){burst->frequency.high * (1 + 2 / burst->cycles.low),
                         burst->delay.high + burst->cycles.high / burst->frequency.low};
    return true;
}

static double burst_value(const Wavelet *wavelet, double time) {
    double since = time - wavelet->start, window = sin_turns(since / (wavelet->end - wavelet->start) / 2);
    return sin_turns(wavelet->frequency * since) * window * window;
}

static bool draw_burst(Draw *draw, const Part *part) {
    const Burst *burst = part->settings;
    double frequency = draw_frequency(draw, &burst->frequency);
    double cycles = draw_value(draw, "cycles", &burst->cycles);
    double delay = draw_value(draw, "delay", &burst->delay);
    // A burst too short for the precision of its delay never sounds.
    double end = fmax(delay + cycles / frequency, nextafter(delay, INFINITY));
    *drawn_wavelet(draw) = (Wavelet){burst_value, delay, end, frequency, delay};
    return true;
}

const PartType burst_wavelet = {
    "burst", "Some cycles of a sine, under a Hann window.", keys, sizeof(Burst), draw_burst, check_burst};
