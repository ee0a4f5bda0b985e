// The snapshots of p: which steps are kept, and how they meet q, from a tape or from checkpoints.
#include "kernels/adjoint/adjoint.h"

enum { RAMP_STRIDES = 8, FEWEST_HELD = 6, MOST_CHECKPOINTS = 128, COPIED_AT_ONCE = 4096 };

static size_t value_size(const Adjoint *adjoint) {
    return number_type_size(adjoint->problem->plan.precision);
}

// Each component of a vector is a run.
static int64_t count_runs(const Adjoint *adjoint, int shots) {
    return (int64_t)adjoint->steps->simulation->batch.samples * adjoint->steps->wave.mesh.components * shots;
}

static bool has_spectrum(const Adjoint *adjoint) {
    return adjoint->problem->frequency_count > 0;
}

// ---- Snapshots

// A start sets in abruptly, which a sum over every stride-th step would get wrong. So at first all steps are
// kept, and their weights pass smoothly into those of that sum.
static int64_t ramp_steps(const Adjoint *adjoint) {
    return adjoint->problem->shots ? 0 : RAMP_STRIDES * adjoint->steps->timing.stride;
}

static int64_t snapshot_step(const Adjoint *adjoint, int64_t number) {
    int64_t ramp = ramp_steps(adjoint);
    return number < ramp ? number + 1 : ramp + (number - ramp + 1) * adjoint->steps->timing.stride;
}

static double snapshot_weight(const Adjoint *adjoint, int64_t step) {
    int64_t ramp = ramp_steps(adjoint), stride = adjoint->steps->timing.stride;
    double x = step < ramp ? (double)step / (double)ramp : 1, share = x * x * x * (10 + x * (6 * x - 15));
    return 1 - share + (step % stride ? 0 : (double)stride * share);
}

static int64_t count_snapshots(const Adjoint *adjoint, int direction) {
    int64_t ramp = ramp_steps(adjoint), last = sources_last_step(adjoint, direction);
    if (!adjoint->snapshot.count || has_spectrum(adjoint)) return 0;
    return last < ramp ? last : ramp + (last - ramp) / adjoint->steps->timing.stride;
}

static size_t snapshot_bytes(const Adjoint *adjoint, int64_t runs) {
    return (size_t)(runs * adjoint->snapshot.first.sample_stride) * value_size(adjoint);
}

static Stack snapshot_in(const Adjoint *adjoint, char *memory, int64_t number) {
    Stack snapshot = adjoint->snapshot;
    snapshot.first.first = memory + (size_t)number * snapshot_bytes(adjoint, adjoint->steps->wave.runs);
    return snapshot;
}

static void step_forward_to(Adjoint *adjoint, int64_t number) {
    Steps *steps = adjoint->steps;
    steps->wave.survey.receivers = 0;
    steps->wave.history.count = 0;
    wave_advance(steps->simulation, steps->workspace->stepper, &steps->wave,
                 snapshot_step(adjoint, number) - steps->wave.step);
}

// Steps p on, and keeps its snapshots from one number up to another.
static void keep_snapshots(Adjoint *adjoint, int64_t first, int64_t end, char *memory) {
    for (int64_t number = first; number < end && !queue_halted(adjoint->queue); number++) {
        step_forward_to(adjoint, number);
        adjoint->rules->keep(adjoint, snapshot_in(adjoint, memory, number - first));
    }
}

static void correlate_snapshots(Adjoint *adjoint, int64_t first, int64_t end, char *memory) {
    for (int64_t number = end - 1; number >= first && !queue_halted(adjoint->queue); number--) {
        int64_t step = snapshot_step(adjoint, number);
        Stack snapshot = snapshot_in(adjoint, memory, number - first);
        if (adjoint->rules->correlate_early) {
            sources_step_to(adjoint, step + 1);
            adjoint->rules->correlate_early(adjoint, snapshot, snapshot_weight(adjoint, step));
        }
        sources_step_to(adjoint, step);
        Survey emitters = adjoint->steps->survey;
        emitters.signals = step <= emitters.signal_length ? emitters.signals + step - 1 : NULL;
        adjoint->rules->correlate(adjoint, snapshot, step, snapshot_weight(adjoint, step), emitters);
    }
}

// ---- Tapes

size_t adjoint_tape_bytes(const Adjoint *adjoint, int64_t runs) {
    return (size_t)count_snapshots(adjoint, 1) * snapshot_bytes(adjoint, runs) +
           (size_t)(runs * adjoint->tones.fields.first.sample_stride) * value_size(adjoint);
}

// A spectrum's tape holds just that spectrum, on the mesh. Without a tape, the adjoint's own array serves.
static Stack spectrum_on(const Adjoint *adjoint, char *tape) {
    Stack spectrum = adjoint->tones.fields;
    if (tape) spectrum.first.first = tape;
    return spectrum;
}

