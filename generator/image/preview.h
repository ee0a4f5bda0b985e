// The contact sheet: initial condition beside solution, a few samples a family.
#ifndef WAVEGEN_PREVIEW_H
#define WAVEGEN_PREVIEW_H

#include "generator/run/fleet.h"

// Solves the samples that it shows, and appends the bytes of a PNG file: the same ones for a config on any
// run. `plan` only lends its device.
bool preview_render(const Ensemble *ensemble, const Plan *plan, int threads, const int *stop, Text *png,
                    Error *error);

#endif
