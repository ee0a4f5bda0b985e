// Gradients of METHOD_STEPS, by the adjoint-state method.
//
// Divided by its factor, a step is one row of the symmetric system
//     M (p[n + 1] - 2 p[n] + p[n - 1]) - L p[n] = source[n]        M = 1 / factor
// Every output is a weighted sum of steps, so a loss changes by the sum of w[n] . dp[n] for some w. Let the
// adjoint field q solve the same system backward in time, from rest, with w for its source. Then the loss
// changes by
//     -(sum over n of q[n] . (dM (p[n + 1] - 2 p[n] + p[n - 1]) - dL p[n]))
// So q takes the same stepper as p (sources.c makes w), and each equation only correlates the two.
//
// Both fields lie within the band of timing.h, so every stride-th step serves for that sum. Those steps of p
// are its snapshots. If they do not all fit the memory, p is solved again from checkpoints, with the same
// bits (sweep.c).
#ifndef WAVEGEN_ADJOINT_H
#define WAVEGEN_ADJOINT_H

#include "kernels/adjoint/pullback.h"
#include "kernels/probes/probes.h"
#include "kernels/steps/jumps.h"

// So many arrays of the mesh's cells, without margins. Each run's follow one another, so that any number of
// runs lie close together.
typedef struct {
    int count;
    View first;
    int64_t gap; // values from one to the next
    NumberType precision;
} Stack;

static inline View stack_array(Stack stack, int number) {
    return view_shifted(stack.first, number * stack.gap, stack.precision);
}

// The source of q: see sources.c. Its steps are numbered as the kept ones are, but with a stride of 1.
typedef struct {
    Timing timing;
    Frames frames;
    View work;             // a frame's cotangent on the mesh, if frames are just steps
    int64_t chunk, spread; // the frames' present chunk, and the one that their history holds
    int entered;           // the frames from this one on have been pulled back onto the mesh

    Matrix onto_steps;  // from the kept steps
    Reversal receivers; // as emitters
    int64_t first_step; // of q, from which their signals and Wave.step count
} Sources;

// The source of q if the output is a spectrum: see spectra.c.
typedef struct {
    Stack fields;           // for each run: the parts of p's spectrum on the mesh, unless a tape has them
    Stack sources, history; // for each run: a source for each part, and those of the next steps
    View on_grid;           // for each run, a part's cotangent
    int64_t length;         // in steps
    const void *weights;    // [history][part][slot]
} Tones;

// The state of the steps. Without `arrays`, it is that of the start.
typedef struct {
    Wave wave;
    char *arrays;
} Checkpoint;

enum { MOST_SUMS = 6 };

typedef struct {
    Steps *steps;
    const Problem *problem;
    Queue *queue;
    const struct AdjointRules *rules;
    Pullback *pullback;
    Sources sources;
    Tones tones;

    // An equation sets these five. Of each stack it sets only the count.
    unsigned summed; // bit n if it has sum n. If it has any, it has sum 0.
    Stack snapshot;  // for each run
    Stack integrals; // for each run, if there is a layer: sums over q's steps so far
    bool integrates; // some of those take in every step
    double shift;    // its Profiling.shift

    View sums[MOST_SUMS], totals[MOST_SUMS]; // of the correlations: for each run, and for each sample
    double kept;                             // see correlation.h
    View stiffness;                          // optional: see Survey

    int direction;   // of p's steps
    int64_t last;    // the last of them that the loss depends on
    Checkpoint held; // q, while p is solved again
    char *tape;      // the snapshots that a forward run is leaving
    int64_t taped;   // how many so far
} Adjoint;

// What an equation adds. Steps.wave holds p in `keep`, and q in those that follow.
struct AdjointRules {
    // Optional. What keeps it from giving these gradients, such as "the velocity"; or NULL.
    const char *(*refusal)(const Problem *problem, unsigned wanted);
    // Takes arrays for each sample, which are zero when a batch's adjoint begins.
    void (*lay_out)(Adjoint *adjoint, Arena *arena);
    void (*load)(Adjoint *adjoint); // once the steps have loaded a batch

