// What a solver holds, for the files of this folder.
#ifndef WAVEGEN_SOLVER_STATE_H
#define WAVEGEN_SOLVER_STATE_H

#include "kernels/render/renderer.h"
#include "kernels/resample/propagator.h"
#include "kernels/solver/solver.h"

struct Solver {
    Setup setup;
    Queue queue;
    Workspace workspace;
    Renderer renderer;
    const Propagator *propagator;
    _Alignas(16) char state[MOST_STATE_BYTES]; // the propagator's
    Buffer recipes, shapes, numbers;
    Buffer uploaded; // a caller's array from the host, on its way into the numbers

    Output outputs[MAX_OUTPUTS];
    int output_count;
    // With an output.shape, the stored values are means over their cells.
    Transform averaging;
    Scratch averaging_scratch;
    View averaged;
    View scalar_row;
    void *zeros; // a row, for the velocity of a start at rest

    StoreFlags *device_flags, *flags; // for each sample, and the host's copy
    RunReport *reports;               // for each sample: the first fault of its runs, and their mean duration
    int frame;                        // the next, for solver_next_frame

    struct Gradient *gradient; // NULL until one is asked for
};

// Renders the book's recipes, and hands them to the propagator.
void solver_load(Solver *solver, const RecipeBook *book);

void storing_lay_out(Solver *solver, Arena *arena);
void storing_open(Solver *solver);
// Each puts the batch's present values in their places. `first` is that of its first sample in the results.
void store_frame(Solver *solver, const Results *results, int first, int frame, int place);
void store_runs(Solver *solver, const Results *results, int first, Pass pass);

// These two enclose a forward pass, and fill its tape if it has one.
void gradient_begin_pass(Solver *solver, Pass pass);
void gradient_end_pass(Solver *solver, Pass pass);

#endif
