#include "kernels/steps/steps.h"

#include "kernels/core/equation.h"
#include "kernels/steps/jumps.h"

#include <stdlib.h>

_Static_assert(sizeof(Steps) <= MOST_STATE_BYTES, "see Propagator");

// ---- Between the configured grid and the mesh

typedef struct {
    Lattice from;
    const MeshAxis *onto_mesh; // else onto the configured grid
    double offset;             // of the first point, in its own cells
    Interpolant interpolant;   // of a field
    bool is_sharp;             // a material that is filtered
    Filter filter;
} Resampling;

static int resampling_nodes(const void *context, int output, Node *nodes) {
    const Resampling *job = context;
    double place = job->onto_mesh ? mesh_place(job->onto_mesh, output + job->offset) : output + job->offset;
    if (job->interpolant.taps) return interpolate(&job->from, job->interpolant, place, nodes);
    return job->is_sharp && job->onto_mesh
               ? filter_cells(&job->from, job->filter, place, fabs(job->onto_mesh->lattice.step), nodes)
               : interpolate_within(&job->from, place, nodes);
}

Matrix steps_matrix(Steps *steps, int axis, MatrixRule rule) {
    return matrix_make(&steps->workspace->tables, axis == steps->problem->dims - 1, &rule);
}

Matrix steps_matrix_onto_mesh(Steps *steps, int axis, Lattice from, bool onto_faces) {
    int sizes[MAX_DIMS] = {0};
    mesh_sizes(&steps->wave.mesh, onto_faces ? axis : -1, sizes);
    Resampling job = {from, &steps->wave.mesh.axes[axis], onto_faces ? -0.5 : 0,
                      mesh_follows_jumps(steps->problem) ? (Interpolant){1} : START_INTERPOLANT};
    return steps_matrix(
        steps, axis,
        (MatrixRule){from, sizes[axis], job.interpolant.taps, resampling_nodes, &job, .may_shift = true});
}

Matrix steps_matrix_onto_grid(Steps *steps, int axis, Lattice from, bool may_shift) {
    Lattice grid = lattice_of_grid(steps->problem, axis);
    Resampling job = {from, NULL, grid.origin, mesh_interpolant(steps->problem, FRAME_TAPS)};
    if (mesh_follows_jumps(steps->problem)) job.interpolant.taps = 2; // see jumps_for_reading
    return steps_matrix(
        steps, axis, (MatrixRule){from, grid.cells, job.interpolant.taps, resampling_nodes, &job, may_shift});
}

Matrix steps_matrix_of_material(Steps *steps, int axis, bool is_sharp, Filter filter, bool onto_faces) {
    const MeshAxis *onto = &steps->wave.mesh.axes[axis];
    Resampling job = {lattice_of_material(lattice_of_grid(steps->problem, axis)), onto, onto_faces ? -0.5 : 0,
                      .is_sharp = is_sharp, filter};
    int most = max_int(MATERIAL_TAPS, filter_most_nodes(fabs(onto->lattice.step)));
    return steps_matrix(
        steps, axis,
        (MatrixRule){job.from, onto->lattice.cells, most, resampling_nodes, &job, .may_shift = true});
}

View steps_transform(Steps *steps, Transform transform, View source, View target) {
    transform_into(steps->simulation, &transform, &steps->scratch, source, target);
    return target;
}

// ---- Arrays and tables

static char *next_byte(const Arena *arena) {
    return arena->memory ? arena->memory + arena->used : NULL;
}

static void lay_out_runs(Steps *steps, Arena *arena) {
    Wave *wave = &steps->wave;
    const Mesh *mesh = &wave->mesh;
    steps->fields = next_byte(arena);
    wave->now = mesh_array(mesh, arena, -1);
    wave->before = mesh_array(mesh, arena, -1);
    if (steps->rules->lay_out_runs) steps->rules->lay_out_runs(steps, arena);
    steps->memories = next_byte(arena);
    for (int a = 0; a < mesh->dims; a++) {
        if (!mesh->axes[a].layer) continue;
        wave->face_memory[a] = mesh_array(mesh, arena, a);
        wave->cell_memory[a] = mesh_array(mesh, arena, a);
    }
    wave->relaxation.terms = steps->problem->plan.relaxations;
    wave_lay_out_states(wave, arena);
    steps->end = next_byte(arena);
    for (int a = 0; a < mesh->dims; a++)
        if (mesh->axes[a].layer) wave->flux[a] = mesh_array(mesh, arena, a);
    for (int n = 0; mesh->has_links && n < FILTERED_ARRAYS; n++)
        steps->filtered[n] = mesh_array(mesh, arena, -1);
    survey_lay_out(steps, arena);
    growth_lay_out(&steps->growth, steps->problem, mesh, arena);
}