    // Writes a snapshot of p, after n steps.
    void (*keep)(Adjoint *adjoint, Stack snapshot);
    // Adds to the sums. `now` is q[n - 1], and `before` is q[n]. The snapshot stands for `weight` steps. The
    // emitters' signals begin with those of p's latest step, and are NULL if they were silent.
    void (*correlate)(Adjoint *adjoint, Stack snapshot, int64_t n, double weight, Survey emitters);
    // Optional. The same, a step earlier, while `now` is q[n].
    void (*correlate_early)(Adjoint *adjoint, Stack snapshot, double weight);
    // With Adjoint.integrates, adds to the integrals after each step of q.
    void (*integrate)(Adjoint *adjoint);

    // The transpose of StepRules.read and end_frame. It is called for each frame from the last to the first,
    // and writes the cotangent of a field's sum.
    void (*pull_frame)(Adjoint *adjoint, int frame, int field, View sum);
    // That of StepRules.start. `now` is q[-1], and `before` is q[0].
    void (*pull_start)(Adjoint *adjoint);
    // That of StepRules.load: from the totals to the gradients by the materials.
    void (*pull_medium)(Adjoint *adjoint);
};

// As a Propagator's. The steps are open, and the pullback says what is wanted.
void adjoint_lay_out(Adjoint *adjoint, Steps *steps, Pullback *pullback, Arena *arena);
void adjoint_open(Adjoint *adjoint);

// A tape holds all the snapshots of so many runs.
size_t adjoint_tape_bytes(const Adjoint *adjoint, int64_t runs);
// Call these before a forward pass starts and after it has ended. They leave its snapshots on the batch's
// tape.
void adjoint_begin_tape(Adjoint *adjoint, Pass pass, void *tape);
void adjoint_end_tape(Adjoint *adjoint);

// Adds the loaded batch's gradients to the pullback's. Its own arrays must be zero. Without a tape it takes
// at most `budget` bytes for snapshots and checkpoints, if it can do with so few.
void adjoint_run(Adjoint *adjoint, void *tape, double budget);

// ---- What equations call

Stack stack_take(const Adjoint *adjoint, Arena *arena, int runs, int count);

// From an array for each run to one for each sample.
static inline View view_of_shot(const Adjoint *adjoint, View runs, int shot) {
    View own = view_shifted(runs, shot * runs.sample_stride, adjoint->problem->plan.precision);
    own.sample_stride *= adjoint->steps->wave.shots;
    return own;
}

static inline void array_divide(CellBox on, Quotient quotient) {
    quotient.cells = on.cells;
    extent_run(on, divide_operation, &quotient);
}

// Adds an array to one of the integrals, and each of `count` integrals to the next.
void adjoint_integrate(Adjoint *adjoint, View values, int first, int count);
// The transpose of steps_transform; and the same onto the configured grid, into the workspace's array.
View adjoint_transform(Adjoint *adjoint, Transform transform, View source, View target);
View adjoint_onto_grid(Adjoint *adjoint, Transform transform, View source);
// Adds the weight times that to a gradient.
void adjoint_add_gradient(Adjoint *adjoint, View gradient, double weight, Transform transform, View source);
// The transpose of jumps_for_reading, in place, for an array of each sample.
void adjoint_pull_reading(Adjoint *adjoint, View values);
// That of survey_add_near, for the materials.
void adjoint_pull_near(Adjoint *adjoint, int kind, int frame, View cotangent);

// ---- sources.c

void sources_lay_out(Adjoint *adjoint, Arena *arena);
void sources_open(Adjoint *adjoint);
int64_t sources_last_step(const Adjoint *adjoint, int direction);
// Takes the cotangents of the pass that the steps have started.
void sources_load(Adjoint *adjoint, Pass pass);
// The receivers as emitters, for Adjoint.direction and some of q's steps from this one on.
Survey sources_survey(Adjoint *adjoint, int64_t first_step);
// Steps q on, until `before` is q[n].
void sources_step_to(Adjoint *adjoint, int64_t n);

// ---- spectra.c

void tones_lay_out(Adjoint *adjoint, Arena *arena);
void tones_open(Adjoint *adjoint);
// Copies the spectrum that the steps have just summed.
void tones_keep(Adjoint *adjoint, Stack fields);
// Adds to the sums of the pass that has just started. Unless the fields are kept, it solves for them first.
void tones_run(Adjoint *adjoint, Pass pass, Stack fields, bool are_kept);

#endif
