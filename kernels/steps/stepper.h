// A stepper is one way to take time steps. All give the same bits, but for the sign of zero.
#ifndef WAVEGEN_STEPPER_H
#define WAVEGEN_STEPPER_H

#include "kernels/steps/wave.h"

struct Stepper {
    const char *name;
    // Takes so many steps from wave->step on, and leaves the newest field in `now`. The caller updates
    // wave->step.
    void (*advance)(Simulation *simulation, Wave *wave, int64_t steps);
    // Optional. Why it cannot step this mesh on this device, or NULL.
    const char *(*declines)(const Mesh *mesh, NumberType precision, const Device *device);
    // `advance` also does the work of wave->survey and wave->history. Otherwise it is called between those.
    bool does_probes;
};

// The row operations of plain.h.
extern const Stepper plain_stepper;

static inline void wave_swap(Wave *wave) {
    View newest = wave->before;
    wave->before = wave->now;
    wave->now = newest;
}

// Takes the steps with their emitters, receivers and history, and counts them. On a GPU it waits now and
// then, so that a run can be stopped.
void wave_advance(Simulation *simulation, const Stepper *stepper, Wave *wave, int64_t steps);
// Takes the emitters' terms of the present step from wave->before: see points.h and Point.is_stress.
void wave_inject(Simulation *simulation, const Wave *wave, bool is_stress);
// Gives the present field to the receivers and the history, if it is their turn.
void wave_probe(Simulation *simulation, const Wave *wave);

#endif
