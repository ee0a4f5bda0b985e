// From a caller's arrays to a Call: their names, shapes and devices, and whether any is missing.
#include "generator/api/api.h"
#include "generator/ensemble/media/medium.h"
#include "generator/ensemble/sample.h"
#include "generator/ensemble/survey/survey.h"
#include "kernels/render/render.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MOST_DIMS = 2 + MAX_DIMS, MOST_SAMPLES = 1 << 24, ABSENT = -1 };

// The numbers of an array's axes, or ABSENT. `grid` is the first of the grid's, which follow one another.
typedef struct {
    int sample, channel, grid;
} AxisNumbers;

// The name by which the caller passes an array, or NULL if the config has no such array.
static const char *array_name(const Ensemble *ensemble, int array) {
    const Equation *equation = ensemble->problem.equation;
    // A start that is a vector takes the place of a velocity.
    bool is_vector = problem_is_vector(&ensemble->problem);
    if (array == MAP_INITIAL) return is_vector ? NULL : "initial";
    if (array >= GIVEN_VELOCITY && is_vector) return "initial";
    if (array >= GIVEN_VELOCITY) return equation->has_waves ? equation->fields[1].name : NULL;
    if (!problem_has_material(&ensemble->problem, array)) return NULL;
    return equation->materials[array].is_mask ? equation->materials[array].name
                                              : ensemble->equation_type->materials[array].key.name;
}

static bool has_grid_at(const wavegen_input *input, const Problem *problem, int first) {
    for (int a = 0; a < problem->dims; a++)
        if (input->shape[first + a] != problem->shape[a]) return false;
    return true;
}

// A grid has at least 8 cells along each axis, so none of its axes can be mistaken for that of the channels.
static bool find_axes(const wavegen_input *input, const Problem *problem, int array, AxisNumbers *axes) {
    bool is_vector = array == GIVEN_VELOCITY, is_material = !is_vector && array != MAP_INITIAL;
    int dims = problem->dims, extra = input->dims - dims, channels = is_vector ? dims : 1;
    if (is_material && (input->dims == 0 || input->dims == 1))
        *axes = (AxisNumbers){input->dims ? 0 : ABSENT, ABSENT, ABSENT};
    else if (is_material && extra == 0)
        *axes = (AxisNumbers){ABSENT, ABSENT, 0};
    else if (!is_vector && extra == 1)
        *axes = (AxisNumbers){0, ABSENT, 1};
    else if (extra == 2 && input->shape[1] == channels)
        *axes = (AxisNumbers){0, 1, 2};
    else if (extra == 2 && input->shape[dims + 1] == channels)
        *axes = (AxisNumbers){0, dims + 1, 1};
    else
        return false;
    return axes->grid == ABSENT || has_grid_at(input, problem, axes->grid);
}

static bool report_shape(const wavegen_input *input, const Problem *problem, int array, Error *error) {
    SCOPED(text_free) Text given = {0}, grid = {0};
    for (int a = 0; a < input->dims && a < MOST_DIMS; a++)
        text_printf(&given, "%s%" PRId64, a ? ", " : "", input->shape[a]);
    text_printf(&given, "%s]; for n samples on this config's grid it must be [n",
                input->dims > MOST_DIMS ? ", ..." : "");
    for (int a = 0; a < problem->dims; a++) text_printf(&grid, ", %d", problem->shape[a]);
    if (array == GIVEN_VELOCITY) {
        text_printf(&given, ", %d%s] or [n", problem->dims, text_get(&grid));
        text_printf(&grid, ", %d", problem->dims);
    }
    return error_set(error, ERROR_USAGE, "%s has the shape [%s%s]", input->name, text_get(&given),
                     text_get(&grid));
}

static int64_t stride_of(const wavegen_input *input, int axis) {
    if (axis == ABSENT) return 0;
    if (input->strides) return input->strides[axis];
    int64_t stride = 1;
    for (int a = axis + 1; a < input->dims; a++) stride *= input->shape[a];
    return stride;
}

static int value_size(const wavegen_input *input) {
    return input->type == WAVEGEN_FLOAT64 ? 8 : input->type == WAVEGEN_FLOAT32 ? 4 : 2;
}

static bool check_memory(const wavegen_input *input, const Device *device, bool is_empty, Error *error) {
    if (input->type < WAVEGEN_FLOAT32 || input->type > WAVEGEN_BFLOAT16)
        return error_set(error, ERROR_USAGE, "%s has the type %d; use a wavegen_type", input->name,
                         input->type);
    if (is_empty) return true;
    if (!input->data || (uintptr_t)input->data % (uintptr_t)value_size(input))
        return error_set(error, ERROR_USAGE, "%s's data is NULL, or not aligned to its numbers", input->name);
    return !input->on_gpu || (!device->backend->is_host && input->gpu == device->ordinal) ||
           error_set(
               error, ERROR_USAGE,
               "%s is on cuda:%d, and this solver is on %s; move the array, or make the solver on its device",
               input->name, input->gpu, device->label);
}