static void lay_out_coefficients(Steps *steps, Arena *arena) {
    Wave *wave = &steps->wave;
    const Mesh *mesh = &wave->mesh;
    if (steps->rules->factor_varies && steps->rules->factor_varies(steps->problem))
        wave->factor = mesh_array(mesh, arena, -1);
    else
        wave->factor = arena_view(arena, 1, NULL, row_pitch(mesh->axes[mesh->dims - 1].lattice.cells));
    wave_lay_out_links(wave, arena);
    if (mesh->has_links) steps->density = mesh_array(mesh, arena, -1);
    for (int a = 0; a < mesh->dims; a++) {
        if (mesh->has_links) steps->buoyancy[a] = mesh_array(mesh, arena, -1);
        if (mesh->axes[a].layer)
            wave->profile[a] =
                arena_view(arena, 2, (const int[MAX_DIMS - 1]){PROFILE_ROWS}, row_pitch(mesh->axes[a].strip));
    }
}

static double lay_out(void *state, Workspace *workspace, Arena *arena) {
    Steps *steps = state;
    const Problem *problem = workspace->simulation.problem;
    *steps = (Steps){workspace,
                     &workspace->simulation,
                     problem,
                     problem->equation->stepping,
                     {mesh_make(problem), problem->equation->has_waves},
                     timing_make(problem)};
    const Mesh *mesh = &steps->wave.mesh;
    arena->samples *= mesh->components * workspace->shots;
    lay_out_runs(steps, arena);
    arena->samples /= workspace->shots;
    lay_out_coefficients(steps, arena);
    frames_lay_out(&steps->frames, problem, &steps->timing, mesh,
                   workspace->simulation.queue->device.backend->is_host, arena);
    arena->samples /= mesh->components;
    int sizes[MAX_DIMS] = {0};
    double values = (double)steps->frames.weight_count + survey_table_values(&steps->surveyor);
    for (int a = 0; a < mesh->dims; a++) {
        sizes[a] = max_int(mesh->axes[a].lattice.cells + 1, problem->shape[a]);
        values += 4.0 * START_INTERPOLANT.taps * sizes[a];
    }
    steps->scratch = scratch_take(arena, mesh->dims, sizes);
    if (steps->rules->lay_out) steps->rules->lay_out(steps, arena);
    return values;
}

static void open_steps(void *state) {
    Steps *steps = state;
    const Problem *problem = steps->problem;
    steps->to_mesh.dims = steps->from_mesh.dims = problem->dims;
    bool has_spectrum = problem->frequency_count && !problem->is_spectrum_at_receivers;
    for (int a = 0; (!problem->shots || has_spectrum) && a < problem->dims; a++) {
        Lattice grid = lattice_of_grid(problem, a);
        if (!problem->shots)
            steps->to_mesh.axes[a] = steps_matrix_onto_mesh(
                steps, a, problem->scheme == SCHEME_EULER ? lattice_of_material(grid) : grid, false);
        steps->from_mesh.axes[a] = steps_matrix_onto_grid(steps, a, steps->wave.mesh.axes[a].lattice, true);
    }
    jumps_open(steps);
    frames_open(&steps->frames, &steps->workspace->tables);
    survey_open(&steps->surveyor, &steps->workspace->tables);
    growth_open(&steps->growth, steps->simulation->queue);
    if (steps->rules->open) steps->rules->open(steps);
}

