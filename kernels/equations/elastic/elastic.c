// The elastic equation (variables.h): how a solid starts, and how its frames are read.
#include "kernels/equations/elastic/elastic.h"

static Stability stability(const Problem *problem, const Bounds *bounds) {
    return (Stability){bounds->maps[SOLID_SPEED].high / problem_stable_cell(problem),
                       1 / sqrt(problem->dims)};
}

static bool factor_varies(const Problem *problem) {
    (void)problem;
    return true;
}

// ---- Frames

typedef struct {
    const Steps *steps;
    int axis;
    Lattice lattice;
} FrameRule;

static int frame_nodes(const void *context, int cell, Node *nodes) {
    const FrameRule *rule = context;
    const Problem *problem = rule->steps->problem;
    const Mesh *mesh = &rule->steps->wave.mesh;
    double centre = lattice_of_grid(problem, rule->axis).origin + cell;
    // At its centre, two points are enough. Along its own axis a component has no jump.
    int count = rule->lattice.on_faces
                    ? 0
                    : solid_nodes_in_cell(problem, rule->axis, rule->lattice, 2, centre, nodes);
    if (!count)
        count = solid_nodes(mesh, rule->axis, rule->lattice, mesh_interpolant(problem, FRAME_TAPS), centre,
                            nodes);
    for (int n = 0; rule->lattice.on_faces && n < count; n++)
        nodes[n].weight *= mesh_direction(mesh, rule->axis);
    return count;
}

// The start goes on evenly beyond a free side.
static void open_frames(Steps *steps, int a, bool on_faces) {
    AxisTables *own = &elasticity_of(steps)->axes[a];
    Lattice grid = lattice_of_grid(steps->problem, a), start = lattice_of_gradient(grid, false);
    if (!on_faces && grid.low == END_EVEN) start.low = END_EVEN;
    if (!on_faces && grid.high == END_EVEN) start.high = END_EVEN;
    own->start[on_faces] = steps_matrix_onto_mesh(steps, a, start, on_faces);
    FrameRule rule = {steps, a, solid_lattice(&steps->wave.mesh, a, on_faces, on_faces)};
    own->frames[on_faces] =
        matrix_make(&steps->workspace->tables, a == steps->problem->dims - 1,
                    &(MatrixRule){rule.lattice, grid.cells, FRAME_TAPS, frame_nodes, &rule});
}

static View read_component(Steps *steps, int field, int component) {
    Transform transform = {steps->problem->dims};
    for (int a = 0; a < transform.dims; a++)
        transform.axes[a] = elasticity_of(steps)->axes[a].frames[a == component];
    View sums = frames_sum(&steps->frames, steps->frame, field);
    return transform_view(steps->simulation, &transform, &steps->scratch,
                          component_of(steps, sums, component, transform.dims, 1), steps->workspace->work);
}

// ---- A run

static void lay_out_stresses(Steps *steps, Arena *arena) {
    Solid *solid = &elasticity_of(steps)->solid;
    solid->normal = mesh_array(&steps->wave.mesh, arena, -1);
    solid->shear = mesh_array(&steps->wave.mesh, arena, -1);
}

static void open_tables(Steps *steps) {
    solid_stepper_open(steps);
    solid_medium_open(steps);
    for (int a = 0; !steps->problem->shots && a < steps->problem->dims; a++) {
        open_frames(steps, a, false);
        open_frames(steps, a, true);
    }
}

static void combine_runs(Steps *steps, Combination combination) {
    const Wave *wave = &steps->wave;
    combination.cells = wave->mesh.axes[wave->mesh.dims - 1].lattice.cells;
    simulation_run(steps->simulation, combine_operation, mesh_rows(&wave->mesh, wave->runs, -1),
                   &combination);
}

// From rest, the displacement a step before the start is the one a step after, which has half the change of a
// step from two equal fields.
static void start(Steps *steps, int direction) {
    (void)direction;
    Wave *wave = &steps->wave;
    Elasticity *own = elasticity_of(steps);
    Transform transform = {wave->mesh.dims};
    for (int c = 0; c < transform.dims; c++) {
        for (int a = 0; a < transform.dims; a++) transform.axes[a] = own->axes[a].start[a == c];
        View work = own->materials[SOLID_SPEED];
        transform_into(steps->simulation, &transform, &steps->scratch, steps->simulation->batch.motion[c],
                       work);
        steps_combine(steps, -1,
                      (Combination){component_of(steps, wave->now, c, transform.dims, 1), .y = work,
                                    .y_weight = mesh_direction(&wave->mesh, c)});
    }
    solid_make_stresses(steps, 0);
    combine_runs(steps, (Combination){wave->before, .y = wave->now, .y_weight = 1});
    solid_displace(steps);
    combine_runs(steps, (Combination){wave->before, .x = wave->before, .x_weight = 0.5, .y = wave->now,
                                      .y_weight = 0.5});
    steps_forget(steps);
}

static void begin(Steps *steps) {
    if (steps->problem->record == RECORD_PRESSURE)
        steps->wave.survey.stresses = elasticity_of(steps)->solid.normal;
    solid_make_stresses(steps, 0);
}

static const struct StepRules stepping = {
    .stepper = &solid_stepper,
    .radius = SOLID_RADIUS,
    .factor_varies = factor_varies,
    .longest_step = solid_longest_step,
    .lay_out_runs = lay_out_stresses,
    .lay_out = solid_medium_lay_out,
    .open = open_tables,
    .load = solid_medium_load,
    .start = start,
    .begin = begin,
    .read_component = read_component,
    .points = &solid_points,
    .adjoint = &solid_adjoint,
};

const Equation elastic_equation = {
    .name = "elastic",
    .fields = {{"displacement", ON_FACES, {"displacement_x", "displacement_y", "displacement_z"}},
               {"velocity", ON_FACES, {"velocity_x", "velocity_y", "velocity_z"}}},
    .materials = {[SOLID_SPEED] = {"speed", AT_CELLS},
                  [SOLID_DENSITY] = {"density", AT_CELLS},
                  [SOLID_SHEAR_SPEED] = {"shear_speed", AT_CELLS, .may_vanish = true}},
    .sides = 1U << SIDE_PERIODIC | 1U << SIDE_WALL | 1U << SIDE_FREE | 1U << SIDE_OPEN,
    .has_waves = true,
    .shear_speed = SOLID_SHEAR_SPEED,
    .stability = stability,
    .judge_medium = &judge_solid_operation,
    .stepping = &stepping,
};
