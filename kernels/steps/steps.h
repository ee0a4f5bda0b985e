// A batch's field on the mesh, and the loop that steps it through time. All that starts, drives or observes
// that field is a Probe, and the loop knows those only as a list. probes/probes.h makes METHOD_STEPS of both.
#ifndef WAVEGEN_STEPS_H
#define WAVEGEN_STEPS_H

#include "kernels/resample/propagator.h"
#include "kernels/steps/arrays.h"
#include "kernels/steps/stepper.h"
#include "kernels/steps/timing.h"

// What the configured grid's values stand for between its points: a sinc so wide that it is right to 1e-6 up
// to 0.84 of the highest wavenumber. It is the same for every mesh, so that finer ones tend to one solution.
enum { START_TAPS = 48 };
#define START_INTERPOLANT ((Interpolant){START_TAPS, 12})

enum { RULES_STATE_BYTES = 8192, FILTERED_ARRAYS = 3, MOST_PROBES = 7 };

typedef struct Steps Steps;

typedef enum {
    ON_OPEN,    // to make its tables
    ON_LOAD,    // the batch is rendered, and the wave has its coefficients
    ON_START,   // of Steps.pass
    ON_BEGIN,   // the wave is at rest, before the first step in Steps.direction
    ON_ADVANCE, // to take the steps that Steps.frame needs
    PROBE_EVENTS
} ProbeEvent;

// Each hook is optional. A failure stays in the queue.
typedef struct {
    // Takes its arrays, from an arena for each run. False if the problem has no use for it.
    bool (*lay_out)(Steps *steps, Arena *arena);
    void (*on[PROBE_EVENTS])(Steps *steps);
    // The loop stops after the step that the first names, unless that is 0, and calls the second.
    int64_t (*next_look)(Steps *steps);
    void (*look)(Steps *steps);
    // As a Propagator's. Where several probes could answer, the last in the list does.
    View (*read[OUTPUT_SOURCES])(Steps *steps, const Output *output, int row, int component);
    RunReport (*report)(Steps *steps, int run);
} Probe;

// An adjoint's probe. It is called after some of the steps forward in time, and each time returns the next
// such step.
typedef struct {
    int64_t step; // 0 for none
    int64_t (*look)(void *context);
    void *context;
} Watcher;

struct Steps {
    Workspace *workspace;
    Simulation *simulation;
    const Problem *problem;
    const struct StepRules *rules;
    Wave wave;
    Timing timing;
    const Probe *probes[MOST_PROBES + 1]; // ending in NULL
    Transform to_mesh, from_mesh;
    Scratch scratch;
    // With links: the density over its reference, and the buoyancy on the faces. The rest is for jumps.h.
    View density, buoyancy[MAX_DIMS], filtered[FILTERED_ARRAYS];
    double *start_taps[MAX_DIMS];
    char *fields, *memories, *end; // in the arena: now and before, and then the layer's memories

    Pass pass;
    Survey survey; // of this pass
    Watcher watcher;
    int frame;
    int direction;                            // of the steps
    _Alignas(16) char own[RULES_STATE_BYTES]; // the equation's
};

// What an equation adds to the steps. All but `start` are optional. If its main field is a vector, the wave's
// runs count through [sample][component][shot], and each component has its own factor.
struct StepRules {
    const Stepper *stepper; // if its step is not that of wave.h
    int radius;             // the only one that this stepper has
    bool (*factor_varies)(const Problem *problem);
    double (*longest_step)(const Problem *problem);   // that is stable on the plan's mesh, for SCHEME_AUTO
    void (*lay_out_runs)(Steps *steps, Arena *arena); // arrays for each run, which start as zeros
    void (*lay_out)(Steps *steps, Arena *arena);      // arrays for each sample
    void (*open)(Steps *steps);
    void (*load)(Steps *steps); // makes the wave's coefficients
    // Sets both of the wave's fields, which are zero, for steps in Steps.direction. Shots have no start.
    void (*start)(Steps *steps);
    void (*begin)(Steps *steps);     // before the first step, once the wave has its survey
    void (*end_frame)(Steps *steps); // once its sums are complete
    View (*read)(Steps *steps, int field, int component); // a vector of the present frame, as Propagator.read

    const struct PointRules *points;    // see probes/survey.h
    const struct AdjointRules *adjoint; // see adjoint/adjoint.h
};

// Fills in the steps but for their probes, and takes their arrays.
void steps_lay_out(Steps *steps, Workspace *workspace, Arena *arena);
// Calls each probe's hook for the event.
void steps_tell(Steps *steps, ProbeEvent event);
// Puts the wave at step 0: with no field and no probes, or at the present pass's start.
void steps_rest(Steps *steps);
void steps_begin(Steps *steps, int direction);
// Takes the steps up to this one, and stops on the way for the probes that look.
void steps_step_to(Steps *steps, int64_t step);
// Takes the steps up to the last of some kept ones (timing.h), which must all have one direction. If the
// history has slots, each gets a copy of one. Returns the history, with the rest of it filled in.
History steps_keep(Steps *steps, Window kept, History history);

// ---- What equations call

// The mesh's cells for each sample, or for each run; and for each sample, its faces across one axis.
CellBox on_samples(Steps *steps);
CellBox on_runs(Steps *steps);
CellBox on_faces(Steps *steps, int axis);
// The rows that a coefficient has for each sample. That is one if it is uniform, and for NO_VIEW.
CellBox on_coefficient(Steps *steps, View coefficient);

// Interpolates the batch's initial field into wave.now.
void steps_take_start(Steps *steps);
// Clears the absorbing layer's memory.
void steps_forget(Steps *steps);
// wave.now becomes 2 now - before + factor L now, with no emitters, and the layer's memory is cleared.
void steps_take_bare_step(Steps *steps);
// Transforms an array of each sample, and returns the target.
View steps_transform(Steps *steps, Transform transform, View source, View target);

Matrix steps_matrix(Steps *steps, int axis, MatrixRule rule);
// The matrix that interpolates from a lattice onto points of the mesh, or from one onto the configured grid.
Matrix steps_matrix_onto_mesh(Steps *steps, int axis, Lattice from, bool onto_faces);
Matrix steps_matrix_onto_grid(Steps *steps, int axis, Lattice from, bool may_shift);
// The matrix that takes a material onto the mesh. A smooth one is interpolated, and a sharp one is filtered.
Matrix steps_matrix_of_material(Steps *steps, int axis, bool is_sharp, Filter filter, bool onto_faces);

#endif