static void close_steps(void *state) {
    Steps *steps = state;
    for (int a = 0; a < MAX_DIMS; a++) free(steps->start_taps[a]);
    frames_close(&steps->frames, &steps->simulation->queue->device);
    survey_close(&steps->surveyor, &steps->simulation->queue->device);
    growth_close(&steps->growth, &steps->simulation->queue->device);
}

// ---- What equations call

CellBox on_faces(Steps *steps, int axis) {
    int dims = steps->problem->dims, sizes[MAX_DIMS] = {0};
    mesh_sizes(&steps->wave.mesh, axis, sizes);
    return (CellBox){steps->simulation, box_rows(steps->simulation->batch.samples, dims, sizes),
                     sizes[dims - 1], &steps->wave};
}

CellBox on_samples(Steps *steps) {
    return on_faces(steps, -1);
}

CellBox on_runs(Steps *steps) {
    CellBox on = on_samples(steps);
    on.rows.samples = steps->wave.runs;
    return on;
}

CellBox on_coefficient(Steps *steps, View coefficient) {
    CellBox on = on_samples(steps);
    if (!coefficient.stride[0]) on.rows.size[0] = on.rows.size[1] = 1;
    return on;
}

void steps_take_start(Steps *steps) {
    View now =
        steps_transform(steps, steps->to_mesh, steps->simulation->batch.maps[MAP_INITIAL], steps->wave.now);
    if (mesh_follows_jumps(steps->problem))
        array_copy(on_samples(steps), now, jumps_filter_axes(steps, jumps_start_filter, now));
    steps->wave.has_ghosts = false;
}

static void clear_from(Steps *steps, char *first) {
    Queue *queue = steps->simulation->queue;
    if (!queue_halted(queue)) queue->device.backend->clear(queue, first, (size_t)(steps->end - first));
}

void steps_forget(Steps *steps) {
    clear_from(steps, steps->memories);
}

void steps_take_bare_step(Steps *steps) {
    steps->wave.step = 0;
    steps->wave.relaxation.terms = 0;
    wave_advance(steps->simulation, steps->workspace->stepper, &steps->wave, 1);
    steps->wave.relaxation.terms = steps->problem->plan.relaxations;
    steps_forget(steps);
}

// ---- A run

static int64_t last_step(const Steps *steps) {
    double end = steps->surveyor.end / steps->timing.dt;
    return timing_step(&steps->timing, timing_window(&steps->timing, end, end).last);
}

static void load(void *state, const RecipeBook *book) {
    Steps *steps = state;
    steps->wave.runs = steps->simulation->batch.samples;
    steps->wave.shots = 1;
    steps->wave.survey = (Survey){.every = 1};
    steps->wave.history.count = 0;
    if (steps->rules->load) steps->rules->load(steps);
    frames_load(&steps->frames, steps->simulation->queue, book);
    survey_load(&steps->surveyor, book, last_step(steps));
    jumps_fold_survey(steps);
}

void steps_rest(Steps *steps) {
    Wave *wave = &steps->wave;
    clear_from(steps, steps->fields);
    wave->survey = (Survey){.every = 1};
    wave->history.count = 0;
    wave->has_ghosts = false;
    wave->step = 0;
}

void steps_begin(Steps *steps, int direction) {
    Wave *wave = &steps->wave;
    steps_rest(steps);
    steps->direction = direction;
    if (!steps->problem->shots) steps->rules->start(steps);
    wave->step = 0;
    wave->survey = steps->survey;
    if (steps->rules->begin) steps->rules->begin(steps);
    if (!wave->survey.receivers) return;
    int64_t first_row = direction > 0 ? steps->timing.backward : -1;
    wave->survey.records = view_shifted(wave->survey.records, first_row * wave->survey.records.stride[0],
                                        steps->problem->plan.precision);
    if (direction > 0) wave_probe(steps->simulation, wave);
}

void steps_step_to(Steps *steps, int64_t step) {
    Wave *wave = &steps->wave;
    while (wave->step < step && !queue_halted(steps->simulation->queue)) {
        int64_t check = growth_next_check(&steps->growth, wave);
        int64_t look = steps->direction > 0 ? steps->watcher.step : 0, next = check < step ? check : step;
        wave_advance(steps->simulation, steps->workspace->stepper, wave,
                     (look && look < next ? look : next) - wave->step);
        if (look && wave->step == look) steps->watcher.step = steps->watcher.look(steps->watcher.context);
        if (wave->step == check) growth_measure(&steps->growth, steps->simulation, wave);
    }
}

