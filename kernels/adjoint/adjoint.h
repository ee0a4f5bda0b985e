// Gradients of METHOD_STEPS, by the adjoint-state method.
//
// Divided by its factor, a step is one row of the symmetric system
//     M (p[n + 1] - 2 p[n] + p[n - 1]) - L p[n] = source[n]        M = 1 / factor
// Every output is a weighted sum of steps, so a loss changes by the sum of w[n] . dp[n] for some w. Let q
// solve the same system backward in time, from rest, with w for its source. Then the loss changes by
//     -(sum over n of q[n] . (dM (p[n + 1] - 2 p[n] + p[n - 1]) - dL p[n]))
// So q takes the same stepper as p (sources.c makes w), and each equation only correlates the two.
//
// Both fields lie within the band of timing.h, so every stride-th step serves for that sum. Those steps of p
// are its snapshots. If they do not all fit the memory, p is solved again from checkpoints, with the same
// bits.
#ifndef WAVEGEN_ADJOINT_H
#define WAVEGEN_ADJOINT_H

#include "kernels/adjoint/pullback.h"
#include "kernels/steps/steps.h"

// The transposed probes, which feed q. Their steps are numbered as the kept ones are, but with a stride of 1.
typedef struct {
    Timing timing;
    Frames frames;
    Transform onto_mesh;                 // transposes Steps.from_mesh
    Matrix filter, in_time, over_points; // transpose the surveyor's
    Matrix onto_steps;                   // from the kept steps
    View records, traces; // [run][step][receiver]: all kept steps, and the steps of the signals
    View work;            // on the mesh
    Point *points;
    RunPoints *runs;
    double *signals;
    int64_t first_step; // of q, from which the signals and Wave.step count

    int64_t chunk, spread; // the frames' present chunk, and the one that their history holds
    int entered;           // the frames from this one on have entered the ring
} Sources;

// What feeds q in place of those if the output is a spectrum: see spectra.c.
typedef struct {
    View sources, history; // for each run: a source for each part, and those of the next steps
    int64_t gap;           // values between their arrays
    View on_grid;
    Scratch scratch;
    int64_t length;      // in steps
    const void *weights; // [history][part][slot]
} Tones;

// The state of the steps. Without `arrays`, it is that of the start.
typedef struct {
    Wave wave;
    char *arrays;
} Checkpoint;

// So many arrays of the mesh's cells, without margins.
typedef struct {
    int count;
    View first;
    int64_t gap; // values from one to the next
} Stack;

typedef struct {
    Steps *steps;
    Simulation *simulation;
    const struct AdjointRules *rules;
    Pullback *pullback;
    Tables tables;
    Sources sources;
    Tones tones;

    // An equation sets the counts.
    Stack snapshot;     // for each run
    Stack sums, totals; // of the correlations: for each run, and for each sample
    Stack integrals; // for each run: sums over q's steps so far, in the layer. For a scalar, the first is q's
                     // own.
    Stack spectrum;  // for each run, its parts on the mesh
    View stiffness;  // optional: see Survey
    View stretches;  // for each sample: see correlation.h

    // The emitters' signal s was signals[s * signal_stride] in p's latest step. NULL if they were silent.
    const double *signals;
    int64_t signal_stride;

    int direction;                            // of p's steps
    int64_t last;                             // the last of them that the loss depends on
    Checkpoint held;                          // q, while p is solved again
    char *tape;                               // the snapshots that a forward run is leaving
    int64_t taped;                            // how many so far
    _Alignas(16) char own[RULES_STATE_BYTES]; // the equation's
} Adjoint;

// What an equation adds. Steps.wave holds p or q, as each says.
struct AdjointRules {
    // What keeps it from giving these gradients, such as "the velocity"; or NULL.
    const char *(*obstacle)(const Problem *problem, unsigned wanted);
    // Sets the counts of the snapshot and the sums, and takes arrays for each sample.
    void (*lay_out)(Adjoint *adjoint, Arena *arena);
    void (*open)(Adjoint *adjoint);
    void (*load)(Adjoint *adjoint); // optional; once the steps have loaded a batch

