// All the arrays of a solver, as pieces of one allocation.
#ifndef WAVEGEN_WORKSPACE_H
#define WAVEGEN_WORKSPACE_H

#include "kernels/chebyshev/chebyshev.h"
#include "kernels/output/growth.h"
#include "kernels/render/renderer.h"
#include "kernels/solver/refinement.h"
#include "kernels/solver/solver.h"
#include "kernels/spectral/spectral.h"

typedef struct {
    Batch batch;        // of the refined problem
    size_t state_bytes; // the allocation starts with all that must be zero before a sample is rendered
    StoreFlags *flags;  // for each sample
    View traces;
    View work[2]; // for observing, resampling and energy
    Energy energy;
    void *stepper_state;
    Renderer renderer;
    Spectral spectral;
    Chebyshev chebyshev;
    Refinement refinement;
} Workspace;

// The most samples, and shots of each, that are solved together.
Group setup_largest_group(const Setup *setup);

// Returns the bytes needed; with a NULL `memory` that is all it is good for.
size_t workspace_lay_out(Workspace *workspace, const Setup *setup, void *memory);

#endif
