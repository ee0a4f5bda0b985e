// How a solid starts, is driven and is read.
//
// A force f at one point adds amplitude f w(t) delta to rho u_tt. An explosion takes amplitude w(t) delta
// from each normal stress. The pressure is minus the mean of the mesh's normal stresses, so of two in 2D.
#include "kernels/equations/elastic/elastic.h"

static Stability stability(const Problem *problem, const Bounds *bounds) {
    return (Stability){bounds->maps[SOLID_SPEED].high / problem_stable_cell(problem),
                       1 / sqrt(problem->dims)};
}

static bool factor_varies(const Problem *problem) {
    (void)problem;
    return true;
}

// A component of u points the way that the mesh's axis runs.
static double direction_of(const Mesh *mesh, int axis) {
    return mesh->axes[axis].lattice.step > 0 ? 1 : -1;
}

// ---- Points

static double strength_of(const Problem *problem, const Mesh *mesh, const Emitter *emitter, int component,
                          bool is_stress) {
    double stress_unit =
        solid_reference_density(problem) * mesh->unit / (problem->plan.dt * problem->plan.dt);
    if (!emitter) return is_stress ? -stress_unit / mesh->dims : direction_of(mesh, component);
    double strength = 1 / stress_unit;
    for (int a = 0; a < mesh->dims; a++) strength *= mesh->axes[a].scale / mesh->unit;
    return is_stress ? strength
                     : strength * mesh->unit * emitter->force[component] * direction_of(mesh, component);
}

static Point locate(const Problem *problem, const Mesh *mesh, Position position, const Emitter *emitter,
                    int component) {
    Point point = {.is_stress = emitter ? !emitter_has_force(emitter) : problem->record == RECORD_PRESSURE};
    for (int a = 0; a < mesh->dims; a++) {
        bool on_faces = a == component && !point.is_stress;
        Lattice lattice = solid_lattice(mesh, a, on_faces, on_faces);
        double place = fmin(fmax(position.along[a] / problem->spacing[a], 0), problem->shape[a]);
        Node nodes[POINT_NODES];
        int count = solid_nodes_in_cell(problem, a, lattice, CELL_NODES, place, nodes);
        if (!count)
            count = solid_nodes(mesh, a, lattice, mesh_interpolant(problem, POINT_NODES), place, nodes);
        point_take_nodes(&point, a, &lattice, nodes, count);
        for (int n = 0; point.is_stress && !emitter && n < point.count[a]; n++)
            point.weights[a][n] /= solid_volume(mesh, a, false, (point.first[a] + n) % lattice.cells);
    }
    double strength = strength_of(problem, mesh, emitter, component, point.is_stress);
    for (int n = 0; n < POINT_NODES; n++) point.weights[0][n] *= strength;
    return point;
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
        nodes[n].weight *= direction_of(mesh, rule->axis);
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
                                    .y_weight = direction_of(&wave->mesh, c)});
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
    .locate = locate,
    .find_near = solid_find_near,
    .add_near = solid_add_near,
    .read_component = read_component,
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
