// The code that is compiled once for each precision and instruction set, and the choice among those.
#ifndef WAVEGEN_VARIANTS_H
#define WAVEGEN_VARIANTS_H

#include "kernels/steps/stepper.h"

// Rows `first` up to `end` of an operation.
typedef void RowRunner(Operation operation, const Batch *batch, Rows rows, const void *arguments,
                       int64_t first, int64_t end);

// Some time steps of one run, over a range of the first axis. A step is one pass over the mesh, and each row
// needs the previous pass's rows within the stencil's radius.
typedef struct {
    const Wave *wave;
    int run;
    int passes;   // how many are taken together
    int done;     // how many came before; if odd, the wave's `now` and `before` have changed places
    int from, to; // indices of the first axis
    enum {
        PASSES_GHOSTS, // only fills the margins of `now`
        PASSES_WHOLE,  // each in turn, over the whole range
        PASSES_BAND,   // together; each reaches a radius less far at both ends than the one before
        PASSES_SEAM,   // fills the gap between two bands; each reaches a radius further, and may wrap
    } kind;
} Passes;

typedef void PassRunner(const Passes *passes);

typedef struct {
    const char *name;
    RowRunner *rows[2]; // by NumberType
    PassRunner *passes[2];
} CpuVariant;

// The widest that this processor runs, or the one that WAVEGEN_CPU names if that is narrower.
const CpuVariant *cpu_variant(void);

extern const Stepper cpu_wavefront;

#endif
