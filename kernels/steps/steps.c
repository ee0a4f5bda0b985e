#include "kernels/steps/steps.h"

#include "kernels/core/equation.h"
#include "kernels/steps/jumps.h"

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
    Relaxation *relaxation = &wave->relaxation;
    relaxation->terms = steps->problem->plan.relaxations;
    if (relaxation->terms) relaxation->states = mesh_arrays(mesh, arena, relaxation->terms, &relaxation->gap);
    steps->end = next_byte(arena);
    for (int a = 0; a < mesh->dims; a++)
        if (mesh->axes[a].layer) wave->flux[a] = mesh_array(mesh, arena, a);
    for (int n = 0; mesh->has_links && n < FILTERED_ARRAYS; n++)
        steps->filtered[n] = mesh_array(mesh, arena, -1);
}

static void lay_out_coefficients(Steps *steps, Arena *arena) {
    Wave *wave = &steps->wave;
    const Mesh *mesh = &wave->mesh;
    if (steps->rules->factor_varies && steps->rules->factor_varies(steps->problem))
        wave->factor = mesh_array(mesh, arena, -1);
    else
        wave->factor = arena_view(arena, 1, NULL, row_pitch(mesh->axes[mesh->dims - 1].lattice.cells));
    for (int a = 0; mesh->has_links && a < mesh->dims; a++)
        wave->links[a] = mesh_arrays(mesh, arena, mesh->radius, &wave->link_gap);
    if (mesh->has_links) wave->inverse_density = mesh_array(mesh, arena, -1);
    if (mesh->has_links) steps->density = mesh_array(mesh, arena, -1);
    for (int a = 0; a < mesh->dims; a++) {
        if (mesh->has_links) steps->buoyancy[a] = mesh_array(mesh, arena, -1);
        if (mesh->axes[a].layer)
            wave->profile[a] =
                arena_view(arena, 2, (const int[MAX_DIMS - 1]){PROFILE_ROWS}, row_pitch(mesh->axes[a].strip));
    }
}

void steps_lay_out(Steps *steps, Workspace *workspace, Arena *arena) {
    const Problem *problem = workspace->simulation.problem;
    *steps = (Steps){workspace,
                     &workspace->simulation,
                     problem,
                     problem->equation->stepping,
                     {mesh_make(problem), problem->equation->has_waves},
                     timing_make(problem),
                     .survey.every = 1};
    const Mesh *mesh = &steps->wave.mesh;
    arena->samples *= mesh->components * workspace->shots;
    lay_out_runs(steps, arena);
    arena->samples /= workspace->shots;
    lay_out_coefficients(steps, arena);
    arena->samples /= mesh->components;
    int sizes[MAX_DIMS] = {0};
    for (int a = 0; a < mesh->dims; a++) {
        sizes[a] = max_int(mesh->axes[a].lattice.cells + 1, problem->shape[a]);
        workspace->table_values += 4.0 * START_TAPS * sizes[a];
    }
    steps->scratch = scratch_take(arena, mesh->dims, sizes);
    if (steps->rules->lay_out) steps->rules->lay_out(steps, arena);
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

void steps_forget(Steps *steps) {
    queue_clear(steps->simulation->queue, steps->memories, (size_t)(steps->end - steps->memories));
}

void steps_take_bare_step(Steps *steps) {
    steps->wave.step = 0;
    steps->wave.relaxation.terms = 0;
    wave_advance(steps->simulation, steps->workspace->stepper, &steps->wave, 1);
    steps->wave.relaxation.terms = steps->problem->plan.relaxations;
    steps_forget(steps);
}

// ---- The loop through time

void steps_tell(Steps *steps, ProbeEvent event) {
    for (const Probe **probe = steps->probes; *probe && !queue_halted(steps->simulation->queue); probe++)
        if ((*probe)->on[event]) (*probe)->on[event](steps);
}

void steps_rest(Steps *steps) {
    Wave *wave = &steps->wave;
    queue_clear(steps->simulation->queue, steps->fields, (size_t)(steps->end - steps->fields));
    wave->survey = (Survey){.every = 1};
    wave->has_ghosts = false;
    wave->step = 0;
}

void steps_begin(Steps *steps, int direction) {
    steps_rest(steps);
    steps->direction = direction;
    steps_tell(steps, ON_BEGIN);
    steps->wave.step = 0;
    if (steps->rules->begin) steps->rules->begin(steps);
    if (direction > 0) wave_probe(steps->simulation, &steps->wave);
}

void steps_step_to(Steps *steps, int64_t step) {
    while (steps->wave.step < step && !queue_halted(steps->simulation->queue)) {
        int64_t looks[MOST_PROBES] = {0}, next = step;
        for (int p = 0; steps->probes[p]; p++) {
            if (steps->probes[p]->look) looks[p] = steps->probes[p]->next_look(steps);
            if (looks[p] && looks[p] < next) next = looks[p];
        }
        wave_advance(steps->simulation, steps->workspace->stepper, &steps->wave, next - steps->wave.step);
        for (int p = 0; p < MOST_PROBES; p++)
            if (looks[p] && looks[p] == steps->wave.step) steps->probes[p]->look(steps);
    }
}

// How many steps lead from the start to a kept one, forward or backward.
static int64_t steps_before(const Timing *timing, int64_t number) {
    return number < timing->backward ? (number + 1) * timing->stride : timing_step(timing, number);
}

History steps_keep(Steps *steps, Window kept, History history) {
    const Timing *timing = &steps->timing;
    Wave *wave = &steps->wave;
    if (steps->direction < 0 && kept.first >= timing->backward) {
        steps_step_to(steps, steps_before(timing, timing->backward - 1));
        steps_begin(steps, 1);
    }
    history.first_step = steps_before(timing, kept.first);
    history.stride = timing->stride;
    history.count = history.slots.first ? (int)(kept.last - kept.first) + 1 : 0;
    wave->history = history;
    if (history.count && wave->step == history.first_step) wave_probe(steps->simulation, wave);
    steps_step_to(steps, steps_before(timing, kept.last));
    wave->history.count = 0;
    return history;
}