static char *tape_of_pass(const Adjoint *adjoint, Pass pass, char *tape) {
    return tape + adjoint_tape_bytes(adjoint, count_runs(adjoint, pass.first_shot));
}

static int64_t add_to_tape(void *context) {
    Adjoint *adjoint = context;
    adjoint->rules->keep(adjoint, snapshot_in(adjoint, adjoint->tape, adjoint->taped++));
    return adjoint->taped < count_snapshots(adjoint, 1) ? snapshot_step(adjoint, adjoint->taped) : 0;
}

void adjoint_begin_tape(Adjoint *adjoint, Pass pass, void *tape) {
    if (!pass.first_shot) adjoint->rules->load(adjoint);
    adjoint->tape = tape_of_pass(adjoint, pass, tape);
    adjoint->taped = 0;
    if (!has_spectrum(adjoint))
        adjoint->steps->watcher = (Watcher){snapshot_step(adjoint, 0), add_to_tape, adjoint};
}

void adjoint_end_tape(Adjoint *adjoint) {
    adjoint->steps->watcher = (Watcher){0};
    if (has_spectrum(adjoint)) tones_keep(adjoint, spectrum_on(adjoint, adjoint->tape));
    keep_snapshots(adjoint, adjoint->taped, count_snapshots(adjoint, 1),
                   snapshot_in(adjoint, adjoint->tape, adjoint->taped).first.first);
}

// ---- Checkpoints

static size_t state_bytes(const Adjoint *adjoint) {
    return (size_t)(adjoint->steps->end - adjoint->steps->fields);
}

static void copy_state(Adjoint *adjoint, void *to, void *from) {
    int64_t values = (int64_t)(state_bytes(adjoint) / value_size(adjoint)), rows = values / COPIED_AT_ONCE;
    NumberType precision = adjoint->problem->plan.precision;
    View target = {to, .stride = {COPIED_AT_ONCE}}, source = {from, .stride = {COPIED_AT_ONCE}};
    CellBox whole = {adjoint->steps->simulation, {1, {(int)rows, 1}}, COPIED_AT_ONCE};
    CellBox rest = {whole.simulation, {1, {1, 1}}, (int)(values % COPIED_AT_ONCE)};
    if (rows) array_copy(whole, target, source);
    array_copy(rest, view_shifted(target, rows * COPIED_AT_ONCE, precision),
               view_shifted(source, rows * COPIED_AT_ONCE, precision));
}

static Checkpoint save(Adjoint *adjoint, char *memory) {
    copy_state(adjoint, memory, adjoint->steps->fields);
    return (Checkpoint){adjoint->steps->wave, memory};
}

static void restore(Adjoint *adjoint, const Checkpoint *checkpoint) {
    copy_state(adjoint, adjoint->steps->fields, checkpoint->arrays);
    adjoint->steps->wave = checkpoint->wave;
}

static void resume_adjoint(Adjoint *adjoint) {
    Steps *steps = adjoint->steps;
    if (adjoint->held.arrays) {
        restore(adjoint, &adjoint->held);
        return;
    }
    steps_rest(steps);
    arrays_clear(steps->simulation, adjoint->integrals.first, steps->wave.runs);
    steps->wave.survey = sources_survey(adjoint, 0);
}

// Memory for snapshots and checkpoints.
typedef struct {
    char *first;
    size_t bytes;
    char *held; // for q
} SnapshotStore;

// How many of so many snapshots to take first, from the end. This is Griewank's binomial schedule
// (Optimization Methods and Software 1, 1992), in which the memory that checkpoints leave holds snapshots.
// After r rounds, reach[c] is the most that r more passes over them can serve, with c checkpoints in use.
static int64_t count_taken_first(const Adjoint *adjoint, int64_t count, size_t bytes) {
    size_t each = snapshot_bytes(adjoint, adjoint->steps->wave.runs), state = state_bytes(adjoint);
    int most = (int)fmin(floor((double)(bytes - each) / (double)state), MOST_CHECKPOINTS);
    double fitting[MOST_CHECKPOINTS + 1] = {0}, reach[MOST_CHECKPOINTS + 2] = {0}, rest = 0;
    for (int c = 0; c <= most; c++)
        reach[c] = fitting[c] = floor((double)(bytes - (size_t)c * state) / (double)each);
    while (reach[0] < (double)count) {
        rest = reach[0];
        for (int c = most; c >= 0; c--) reach[c] += fmax(fitting[c], reach[c + 1]);
    }
    return (int64_t)fmin((double)count, fmax(fitting[0], (double)count - rest));
}

