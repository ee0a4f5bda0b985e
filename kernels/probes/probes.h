// METHOD_STEPS: a start is interpolated onto the mesh, or emitters drive the field there, and every output is
// a weighted sum of the steps at some places.
//
//     probe      place          weights over the steps
//     frames     the mesh       Bessel functions, for each frame's time (frames.h)
//     traces     the receivers  the same, for each row's time (traces.c)
//     spectra    the mesh       a cosine and a sine, for each frequency (spectra.h)
//     growth     the domain     single steps, of which it takes the norms (growth.c)
#ifndef WAVEGEN_PROBES_PROBES_H
#define WAVEGEN_PROBES_PROBES_H

#include "kernels/probes/frames.h"
#include "kernels/probes/spectra.h"
#include "kernels/probes/survey.h"

extern const Propagator steps_propagator;
extern const Probe survey_probe, traces_probe, frames_probe, growth_probe, spectra_probe;

typedef struct {
    int64_t interval; // steps between checks
    int runs;         // the most at once
    Norms norms;
    double *measured; // on the host: [check][run][norm][lane]
} Growth;

// The propagator's state. It is all zero for a probe that the problem has no use for.
typedef struct {
    Steps steps;
    HostSurvey survey;
    Frames frames;
    Growth growth;
    Spectra spectra;
} Probes;

static inline HostSurvey *host_survey(const Steps *steps) {
    return &((Probes *)steps)->survey;
}

static inline Frames *frames_of(const Steps *steps) {
    return &((Probes *)steps)->frames;
}

static inline Spectra *spectra_of(const Steps *steps) {
    return &((Probes *)steps)->spectra;
}

// For a stepper's check: cuts the survey down, once the run is short; and gives the book's latest recipe
// emitters and receivers of every kind of position. False when out of memory.
void survey_shorten(Problem *problem, bool is_large);
bool survey_add_test_pattern(RecipeBook *book, const Problem *problem, int variant);

// Makes Steps.from_mesh, for a probe that reads the whole grid.
void probes_open_grid(Steps *steps);
// Fills their totals.
void norms_measure(const Norms *norms, Simulation *simulation);

#endif
