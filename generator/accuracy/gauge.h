// Solves a few of an ensemble's samples in any way, so that they can be compared.
#ifndef WAVEGEN_GAUGE_H
#define WAVEGEN_GAUGE_H

#include "generator/accuracy/solution.h"
#include "generator/base/stage.h"
#include "generator/run/fleet.h"

enum { FEWEST_SAMPLES = 4, MOST_SAMPLES = 8 };

typedef struct {
    Split split;
    int64_t index;
    int family;
} SampleId;

typedef struct {
    const Ensemble *ensemble;
    Device device; // results do not depend on it
    int threads;
    const int *stop; // optional
    Stage *stage;    // optional

    // The first sample of each family, and then more of the common families.
    SampleId *samples;
    int sample_count;
    int fewest;         // so many of those cover the families, with no large share resting on one sample
    double *shares;     // of the dataset, by family
    bool can_transform; // FFTW is optional
} Gauge;

// Chooses just `count` samples, or with 0 as many as a measurement may need. The first five members must be
// set.
bool gauge_open(Gauge *gauge, int count, Error *error);
void gauge_close(Gauge *gauge);
// What each of the first `count` samples weighs in the dataset's mean. The caller frees them.
double *gauge_weights(const Gauge *gauge, int count, Error *error);

// How many frames are compared. Errors grow with time, so that is just the last, unless the field can leave
// or decay. Then it is also those at a half, a quarter and so on of the run.
int gauge_frames(const Gauge *gauge);
// Of solving one sample up to each of those.
double gauge_work(const Gauge *gauge, const Problem *problem);

// One way to solve.
typedef struct {
    Setup setup;
    bool is_checked; // its kernel is chosen at first use
} Trial;

// The problem with only its first and last frame, unless those between have a bearing on the last.
Problem gauge_pair(const Problem *problem);
// The same, stored without rounding.
Problem gauge_unrounded(const Problem *problem);
Trial trial_make(const Gauge *gauge, const Problem *problem);

bool trial_solve(const Gauge *gauge, Trial *trial, int sample, Solution *solution, Error *error);

#endif