int call_find_array(const Call *call, const char *name) {
    for (int array = 0; array <= GIVEN_VELOCITY; array++) {
        const char *own = array_name(call->ensemble, array);
        if (own && strcmp(own, name) == 0) return array;
    }
    return ABSENT;
}

static bool check_role(const Call *call, int array, const char *name, Error *error) {
    const Ensemble *ensemble = call->ensemble;
    if (array == ABSENT) {
        SCOPED(text_free) Text known = {0};
        for (int a = 0; a <= GIVEN_VELOCITY; a++)
            if (array_name(ensemble, a))
                text_printf(&known, "%s%s", known.length ? ", " : "", array_name(ensemble, a));
        return error_set(error, ERROR_USAGE, "with this config, %s takes no %.80s; pass only %s",
                         ensemble->equation_type->phrase, name, text_get(&known));
    }
    if ((array == MAP_INITIAL || array == GIVEN_VELOCITY) && ensemble->problem.shots)
        return error_set(error, ERROR_USAGE, "shots start from rest; leave out %s", name);
    if (array == FIRST_MATERIAL && ensemble->problem.bounds.has_one_modulus)
        return error_set(error, ERROR_USAGE, "medium.bulk_modulus decides the %s; pass only the density",
                         name);
    return !call_passes(call, array) || error_set(error, ERROR_USAGE, "%s is given twice", name);
}

typedef struct {
    int64_t count; // ABSENT until an array has shown it
    const char *source;
} BatchSize;

static bool agree_on_size(BatchSize *size, int64_t count, const char *name, Error *error) {
    if (count < 0 || count > MOST_SAMPLES)
        return error_set(error, ERROR_USAGE, "%s has %" PRId64 " samples; a batch has from 0 to %d", name,
                         count, MOST_SAMPLES);
    if (size->count == ABSENT) *size = (BatchSize){count, name};
    return size->count == count ||
           error_set(error, ERROR_USAGE,
                     "%s has %" PRId64 " samples, and %s has %" PRId64 "; give as many of each", size->source,
                     size->count, name, count);
}

_Static_assert((int)WAVEGEN_FLOAT32 == GIVEN_FLOAT32 && (int)WAVEGEN_FLOAT64 == GIVEN_FLOAT64 &&
                   (int)WAVEGEN_FLOAT16 == GIVEN_FLOAT16 && (int)WAVEGEN_BFLOAT16 == GIVEN_BFLOAT16,
               "a wavegen_type is a GivenType");

static bool read_array(Call *call, const wavegen_input *input, BatchSize *size, Error *error) {
    const Problem *problem = &call->ensemble->problem;
    int array = call_find_array(call, input->name);
    if (!check_role(call, array, input->name, error)) return false;
    AxisNumbers axes;
    if (!find_axes(input, problem, array, &axes)) return report_shape(input, problem, array, error);
    if (axes.sample != ABSENT && !agree_on_size(size, input->shape[0], input->name, error)) return false;
    if (!check_memory(input, call->device, size->count == 0, error)) return false;
    call->passed |= 1U << array;
    call->uniform |= (unsigned)(axes.grid == ABSENT) << array;
    for (int c = 0; size->count != 0 && c < (array == GIVEN_VELOCITY ? problem->dims : 1); c++) {
        GivenArray *given = &call->arrays[array + c];
        *given =
            (GivenArray){(const char *)input->data + c * stride_of(input, axes.channel) * value_size(input),
                         (GivenType)input->type, !input->on_gpu, stride_of(input, axes.sample)};
        for (int a = 0; axes.grid != ABSENT && a < problem->dims; a++)
            given->stride[a] = stride_of(input, axes.grid + a);
        if (array != MAP_DENSITY || !problem->solid_density) continue;
        given->in_solids = problem->solid_density;
        given->stand_in = problem->bounds.maps[array].high;
    }
    return true;
}

static bool check_family(const Call *call, int number, bool has_indices, Error *error) {
    const Ensemble *ensemble = call->ensemble;
    const Family *family = &ensemble->families[number];
    bool has_start = call_passes(call, MAP_INITIAL) || call_passes(call, GIVEN_VELOCITY);
    if (!has_start && !family->part_count)
        return error_set(error, ERROR_USAGE, "the config has no families; pass initial");
    for (int p = 0; !has_start && !has_indices && p < family->part_count; p++)
        if (!part_is_emitter(&family->parts[p]))
            return error_set(error, ERROR_USAGE,
                             "pass initial, or indices to draw it from the config's families");
    for (MapNumber m = FIRST_MATERIAL; m < equation_maps(ensemble->problem.equation); m++) {
        const Part *part = &ensemble_materials(ensemble, number)[m];
        const char *name = array_name(ensemble, m);
        if (call_passes(call, m) && !has_start && family->obstacles == OBSTACLES_AVOID && part->has_obstacles)
            return error_set(error, ERROR_USAGE,
                             "sources cannot avoid the obstacles of a %s that is passed; pass initial too",
                             name);
        if (call_passes(call, m) || part->follows) continue;
        if (part->type == &given_medium)
            return error_set(error, ERROR_USAGE, "medium.%s has the type \"given\"; pass %s",
                             ensemble->equation_type->materials[m].key.name, name);
        if (part->is_mask && ensemble->problem.solid_density && call_passes(call, MAP_DENSITY))
            return error_set(error, ERROR_USAGE, "a density does not say where the solids are; pass %s too",
                             name);
        if (!has_indices && ensemble->problem.variation[m] != SAME_EVERYWHERE)
            return error_set(error, ERROR_USAGE, "the config's %s varies; pass it, or indices to draw it",
                             name);
    }
    return true;
}

