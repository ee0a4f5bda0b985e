// The second derivative of a Gaussian:
//     w(t) = (1 - 2 b) exp(-b), with b = (pi frequency (t - delay))^2
#include "generator/ensemble/wavelets/wavelet.h"
#include "kernels/steps/spectra.h"

#define USUAL_DELAY 1.5 // periods
#define LEAST_DELAY 0.8 // with less, the wavelet starts with a jump of over 2% of its peak
#define REACH 2.1       // periods from the peak, beyond which it is below 1e-16

typedef struct {
    Band band;
    Distribution frequency, delay;
} Ricker;

static const Key keys[] = {
    FREQUENCY_KEY(offsetof(Ricker, frequency), "The peak of its spectrum, in cycles a unit of time."),
    {"delay", &key_distribution, offsetof(Ricker, delay), NULL,
     "The time of its peak. By default 1.5 / frequency.", 0, 1e30, KEY_BOUNDED},
    {0},
};

static bool check_ricker(Reader *reader, cJSON *node, Part *part) {
    Ricker *ricker = part->settings;
    bool is_cut = ricker->delay.kind && ricker->delay.low * ricker->frequency.low < LEAST_DELAY * (1 - 1e-6);
    ricker->band = (Band){2.5 * ricker->frequency.high,
                          (ricker->delay.kind ? ricker->delay.high : USUAL_DELAY / ricker->frequency.low) +
                              USUAL_DELAY / ricker->frequency.low};
    return !is_cut || reader_fail(reader, cJSON_GetObjectItem(node, "delay"),
                                  "the wavelet can be under way at time 0, which would cut off its start; "
                                  "use a delay of %.3g or more, or leave it out",
                                  1.005 * LEAST_DELAY / ricker->frequency.low);
}

static bool draw_ricker(Draw *draw, const Part *part) {
    const Ricker *ricker = part->settings;
    double frequency = draw_frequency(draw, &ricker->frequency), usual = USUAL_DELAY / frequency;
    double delay = draw_value(draw, "delay",
                              ricker->delay.kind ? &ricker->delay
                                                 : &(Distribution){DISTRIBUTION_CONSTANT, usual, usual});
    *drawn_wavelet(draw) =
        (Wavelet){ricker_value, delay - REACH / frequency, delay + REACH / frequency, frequency, delay};
    return true;
}

const PartType ricker_wavelet = {"ricker",    "The second derivative of a Gaussian, with a peak of 1.",
                                 keys,        sizeof(Ricker),
                                 draw_ricker, check_ricker};