static int64_t step_of(const Steps *steps, int64_t number) {
    return number < steps->timing.backward ? (number + 1) * steps->timing.stride
                                           : timing_step(&steps->timing, number);
}

// Ends the backward steps, if this kept step comes after them.
static void turn_for(Steps *steps, int64_t number) {
    if (steps->direction > 0 || number < steps->timing.backward) return;
    steps_step_to(steps, step_of(steps, steps->timing.backward - 1));
    steps_begin(steps, 1);
}

static void start(void *state, Pass pass) {
    Steps *steps = state;
    int samples = steps->simulation->batch.samples;
    steps->wave.runs = samples * steps->wave.mesh.components * pass.shots;
    steps->wave.shots = pass.shots;
    steps->survey = survey_of_pass(&steps->surveyor, pass.first_shot);
    steps->first_frame =
        pass.skips_frames && !frames_integrate(&steps->frames) ? steps->problem->frames - 1 : 1;
    steps->chunk = 0;
    steps_begin(steps, steps->timing.backward ? -1 : 1);
}

static void take_chunk(Steps *steps, const StepChunk *chunk) {
    const Frames *frames = &steps->frames;
    Wave *wave = &steps->wave;
    turn_for(steps, chunk->kept.first);
    if (frames->slots > 1)
        wave->history = (History){frames->history, frames->gap, step_of(steps, chunk->kept.first),
                                  steps->timing.stride, (int)(chunk->kept.last - chunk->kept.first) + 1};
    if (frames->slots > 1 && wave->step == wave->history.first_step) wave_probe(steps->simulation, wave);
    steps_step_to(steps, step_of(steps, chunk->kept.last));
    wave->history.count = 0;
    frames_add(frames, steps->simulation, wave, chunk, steps->first_frame);
}

static void advance(void *state, int frame) {
    Steps *steps = state;
    const Frames *frames = &steps->frames;
    steps->frame = frame;
    if (frame < steps->first_frame) return;
    if (!frames->kinds) {
        turn_for(steps, steps->timing.backward);
        steps_step_to(steps, timing_step(&steps->timing, frames_window(frames, frame).last));
    }
    for (; steps->chunk < frames->chunk_count && frames->chunks[steps->chunk].first <= frame &&
           !queue_halted(steps->simulation->queue);
         steps->chunk++)
        if (frames->chunks[steps->chunk].end > steps->first_frame)
            take_chunk(steps, &frames->chunks[steps->chunk]);
    if (steps->rules->end_frame && frame < steps->problem->frames) steps->rules->end_frame(steps);
}

static View read_field(void *state, int field, int component) {
    Steps *steps = state;
    if (field || problem_is_vector(steps->problem)) return steps->rules->read(steps, field, component);
    View values = steps->frames.kinds ? frames_sum(&steps->frames, steps->frame, 0) : steps->wave.now;
    values = jumps_for_reading(steps, values);
    View work = steps->workspace->work;
    if (!survey_sounds_in(&steps->surveyor, steps->frame))
        return transform_view(steps->simulation, &steps->from_mesh, &steps->scratch, values, work);
    survey_add_near(&steps->surveyor, NEAR_FRAME, steps->frame,
                    steps_transform(steps, steps->from_mesh, values, work));
    return work;
}

static View traces(void *state, int component) {
    Steps *steps = state;
    steps_step_to(steps, last_step(steps));
    if (!component) survey_make_traces(&steps->surveyor);
    return survey_traces(&steps->surveyor, component);
}

static FaultKind fault(const void *state, int run) {
    const Steps *steps = state;
    int64_t quiet_step = steps->surveyor.quiet_steps[run / steps->wave.shots];
    return growth_is_seen(&steps->growth, &steps->wave, run, quiet_step) ? FAULT_GROWTH : FAULT_NONE;
}

const Propagator steps_propagator = {lay_out, open_steps, close_steps, load, start,
                                     advance, read_field, traces,      NULL, fault};
