// A method that takes a batch from its start through its frames. It sees only the arrays on the configured
// grid, so a sample's stored input determines its label. Its own grid and state are private.
#ifndef WAVEGEN_PROPAGATOR_H
#define WAVEGEN_PROPAGATOR_H

#include "kernels/output/faults.h"
#include "kernels/resample/matrix.h"

// What a solver lends to its propagator.
typedef struct {
    Simulation simulation;
    Tables tables;
    const Stepper *stepper; // for METHOD_STEPS
    int shots;              // the most of each sample at once
    View work;              // on the configured grid
} Workspace;

// Which of a batch's runs are solved together, and what is wanted of them.
typedef struct {
    int first_shot, shots;
    bool skips_frames; // only the last will be read
} Pass;

enum { MOST_STATE_BYTES = 49152 };

// Each call takes its state, which the solver holds. A failure stays in the workspace's queue.
typedef struct {
    // Takes its arrays, which are cleared once. Returns about how many values its tables will hold.
    double (*lay_out)(void *state, Workspace *workspace, Arena *arena);
    void (*open)(void *state);
    void (*close)(void *state); // optional

    void (*load)(void *state, const RecipeBook *book); // once the batch is rendered
    void (*start)(void *state, Pass pass);             // optional
    void (*advance)(void *state, int frame);           // to each frame after the first in turn
    // A component of the present frame, on the configured grid. It may lie in the workspace's array.
    View (*read)(void *state, int field, int component);

    // These are optional, and follow the last frame. The first two give one component or part, for each run.
    View (*traces)(void *state, int component);             // [run][time or frequency][receiver]
    View (*spectrum)(void *state, int frequency, int part); // on the configured grid
    FaultKind (*fault)(const void *state, int run);         // once the queue has finished
    double (*duration)(const void *state, int run);         // for a method that ends each run by itself
} Propagator;

#endif