    // Writes a snapshot of p, after n steps.
    void (*keep)(Adjoint *adjoint, Stack snapshot);
    // Adds to the sums. `now` is q[n - 1], and `before` is q[n]. The snapshot stands for `weight` steps.
    void (*correlate)(Adjoint *adjoint, Stack snapshot, int64_t n, double weight);
    // Optional. The same, a step earlier, while `now` is q[n].
    void (*correlate_early)(Adjoint *adjoint, Stack snapshot, double weight);
    // With integrals, adds to them after each step of q.
    void (*integrate)(Adjoint *adjoint);
    // Optional. Adds to the sums for the field close to the emitters, whose target is a cotangent.
    void (*correlate_near)(Adjoint *adjoint, const NearValues *near);
    // Optional. Transposes StepRules.end_frame and read_vector, for each frame from the last to the first. It
    // writes the cotangent of the frame's integral.
    void (*pull_frame)(Adjoint *adjoint, int frame, View integral);
    // For a vector, transposes StepRules.read_component.
    void (*pull_component)(Adjoint *adjoint, int component, View cotangent, View runs);
    // Transposes StepRules.start. `now` is q[-1], and `before` is q[0].
    void (*pull_start)(Adjoint *adjoint);
    // Transposes StepRules.load: from the totals to the gradients by the materials.
    void (*pull_back)(Adjoint *adjoint);
};

// As a Propagator's. The steps are open, and the pullback says what is wanted.
void adjoint_lay_out(Adjoint *adjoint, Steps *steps, Pullback *pullback, Arena *arena);
void adjoint_open(Adjoint *adjoint);
void adjoint_load(Adjoint *adjoint);
void adjoint_close(Adjoint *adjoint);

// A tape holds all the snapshots of so many runs.
size_t adjoint_tape_bytes(const Adjoint *adjoint, int64_t runs);
// Call these before a forward pass starts and after it has ended. They leave its snapshots on the batch's
// tape.
void adjoint_begin_tape(Adjoint *adjoint, Pass pass, void *tape);
void adjoint_end_tape(Adjoint *adjoint);

// How much memory adjoint_run takes for the loaded batch: at most `budget`, if it can do with so little.
size_t adjoint_working_bytes(const Adjoint *adjoint, bool has_tape, double budget);
// Adds the loaded batch's gradients to the pullback's. The tape may be NULL.
void adjoint_run(Adjoint *adjoint, void *tape, void *memory, size_t bytes);

// ---- What equations call

// Each run's arrays follow one another, so that any number of runs lie close together.
Stack stack_take(const Mesh *mesh, Arena *arena, int runs, int count);

static inline View stack_array(const Adjoint *adjoint, Stack stack, int number) {
    return view_shifted(stack.first, number * stack.gap, adjoint->steps->problem->plan.precision);
}

// From an array for each run to one for each sample.
static inline View view_of_shot(const Adjoint *adjoint, View runs, int shot) {
    View own = view_shifted(runs, shot * runs.sample_stride, adjoint->tables.precision);
    own.sample_stride *= adjoint->steps->wave.shots;
    return own;
}

// Clears so many runs' or samples' arrays, which have no margins.
void adjoint_clear(Adjoint *adjoint, View view, int count);
// These two make the mass term's correlation: see correlation.h.
void adjoint_keep_change(Adjoint *adjoint, View now, View before, View snapshot);
void adjoint_correlate_change(Adjoint *adjoint, View now, View before, View snapshot, double weight,
                              View sum);
// Adds an array to one of the integrals, and each of `count` integrals to the next.
void adjoint_integrate(Adjoint *adjoint, View values, int first, int count);
// q times the layer's stretches of all axes but one, in the target. It needs the integral.
View adjoint_stretched_across(Adjoint *adjoint, int axis, View target);
// Combines arrays of all runs.
void adjoint_combine(Adjoint *adjoint, Combination combination);
// Transposes jumps_for_reading, in place, for an array of each sample.
void adjoint_pull_reading(Adjoint *adjoint, View values);
// Takes an array from the mesh to the configured grid. The result lasts until the next such call.
View adjoint_onto_grid(Adjoint *adjoint, const Transform *transposed, View values);
// Transposes survey_add_near, for the materials.
void adjoint_correlate_near(Adjoint *adjoint, int kind, int frame, View cotangent);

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
