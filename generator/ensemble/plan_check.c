#include "generator/ensemble/plan_check.h"

#include "generator/ensemble/sections/sections.h"
#include "kernels/steps/steps.h"
#include "kernels/steps/timing.h"

static const char *check_modes(const Plan *plan, const Problem *problem) {
    if (problem_takes_named_steps(problem) || problem_spectral_obstacle(problem))
        return "modes do not solve this config";
    for (int a = 0; a < problem->dims; a++)
        if (plan->cells[a] < 1 || plan->cells[a] > problem->shape[a] || plan->layer[a])
            return "its modes are not the grid's";
    return NULL;
}

static const char *check_mesh(const Plan *plan, const Problem *problem) {
    for (int a = 0; a < problem->dims; a++) {
        int open_sides = (problem->sides[a][0] == SIDE_OPEN) + (problem->sides[a][1] == SIDE_OPEN);
        if (plan->cells[a] < mesh_fewest_cells(problem)) return "it has too few cells";
        if (problem_takes_named_steps(problem) && plan->cells[a] != problem->shape[a] * problem->refine)
            return "its cells are not those of the named scheme";
        if (problem_has_sharp_density(problem) && plan->cells[a] % problem->shape[a])
            return "its cells do not divide the grid's";
        if (!open_sides != !plan->layer[a]) return "its absorbing layer is not on just the open axes";
        if (open_sides && plan->layer[a] <= plan->margin * open_sides)
            return "its margin fills its absorbing layer";
    }
    int radius = problem->equation->stepping->radius;
    if (radius && plan->radius != radius) return "no stencil has its radius";
    // Steppers have loops for 1 to 4, 6 and 8.
    if (plan->radius < 1 || plan->radius > MAX_RADIUS || (plan->radius > 4 && plan->radius % 2))
        return "no stencil has its radius";
    Problem planned = *problem;
    planned.plan = *plan;
    if (mesh_radius(&planned) > MAX_RADIUS) return "no stencil has its radius";
    if (problem_has_links(problem) && problem_has_side(problem, SIDE_OPEN) &&
        plan->margin < mesh_radius(&planned))
        return "its margin is narrower than its stencil";
    return plan->band > TWO_PI / 2 ? "its band is wider than the cells' own" : NULL;
}

static const char *check_time_step(const Plan *plan, const Problem *problem) {
    if (!(plan->dt > 0) || problem_end(problem) / plan->dt > 2 * MAX_STEPS) return "its step is too short";
    if (plan->stride > (problem->equation->has_waves ? MOST_STRIDE : 0)) return "its stride is too long";
    Problem planned = *problem;
    planned.plan = *plan;
    double longest = problem_takes_named_steps(problem) ? problem->dt
                                                        : problem->equation->stepping->longest_step(&planned);
    return plan->dt > longest ? "its step is too long" : NULL;
}

const char *plan_check(const Plan *plan, const Problem *problem) {
    for (int a = problem->dims; a < MAX_DIMS; a++)
        if (plan->cells[a] || plan->layer[a]) return "it has too many axes";
    if (!plan->relaxations != !problem_loss_map(problem)) return "its attenuation is not the config's";
    if (plan->method == METHOD_MODES) return check_modes(plan, problem);
    if (!problem_takes_named_steps(problem) &&
        (problem->scheme == SCHEME_EXACT || !problem->equation->has_waves))
        return "steps do not solve this config";
    const char *fault = check_mesh(plan, problem);
    return fault ? fault : check_time_step(plan, problem);
}
