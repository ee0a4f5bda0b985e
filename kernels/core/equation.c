#include "kernels/core/equation.h"

#include <math.h>

int equation_fields(const Equation *equation) {
    int count = 0;
    while (count < MAX_FIELDS && equation->fields[count].name) count++;
    return count;
}

int equation_maps(const Equation *equation) {
    int count = FIRST_MATERIAL;
    while (count < MAX_MAPS && equation->materials[count].name) count++;
    return count;
}

int equation_scalars(const Equation *equation) {
    int count = 0;
    while (count < MAX_SCALARS && equation->scalars[count].name) count++;
    return count;
}

int field_components(const Problem *problem, int field) {
    return problem->equation->fields[field].staggering == ON_FACES ? problem->dims : 1;
}

bool problem_draws_end(const Problem *problem) {
    return problem->bounds.scalars[SCALAR_END][0].high > 0;
}

double problem_time_share(const Problem *problem, double end) {
    Range ends = problem->bounds.scalars[SCALAR_END][0];
    return problem_draws_end(problem) ? fmin(fmax(end, ends.low), ends.high) / ends.high : 1;
}

const Scalar *problem_scalar(const Problem *problem, int scalar) {
    static const Scalar end = {"end_time"};
    if (scalar == SCALAR_END) return problem_draws_end(problem) ? &end : NULL;
    return scalar < equation_scalars(problem->equation) ? &problem->equation->scalars[scalar] : NULL;
}

int scalar_components(const Problem *problem, int scalar) {
    const Scalar *own = problem_scalar(problem, scalar);
    return !own ? 0 : own->component_names[0] ? problem->dims : 1;
}

bool problem_is_vector(const Problem *problem) {
    return field_components(problem, 0) > 1;
}

double slowest_speed(const Equation *equation, const Bounds *bounds) {
    Range shear = bounds->maps[equation->shear_speed];
    double speed = bounds->maps[FIRST_MATERIAL].low;
    if (!equation->shear_speed || shear.high == 0) return speed;
    return shear.low > 0 ? shear.low : fmin(shear.high, speed / 2);
}

MapNumber problem_loss_map(const Problem *problem) {
    for (MapNumber m = FIRST_MATERIAL; m < MAX_MAPS; m++)
        if (problem->equation->materials[m].loss && problem_has_material(problem, m)) return m;
    return 0;
}

bool problem_has_loss(const Problem *problem, Loss loss) {
    for (MapNumber m = FIRST_MATERIAL; m < MAX_MAPS; m++)
        if (problem->equation->materials[m].loss == loss && problem_has_material(problem, m)) return true;
    return false;
}

const char *problem_spectral_obstacle(const Problem *problem) {
    if (problem_loss_map(problem)) return "attenuation";
    if (!problem->equation->evolve) return "this equation";
    if (problem->has_emitters || problem->receivers) return "emitters or receivers";
    for (MapNumber m = FIRST_MATERIAL; m < MAX_MAPS; m++)
        if (problem->variation[m] == VARIES_BY_CELL) return "a medium that is not uniform";
    return problem_has_side(problem, SIDE_OPEN) ? "an open boundary" : NULL;
}

bool problem_stores_velocity(const Problem *problem) {
    return problem->stores[1];
}