// Correlates the snapshots from one number up to another, the last first. The checkpoint lies before them.
// NOLINTNEXTLINE(misc-no-recursion): each level holds a checkpoint, so the memory bounds the depth
static void reverse(Adjoint *adjoint, const Checkpoint *from, int64_t first, int64_t end,
                    SnapshotStore store) {
    size_t each = snapshot_bytes(adjoint, adjoint->steps->wave.runs), state = state_bytes(adjoint);
    for (int64_t middle; end > first && !queue_halted(adjoint->queue); end = middle) {
        middle = end - count_taken_first(adjoint, end - first, store.bytes);
        if (from->arrays)
            restore(adjoint, from);
        else
            steps_begin(adjoint->steps, adjoint->direction);
        if ((size_t)(end - middle) * each > store.bytes) {
            step_forward_to(adjoint, middle);
            Checkpoint checkpoint = save(adjoint, store.first);
            reverse(adjoint, &checkpoint, middle, end,
                    (SnapshotStore){store.first + state, store.bytes - state, store.held});
            continue;
        }
        keep_snapshots(adjoint, middle, end, store.first);
        resume_adjoint(adjoint);
        correlate_snapshots(adjoint, middle, end, store.first);
        if (middle) adjoint->held = save(adjoint, store.held);
    }
}

// ---- A batch

// For snapshots, checkpoints and q's own state.
static size_t working_bytes(const Adjoint *adjoint, bool has_tape, double budget) {
    int64_t runs = count_runs(adjoint, adjoint->steps->workspace->shots);
    int64_t count = count_snapshots(adjoint, -1);
    if (!has_tape && count < count_snapshots(adjoint, 1)) count = count_snapshots(adjoint, 1);
    double each = (double)snapshot_bytes(adjoint, runs), state = (double)state_bytes(adjoint);
    return count ? (size_t)fmin(state + (double)count * each, fmax(budget, FEWEST_HELD * (state + each))) : 0;
}

// A moving start is also stepped backward in time, for the sums that reach before it.
static void run_direction(Adjoint *adjoint, int direction, char *tape, SnapshotStore store) {
    int64_t count = count_snapshots(adjoint, direction);
    adjoint->direction = direction;
    adjoint->last = sources_last_step(adjoint, direction);
    adjoint->held.arrays = NULL;
    if (tape || !count) resume_adjoint(adjoint);
    if (tape)
        correlate_snapshots(adjoint, 0, count, tape);
    else
        reverse(adjoint, &(Checkpoint){0}, 0, count, store);
    if (adjoint->problem->shots) return;
    sources_step_to(adjoint, 0);
    adjoint->steps->wave.survey = (Survey){.every = 1};
    adjoint->rules->pull_start(adjoint);
}

static void run_pass(Adjoint *adjoint, Pass pass, char *tape, SnapshotStore store) {
    if (has_spectrum(adjoint)) {
        tones_run(adjoint, pass, spectrum_on(adjoint, tape), tape != NULL);
        return;
    }
    sources_load(adjoint, pass);
    // The records now hold cotangents, which solving p again must spare.
    adjoint->steps->survey.receivers = 0;
    run_direction(adjoint, 1, tape, store);
    if (adjoint->steps->timing.backward) run_direction(adjoint, -1, NULL, store);
}

static void run_passes(Adjoint *adjoint, char *tape, SnapshotStore store) {
    Steps *steps = adjoint->steps;
    CellBox totals = on_samples(steps);
    totals.rows.samples *= steps->wave.mesh.components;
    for (Pass pass = {0}; pass.first_shot < problem_runs(steps->problem); pass.first_shot += pass.shots) {
        pass.shots = min_int(steps->workspace->shots, problem_runs(steps->problem) - pass.first_shot);
        steps_propagator.start(steps, pass);
        if (queue_halted(adjoint->queue)) return;
        arrays_clear(steps->simulation, adjoint->sums[0], steps->wave.runs);
        run_pass(adjoint, pass, tape ? tape_of_pass(adjoint, pass, tape) : NULL, store);
        // Shots are added one at a time, so the bits do not depend on how many are solved together.
        for (int n = 0; n < MOST_SUMS; n++)
            for (int shot = 0; adjoint->sums[n].first && shot < pass.shots; shot++)
                array_add(totals, adjoint->totals[n], 1, view_of_shot(adjoint, adjoint->sums[n], shot));
    }
    adjoint->rules->pull_medium(adjoint);
}

void adjoint_run(Adjoint *adjoint, void *tape, double budget) {
    Queue *queue = adjoint->queue;
    size_t bytes = working_bytes(adjoint, tape != NULL, budget), state = state_bytes(adjoint);
    char *memory = bytes ? queue->device.backend->allocate(queue, bytes) : NULL;
    adjoint->rules->load(adjoint);
    if (!queue_halted(queue))
        run_passes(adjoint, tape,
                   memory ? (SnapshotStore){memory + state, bytes - state, memory} : (SnapshotStore){0});
    (void)queue->device.backend->finish(queue); // a failure stays in the queue
    if (memory) queue->device.backend->release(&queue->device, memory);
}
