// The elastic equation (variables.h): how a solid starts, and how its frames are read.
#include "kernels/equations/elastic/elastic.h"
#include "kernels/equations/description.h"

static Stability stability(const Problem *problem, const Bounds *bounds) {
    return (Stability){bounds->maps[MAP_SPEED].high / problem_stable_cell(problem), 1 / sqrt(problem->dims)};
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
    int count = elastic_nodes(problem, mesh, rule->axis, rule->lattice, true, centre, nodes);
    for (int n = 0; rule->lattice.on_faces && n < count; n++)
        nodes[n].weight *= mesh_direction(mesh, rule->axis);
    return count;
}

// The start goes on evenly beyond a free side.
static void open_frames(Steps *steps, int a, bool on_faces) {
    Elasticity *own = elasticity_of(steps);
    Lattice grid = lattice_of_grid(steps->problem, a), start = lattice_of_gradient(grid, false);
    if (!on_faces && grid.low == END_EVEN) start.low = END_EVEN;
    if (!on_faces && grid.high == END_EVEN) start.high = END_EVEN;
    own->start[a][on_faces] = steps_matrix_onto_mesh(steps, a, start, on_faces);
    FrameRule rule = {steps, a, elastic_lattice(&steps->wave.mesh, a, on_faces, on_faces)};
    own->frames[a][on_faces] =
        steps_matrix(steps, a, (MatrixRule){rule.lattice, grid.cells, FRAME_TAPS, frame_nodes, &rule});
}

static View read_frame(Steps *steps, int field, int component) {
    View frame =
        steps_transform(steps, transform_for(steps, elasticity_of(steps)->frames, 1U << component),
                        component_of(steps, frames_sum(frames_of(steps), steps->frame, field), component, 1),
                        steps->workspace->work);
    survey_add_near(host_survey(steps), NEAR_VECTOR + component,
                    field * steps->problem->frames + steps->frame, frame);
    return frame;
}

// ---- A run

static void lay_out_stresses(Steps *steps, Arena *arena) {
    Solid *solid = &elasticity_of(steps)->solid;
    solid->normal = mesh_array(&steps->wave.mesh, arena, -1);
    solid->shear = mesh_array(&steps->wave.mesh, arena, -1);
}

static void open_tables(Steps *steps) {
    elastic_stepper_open(steps);
    elastic_medium_open(steps);
    for (int a = 0; !steps->problem->shots && a < steps->problem->dims; a++) {
        open_frames(steps, a, false);
        open_frames(steps, a, true);
    }
}

// From rest, the displacement a step before the start is the one a step after, which has half the change of a
// step from two equal fields.
static void start(Steps *steps) {
    Wave *wave = &steps->wave;
    Elasticity *own = elasticity_of(steps);
    for (int c = 0; c < wave->mesh.dims; c++) {
        View work = steps_transform(steps, transform_for(steps, own->start, 1U << c),
                                    steps->simulation->batch.motion[c], own->materials[MAP_SPEED]);
        array_mix(on_samples(steps), component_of(steps, wave->now, c, 1), 0, NO_VIEW,
                  mesh_direction(&wave->mesh, c), work);
    }
    elastic_make_stresses(steps, 0);
    array_copy(on_runs(steps), wave->before, wave->now);
    elastic_displace(steps);
    array_mix(on_runs(steps), wave->before, 0.5, wave->before, 0.5, wave->now);
    steps_forget(steps);
}

static void begin(Steps *steps) {
    if (steps->problem->record == RECORD_PRESSURE)
        steps->wave.survey.stresses = elasticity_of(steps)->solid.normal;
    elastic_make_stresses(steps, 0);
}

static const struct StepRules stepping = {
    .stepper = &elastic_stepper,
    .radius = ELASTIC_RADIUS,
    .factor_varies = factor_varies,
    .longest_step = elastic_longest_step,
    .lay_out_runs = lay_out_stresses,
    .lay_out = elastic_medium_lay_out,
    .open = open_tables,
    .load = elastic_medium_load,
    .start = start,
    .begin = begin,
    .read = read_frame,
    .points = &elastic_points,
    .adjoint = &elastic_adjoint,
};

const Equation elastic_equation = {
    .name = "elastic",
    .fields = {{"displacement", ON_FACES, {"displacement_x", "displacement_y", "displacement_z"}},
               {"velocity", ON_FACES, {"velocity_x", "velocity_y", "velocity_z"}}},
    .materials = {[MAP_SPEED] = {"speed", AT_CELLS},
                  [MAP_DENSITY] = {"density", AT_CELLS},
                  [MAP_SHEAR_SPEED] = {"shear_speed", AT_CELLS, .may_vanish = true}},
    .sides = 1U << SIDE_PERIODIC | 1U << SIDE_WALL | 1U << SIDE_FREE | 1U << SIDE_OPEN,
    .has_waves = true,
    .shear_speed = MAP_SHEAR_SPEED,
    .stability = stability,
    .judge_medium = &judge_elastic_operation,
    .stepping = &stepping,
};

const EquationDescription elastic_type = {
    .equation = &elastic_equation,
    .subject = "elastic waves",
    .phrase = "the elastic equation",
    .formula = "ρ ∂²u/∂t² = ∇·σ and σ = ρ (c² − 2β²) (∇·u) I + ρ β² (∇u + ∇uᵀ)",
    .driving = "ρ ∂²u/∂t² − ∇·σ = a f w(t) δ(x − s) with a force f, or −a w(t) ∇δ(x − s) as an explosion",
    .motion = MOTION_WAVE,
    .materials[MAP_SPEED] = {{"speed", "The speed of pressure waves."}, "speed of pressure waves", "c"},
    .materials[MAP_DENSITY] = {{"density", "The density, in the same forms as the speed."}, "density", "ρ"},
    .materials[MAP_SHEAR_SPEED] =
        {{"shear_speed",
          "Elastic: the speed of shear waves, in the same forms as the speed, and under 0.866 of it. It is 0 "
          "in a fluid. By default Poisson's ratio is 1/4.",
          "{\"type\": \"power_law\", \"of\": \"speed\", \"factor\": 0.5773502691896258}"},
         "speed of shear waves",
         "β"},
};
