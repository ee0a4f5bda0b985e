// Gradients of METHOD_MODES, by the start and its velocity: the transposes of both transforms, and between
// them of what time does to each mode.
#ifndef WAVEGEN_ADJOINT_MODES_H
#define WAVEGEN_ADJOINT_MODES_H

#include "kernels/adjoint/pullback.h"
#include "kernels/modes/modes.h"

typedef struct {
    Modes *modes;
    Transform forward, inverse; // each transposed, as are the next
    Matrix forward_slopes[MAX_DIMS], inverse_slopes[MAX_DIMS];
    View by_start, by_slope; // the gradients by those of Evolving
    View zeros;
} ModesAdjoint;

void modes_adjoint_lay_out(ModesAdjoint *adjoint, Modes *modes, Arena *arena);
void modes_adjoint_open(ModesAdjoint *adjoint, Tables *tables);
// Adds the loaded batch's gradients to the pullback's.
void modes_adjoint_run(ModesAdjoint *adjoint, const Pullback *pullback);

#endif
