// A propagator takes a batch from its start through its frames, by modes or by steps. It sees only the arrays
// on the configured grid, so a sample's stored input determines its label. Its own grid and state are
// private.
#ifndef WAVEGEN_PROPAGATOR_H
#define WAVEGEN_PROPAGATOR_H

#include "kernels/output/faults.h"
#include "kernels/resample/matrix.h"

// What a solver lends to its propagator.
typedef struct {
    Simulation simulation;
    Tables tables;
    const Stepper *stepper; // for METHOD_STEPS
    int shots;              // the most shots of one sample that are solved at once
    View work;              // on the configured grid
    const RecipeBook *book; // of the present batch
    double table_values;    // an estimate of the tables' size in values, to which lay_out adds
} Workspace;

// Which of a batch's runs are solved together, and what is wanted of them.
typedef struct {
    int first_shot, shots;
    bool skips_frames; // only the last will be read
} Pass;

// What the propagator reports about a run.
typedef struct {
    FaultKind fault;
    double duration; // how long it ran, if it chose its own end
} RunReport;

enum { MOST_STATE_BYTES = 49152 };

// Each call takes its state, which the solver holds. A failure stays in the workspace's queue.
typedef struct {
    void (*lay_out)(void *state, Workspace *workspace, Arena *arena); // its arrays, which are cleared once
    void (*open)(void *state);
    void (*load)(void *state); // once the batch is rendered
    // One component of an output, which may lie in the workspace's array. A field is read at each frame
    // `row`, on the configured grid. After the last frame come the outputs of each run: a spectrum at each
    // frequency `row`, and all that the receivers give as [run][time or frequency][receiver].
    View (*read)(void *state, const Output *output, int row, int component);

    // These are optional.
    void (*start)(void *state, Pass pass);
    void (*advance)(void *state, int frame);   // to each frame after the first in turn
    RunReport (*report)(void *state, int run); // once the queue has finished
} Propagator;

#endif
