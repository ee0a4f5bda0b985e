#include "kernels/equations/description.h"
#include "kernels/equations/heat/operations.def"
#include "kernels/steps/steps.h"

static Stability stability(const Problem *problem, const Bounds *bounds) {
    double h = problem_stable_cell(problem);
    return (Stability){bounds->scalars[SCALAR_DIFFUSIVITY][0].high / (h * h), 0.5 / problem->dims};
}

static bool factor_varies(const Problem *problem) {
    return problem_has_side(problem, SIDE_FIXED);
}

static void load(Steps *steps) {
    const Mesh *mesh = &steps->wave.mesh;
    HeatFactor job = {steps->wave.factor,
                      .dt_over_area = steps->problem->plan.dt / (mesh->unit * mesh->unit)};
    mesh_sizes(mesh, -1, job.cells);
    extent_run(on_coefficient(steps, job.factor), heat_factor_operation, &job);
}

const Equation heat_equation = {
    .name = "heat",
    .fields = {{"temperature", AT_CELLS}},
    .scalars = {[SCALAR_DIFFUSIVITY] = {"diffusivity"}},
    .sides = 1U << SIDE_PERIODIC | 1U << SIDE_WALL | 1U << SIDE_FIXED,
    .schemes = 1U << SCHEME_EULER | 1U << SCHEME_EXACT,
    .is_parabolic = true,
    .stability = stability,
    .evolve = &heat_modes_operation,
    .stepping =
        &(const struct StepRules){.factor_varies = factor_varies, .load = load, .start = steps_take_start},
};

const EquationDescription heat_type = {
    .equation = &heat_equation,
    .subject = "heat",
    .phrase = "the heat equation",
    .formula = "∂f/∂t = k ∇²f",
    .motion = MOTION_DIFFUSION,
    .scalars[SCALAR_DIFFUSIVITY] = {{"diffusivity", "Heat: drawn for each sample."}, "diffusivity", "k"},
};
