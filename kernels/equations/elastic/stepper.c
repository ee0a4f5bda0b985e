// Runs the row operations of step.h. Between steps, the stresses are those of wave.now.
#include "kernels/equations/elastic/elastic.h"

// A CPU finds its arrays once for so many rows.
enum { ROWS_ON_HOST = 32 };

// An array on these faces is odd in a wall along their axes, and is differenced along the `read` ones.
static ArrayGhosts ghosts_of(const Mesh *mesh, FaceAxes faces, FaceAxes read) {
    ArrayGhosts ghosts = {0};
    for (int a = 0; a < mesh->dims; a++)
        ghosts.along[a] =
            elastic_ghosts(mesh, a, elastic_lattice(mesh, a, faces >> a & 1, faces >> a & 1), read >> a & 1);
    return ghosts;
}

void elastic_stepper_open(Steps *steps) {
    Elasticity *own = elasticity_of(steps);
    const Mesh *mesh = &steps->wave.mesh;
    int dims = mesh->dims, cells = row_pitch(mesh->axes[dims - 1].lattice.cells);
    own->solid.rows_at_once = steps->simulation->queue->device.backend->is_host ? ROWS_ON_HOST : 1;
    own->of_displacement.count = dims;
    own->of_stress.count = 3 * dims - 3;
    for (int a = 0; a < dims; a++) {
        own->solid.axes[a] = elastic_axis(steps, a);
        own->of_displacement.ghosts[a] = ghosts_of(mesh, 1U << a, ~0U);
        own->of_stress.ghosts[a] = ghosts_of(mesh, 0, 1U << a);
        own->of_stress.ghosts[dims + a] = ghosts_of(mesh, faces_of_edge(a), faces_of_edge(a));
    }
    SCOPED(memory_free) double *ones = queue_calloc(steps->simulation->queue, cells, sizeof *ones);
    for (int z = 0; ones && z < cells; z++) ones[z] = 1;
    own->ones.first = (void *)tables_add_reals(&steps->workspace->tables, ones, cells);
}

static Rows blocks_of_rows(Steps *steps, int runs) {
    const Mesh *mesh = &steps->wave.mesh;
    int rows_at_once = elasticity_of(steps)->solid.rows_at_once;
    Rows rows = mesh_rows(mesh, runs, -1);
    rows.size[mesh->dims - 2] = (rows.size[mesh->dims - 2] + rows_at_once - 1) / rows_at_once;
    return rows;
}

void elastic_fill_ghosts(Steps *steps, Ghosting *job, int shots) {
    mesh_sizes(&steps->wave.mesh, -1, job->cells);
    job->rows_at_once = elasticity_of(steps)->solid.rows_at_once;
    job->shots = shots;
    job->shot_gap = steps->wave.now.sample_stride;
    simulation_run(steps->simulation, fill_ghosts_operation,
                   blocks_of_rows(steps, steps->simulation->batch.samples * shots), job);
}

static void sweep(Steps *steps, Operation operation) {
    const Wave *wave = &steps->wave;
    simulation_run(steps->simulation, operation, blocks_of_rows(steps, wave->runs / wave->mesh.dims),
                   &(ElasticStep){*wave, elasticity_of(steps)->solid});
}

void elastic_explode(Steps *steps, int64_t step, View normal, View stiffness) {
    if (step >= steps->wave.survey.signal_length) return;
    Wave stresses = steps->wave;
    stresses.step = step;
    stresses.before = normal;
    stresses.factor = stiffness.first ? stiffness : elasticity_of(steps)->ones;
    wave_inject(steps->simulation, &stresses, true);
}

void elastic_make_stresses(Steps *steps, int64_t step) {
    Elasticity *own = elasticity_of(steps);
    const Wave *wave = &steps->wave;
    int dims = wave->mesh.dims;
    for (int a = 0; a < dims; a++)
        own->of_displacement.arrays[a] = component_of(steps, wave->now, a, wave->shots);
    elastic_fill_ghosts(steps, &own->of_displacement, wave->shots);
    sweep(steps, elastic_stresses_operation);
    elastic_explode(steps, step, own->solid.normal, wave->survey.stiffness);
}

void elastic_displace(Steps *steps) {
    Elasticity *own = elasticity_of(steps);
    int dims = steps->wave.mesh.dims, shots = steps->wave.shots;
    for (int n = 0; n < own->of_stress.count; n++)
        own->of_stress.arrays[n] =
            component_of(steps, n < dims ? own->solid.normal : own->solid.shear, n % dims, shots);
    elastic_fill_ghosts(steps, &own->of_stress, shots);
    sweep(steps, elastic_displacements_operation);
}

static void advance(Simulation *simulation, Wave *wave, int64_t count) {
    Steps *steps = (Steps *)(void *)((char *)wave - offsetof(Steps, wave));
    for (int64_t n = 1; n <= count && !queue_halted(simulation->queue); n++) {
        elastic_displace(steps);
        wave_swap(wave);
        elastic_make_stresses(steps, wave->step + n);
    }
}

const Stepper elastic_stepper = {"plain", advance};
