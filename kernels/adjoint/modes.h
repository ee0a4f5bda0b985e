// Gradients of METHOD_MODES, by the start and its velocity: the transposes of both transforms, and between
// them of what time does to each mode.
#ifndef WAVEGEN_ADJOINT_MODES_H
#define WAVEGEN_ADJOINT_MODES_H

#include "kernels/adjoint/pullback.h"
#include "kernels/modes/modes.h"

typedef struct {
    Modes *modes;
    Pullback *pullback;
    View zeros, by_start, by_slope; // the last two are the gradients by those of Evolving
} ModesAdjoint;

ModesAdjoint modes_adjoint_lay_out(Modes *modes, Pullback *pullback, Arena *arena);
// Adds the loaded batch's gradients to the pullback's. Its own arrays must be zero.
void modes_adjoint_run(const ModesAdjoint *adjoint);

#endif
