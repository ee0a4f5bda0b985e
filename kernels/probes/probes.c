#include "kernels/probes/probes.h"

#include "kernels/steps/jumps.h"

_Static_assert(sizeof(Probes) <= MOST_STATE_BYTES, "see Propagator");

// ---- The start, which all but shots have

static bool lay_out_start(Steps *steps, Arena *arena) {
    (void)arena;
    return !steps->problem->shots;
}

void probes_open_grid(Steps *steps) {
    steps->from_mesh.dims = steps->problem->dims;
    for (int a = 0; a < steps->problem->dims; a++)
        steps->from_mesh.axes[a] = steps_matrix_onto_grid(steps, a, steps->wave.mesh.axes[a].lattice, true);
}

static void open_start(Steps *steps) {
    const Problem *problem = steps->problem;
    steps->to_mesh.dims = problem->dims;
    for (int a = 0; a < problem->dims; a++) {
        Lattice grid = lattice_of_grid(problem, a);
        steps->to_mesh.axes[a] = steps_matrix_onto_mesh(
            steps, a, problem->scheme == SCHEME_EULER ? lattice_of_material(grid) : grid, false);
    }
    probes_open_grid(steps);
    jumps_open(steps);
}

static void take_start(Steps *steps) {
    steps->rules->start(steps);
}

static const Probe start_probe = {lay_out_start, {[ON_OPEN] = open_start, [ON_BEGIN] = take_start}};

// ---- Steps.watcher

static int64_t next_watch(Steps *steps) {
    return steps->direction > 0 ? steps->watcher.step : 0;
}

static void watch(Steps *steps) {
    steps->watcher.step = steps->watcher.look(steps->watcher.context);
}

static const Probe watcher_probe = {.next_look = next_watch, watch};

// ---- The propagator

static void lay_out(void *state, Workspace *workspace, Arena *arena) {
    static const Probe *const all[MOST_PROBES] = {&start_probe,   &survey_probe, &traces_probe, &frames_probe,
                                                  &watcher_probe, &growth_probe, &spectra_probe};
    Steps *steps = memset(state, 0, sizeof(Probes));
    steps_lay_out(steps, workspace, arena);
    int samples = arena->samples;
    arena->samples *= steps->wave.mesh.components * workspace->shots;
    for (int p = 0, count = 0; p < MOST_PROBES; p++)
        if (!all[p]->lay_out || all[p]->lay_out(steps, arena)) steps->probes[count++] = all[p];
    arena->samples = samples;
}

static void open_tables(void *state) {
    Steps *steps = state;
    steps_tell(steps, ON_OPEN);
    if (steps->rules->open) steps->rules->open(steps);
}

static void load(void *state) {
    Steps *steps = state;
    steps->wave.runs = steps->simulation->batch.samples;
    steps->wave.shots = 1;
    steps->wave.survey = (Survey){.every = 1};
    if (steps->rules->load) steps->rules->load(steps);
    steps_tell(steps, ON_LOAD);
}

static void start(void *state, Pass pass) {
    Steps *steps = state;
    steps->pass = pass;
    steps->wave.runs = steps->simulation->batch.samples * steps->wave.mesh.components * pass.shots;
    steps->wave.shots = pass.shots;
    steps_tell(steps, ON_START);
    steps_begin(steps, steps->timing.backward ? -1 : 1);
}

static void advance(void *state, int frame) {
    ((Steps *)state)->frame = frame;
    steps_tell(state, ON_ADVANCE);
}

static View read_output(void *state, const Output *output, int row, int component) {
    const Probe **probe = ((Steps *)state)->probes + MOST_PROBES;
    while (!*probe || !(*probe)->read[output->source]) probe--;
    return (*probe)->read[output->source](state, output, row, component);
}

static RunReport report(void *state, int run) {
    const Probe **probes = ((Steps *)state)->probes;
    for (int p = MOST_PROBES - 1; p >= 0; p--)
        if (probes[p] && probes[p]->report) return probes[p]->report(state, run);
    return (RunReport){FAULT_NONE};
}

const Propagator steps_propagator = {lay_out, open_tables, load, read_output, start, advance, report};
