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

int scalar_components(const Problem *problem, int scalar) {
    return problem->equation->scalars[scalar].component_names[0] ? problem->dims : 1;
}

bool problem_is_vector(const Problem *problem) {
    return field_components(problem, 0) > 1;
}

int problem_trace_components(const Problem *problem) {
    return problem->record == RECORD_PRESSURE ? 1 : field_components(problem, 0);
}

double slowest_speed(const Equation *equation, const Bounds *bounds) {
    Range shear = bounds->maps[equation->shear_speed];
    double speed = bounds->maps[FIRST_MATERIAL].low;
    if (!equation->shear_speed || shear.high == 0) return speed;
    return shear.low > 0 ? shear.low : fmin(shear.high, speed / 2);
}

const char *problem_spectral_obstacle(const Problem *problem) {
    if (!problem->equation->evolve) return "this equation";
    if (problem->has_emitters || problem->receivers) return "emitters or receivers";
    for (MapNumber m = FIRST_MATERIAL; m < MAX_MAPS; m++)
        if (problem->variation[m] == VARIES_BY_CELL) return "a medium that is not uniform";
    return problem_has_side(problem, SIDE_OPEN) ? "an open boundary" : NULL;
}

bool problem_stores_velocity(const Problem *problem) {
    return problem->stores[1];
}
