#include "kernels/core/problem.h"

#include "kernels/core/equation.h"

#include <math.h>
#include <string.h>

const char *const side_names[] = {"periodic", "wall", "free", "open", "fixed", NULL};
const char *const scheme_names[] = {"auto", "verlet", "leapfrog", "exact", "chebyshev", "euler", NULL};
const char *const sampling_names[] = {"point", "average", NULL};
const char *const record_names[] = {"displacement", "velocity", "pressure", NULL};
const char *const engine_names[] = {"auto", "stencil", "reference", "spectral", NULL};
const char *const number_type_names[] = {"float32", "float64", "float16", NULL};

static int64_t product(const int *sizes, int count) {
    int64_t total = 1;
    for (int i = 0; i < count; i++) total *= sizes[i];
    return total;
}

int64_t problem_cells(const Problem *problem) {
    return product(problem->shape, problem->dims);
}

int64_t problem_stored_cells(const Problem *problem) {
    return product(problem->stored_shape, problem->dims);
}

double problem_length(const Problem *problem, int axis) {
    return problem->shape[axis] * problem->spacing[axis];
}

double problem_narrowest_cell(const Problem *problem) {
    return fmin(fmin(problem->spacing[0], problem->spacing[1]), problem->spacing[problem->dims - 1]);
}

double problem_widest_cell(const Problem *problem) {
    return fmax(fmax(problem->spacing[0], problem->spacing[1]), problem->spacing[problem->dims - 1]);
}

double problem_stable_cell(const Problem *problem) {
    double narrowest = problem_narrowest_cell(problem), sum = 0;
    for (int a = 0; a < problem->dims; a++)
        sum += (narrowest / problem->spacing[a]) * (narrowest / problem->spacing[a]);
    return narrowest / sqrt(sum / problem->dims);
}

int problem_spacings(const Problem *problem) {
    return problem_narrowest_cell(problem) == problem_widest_cell(problem) ? 1 : problem->dims;
}

double problem_longest_side(const Problem *problem) {
    int longest = 0;
    for (int a = 1; a < problem->dims; a++)
        if (problem->shape[a] > problem->shape[longest]) longest = a;
    return problem_length(problem, longest);
}

bool problem_is_periodic(const Problem *problem, int axis) {
    return problem->sides[axis][0] == SIDE_PERIODIC;
}

bool problem_has_side(const Problem *problem, Side side) {
    for (int a = 0; a < problem->dims; a++)
        if (problem->sides[a][0] == side || problem->sides[a][1] == side) return true;
    return false;
}

double problem_contrast(const Problem *problem, const Bounds *bounds, MapNumber map) {
    return problem->variation[map] == VARIES_BY_CELL ? bounds->maps[map].high / bounds->maps[map].low : 1;
}

double problem_stored_coordinate(const Problem *problem, int axis, int index) {
    double cell = problem->spacing[axis] * ((double)problem->shape[axis] / problem->stored_shape[axis]);
    return (index + (problem_is_periodic(problem, axis) ? 0 : 0.5)) * cell;
}

int problem_intervals(const Problem *problem) {
    return problem->frames > 1 ? problem->frames - 1 : 1;
}

bool problem_has_later_frames(const Problem *problem) {
    return problem->frames > 1 && !problem->shots;
}

double problem_frame_time(const Problem *problem, int frame) {
    int64_t stride = problem->steps / problem_intervals(problem);
    return (double)(frame * stride) * problem->dt;
}

int problem_runs(const Problem *problem) {
    return problem->shots ? problem->shots : 1;
}

int problem_trace_rows(const Problem *problem) {
    return problem->receivers && !problem->frequency_count ? (int)(problem->steps / problem->every) + 1 : 0;
}

double problem_trace_time(const Problem *problem, int row) {
    return (double)(row * problem->every) * problem->dt;
}

double problem_end(const Problem *problem) {
    if (problem->frequency_count && problem->plan.duration > 0) return problem->plan.duration;
    return (double)problem->steps * problem->dt;
}

bool problem_takes_named_steps(const Problem *problem) {
    return problem->scheme != SCHEME_AUTO && problem->scheme != SCHEME_EXACT;
}

Engine problem_engine(const Problem *problem) {
    if (problem->plan.method == METHOD_MODES) return ENGINE_SPECTRAL;
    return problem->engine == ENGINE_REFERENCE ? ENGINE_REFERENCE : ENGINE_STENCIL;
}

int64_t problem_steps_taken(const Problem *problem) {
    return problem->plan.method == METHOD_STEPS ? llround(problem_end(problem) / problem->plan.dt) : 0;
}

bool problem_has_material(const Problem *problem, MapNumber map) {
    return map < equation_maps(problem->equation) &&
           (!problem->equation->materials[map].is_optional || problem->bounds.maps[map].high > 0);
}

double range_middle(Range range) {
    return range.low > 0 ? sqrt(range.low * range.high) : range.high / 2;
}

bool problem_is_sharp(const Problem *problem, MapNumber map) {
    return problem->variation[map] == VARIES_BY_CELL && !problem->is_smooth[map];
}

bool problem_has_interfaces(const Problem *problem) {
    for (MapNumber m = FIRST_MATERIAL; m < MAX_MAPS; m++)
        if (problem_is_sharp(problem, m)) return true;
    return false;
}

Problem problem_main_field_only(const Problem *problem) {
    Problem bare = *problem;
    bare.frames = 2;
    bare.shots = bare.receivers = bare.frequency_count = 0;
    memset(bare.stores, 0, sizeof bare.stores);
    bare.dtype = problem->precision;
    bare.mantissa_bits = number_type_mantissa_bits(bare.dtype);
    for (int a = 0; a < MAX_DIMS; a++) bare.stored_shape[a] = problem->shape[a];
    return bare;
}

size_t number_type_size(NumberType type) {
    return type == FLOAT64 ? 8 : type == FLOAT32 ? 4 : 2;
}

int number_type_mantissa_bits(NumberType type) {
    return type == FLOAT64 ? 52 : type == FLOAT32 ? 23 : 10;
}