// Refuses a call that leaves out a random field or medium without giving indices: it was probably forgotten.
static bool check_complete(const Call *call, bool has_indices, Error *error) {
    const Ensemble *ensemble = call->ensemble;
    const Problem *problem = &ensemble->problem;
    for (int f = 0; f < ensemble->family_count; f++)
        if (ensemble->families[f].splits >> call->split & 1 && !check_family(call, f, has_indices, error))
            return false;
    if (has_indices) return true;
    PositionArray arrays[MAX_POSITION_ARRAYS];
    bool draws_points = ensemble->source_rows;
    for (int a = survey_arrays(ensemble, arrays); a-- > 0;) draws_points |= arrays[a].positions->are_drawn;
    if (draws_points)
        return error_set(error, ERROR_USAGE,
                         "the config's emitters, shots or receivers differ between samples; pass indices to "
                         "say whose draws to take");
    if (problem_draws_end(problem))
        return error_set(error, ERROR_USAGE, "the config's time.end varies; pass indices to draw it");
    for (int s = 0; s < equation_scalars(problem->equation); s++)
        for (int a = 0; a < scalar_components(problem, s); a++)
            if (ensemble->scalars[s][a].kind != DISTRIBUTION_CONSTANT)
                return error_set(error, ERROR_USAGE,
                                 "the config's equation.%s varies; pass indices to draw it",
                                 ensemble->equation_type->scalars[s].key.name);
    return true;
}

bool call_read(Call *call, const wavegen_inputs *inputs, Error *error) {
    if (!STRUCT_IS_OURS(inputs, wavegen_inputs, error)) return false;
    BatchSize size = {ABSENT};
    *call = (Call){call->ensemble, call->device, call->split};
    if (inputs->indices && (!agree_on_size(&size, inputs->index_count, "indices", error) ||
                            !options_check_indices(inputs->indices, inputs->index_count, error)))
        return false;
    for (const wavegen_input *input = inputs->arrays; input && input->name; input++)
        if (!read_array(call, input, &size, error)) return false;
    if (size.count == ABSENT && call->passed) size.count = 1; // one medium alone
    if (size.count == ABSENT)
        return error_set(error, ERROR_USAGE,
                         "there is no batch; pass indices, or an array whose first axis is the samples'");
    call->count = (int)size.count;
    return !call->count || check_complete(call, inputs->indices != NULL, error);
}

bool call_report_bad_value(const Call *call, const BadValue *bad, int row, Error *error) {
    const Problem *problem = &call->ensemble->problem;
    if (bad->is_cut)
        return error_set(
            error, ERROR_USAGE,
            "the batch's sample %d has a wave that is crossing an open side. No array holds the part "
            "beyond it, and the cut would send a false wave back; solve the whole time in one call, "
            "with time.frames for the times between, or restart before waves reach that side",
            row);
    const char *name = array_name(call->ensemble, bad->array);
    bool is_velocity = bad->array >= GIVEN_VELOCITY;
    if (is_velocity)
        name = problem->equation->fields[!problem_is_vector(problem)]
                   .component_names[bad->array - GIVEN_VELOCITY];
    SCOPED(text_free) Text text = {0};
    for (int a = 0; a < problem->dims; a++) text_printf(&text, "%s%d", a ? ", " : "", bad->cell[a]);
    if (is_velocity || bad->array == MAP_INITIAL || !isfinite(bad->value))
        text_printf(&text, "); all values must be finite in %s", number_type_names[problem->precision]);
    else if (problem->equation->materials[bad->array].is_mask)
        text_add(&text, "); use 1 in solids and 0 elsewhere");
    else if (bad->is_uneven)
        text_printf(&text, ") and differs at the first, but the config's is uniform; " SET_AS_GIVEN, name);
    else
        text_printf(&text,
                    "), outside the config's bounds of %.9g to %.9g; clip it, or " SET_AS_GIVEN
                    " with a range that holds it",
                    problem->bounds.maps[bad->array].low, problem->bounds.maps[bad->array].high, name);
    return error_set(error, ERROR_USAGE, "the batch's sample %d: %s is %.9g at cell (%s", row, name,
                     bad->value, text_get(&text));
}
