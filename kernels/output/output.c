#include "kernels/output/output.h"

#include "kernels/core/elementary.h"

const char *const axis_names[AXIS_COUNT] = {"time", "x",          "y",        "z",         "component",
                                            "shot", "trace_time", "receiver", "frequency", "part"};
const char *const role_names[] = {"state", "condition", "target", "record"};

Output output_make(const char *name, Role role, NumberType dtype) {
    return (Output){
        name, .role = role, .frames = 1, .interleaved = 1, .components = 1, .bytes = number_type_size(dtype)};
}

void output_add_axis(Output *output, OutputAxis axis, int size) {
    output->axes[output->rank] = axis;
    output->shape[output->rank++] = size;
    output->bytes *= (size_t)size;
    output->time_varying |= axis == AXIS_TIME;
    if (axis == AXIS_TIME) output->frames = size;
    if (axis == AXIS_COMPONENT || axis == AXIS_PART) output->interleaved = size;
    if (output_is_on_grid(output)) output->components = output->interleaved;
}

bool output_is_on_grid(const Output *output) {
    return output->role == ROLE_STATE || output->role == ROLE_CONDITION;
}

const Output *output_with_role(const Output *outputs, int count, Role role) {
    for (int o = 0; o < count; o++)
        if (outputs[o].role == role) return &outputs[o];
    return NULL;
}

static Output make_on_grid(const Problem *problem, const char *name, OutputSource source, int index) {
    Output output = output_make(name, source == FROM_FIELD ? ROLE_STATE : ROLE_CONDITION, problem->dtype);
    output.source = source;
    output.index = index;
    if (source == FROM_FIELD) output_add_axis(&output, AXIS_TIME, problem->frames);
    for (int a = 0; a < problem->dims; a++) output_add_axis(&output, AXIS_X + a, problem->stored_shape[a]);
    return output;
}

static Output make_field(const Problem *problem, int index) {
    const Field *field = &problem->equation->fields[index];
    Output output = make_on_grid(problem, field->name, FROM_FIELD, index);
    if (field_components(problem, index) > 1) output_add_axis(&output, AXIS_COMPONENT, problem->dims);
    for (int a = 0; a < MAX_DIMS; a++) output.component_names[a] = field->component_names[a];
    return output;
}

static Output make_scalar(const Problem *problem, int number, int component) {
    const Scalar *scalar = problem_scalar(problem, number);
    const char *name = scalar->component_names[component];
    return make_on_grid(problem, name ? name : scalar->name, FROM_SCALAR, MAX_DIMS * number + component);
}

static Output make_of_runs(const Problem *problem, const char *name, OutputSource source) {
    Output output = output_make(name, ROLE_RECORD, problem->dtype);
    output.source = source;
    output_add_axis(&output, AXIS_SHOT, problem_runs(problem));
    return output;
}

static Output make_traces(const Problem *problem) {
    Output output = make_of_runs(problem, "traces", FROM_RECEIVERS);
    output_add_axis(&output, AXIS_TRACE_TIME, problem_trace_rows(problem));
    output_add_axis(&output, AXIS_RECEIVER, problem->receivers);
    if (problem_trace_components(problem) > 1) output_add_axis(&output, AXIS_COMPONENT, problem->dims);
    return output;
}

static Output make_spectrum(const Problem *problem, const char *name, OutputSource source) {
    Output output = make_of_runs(problem, name, source);
    output_add_axis(&output, AXIS_FREQUENCY, problem->frequency_count);
    if (source == FROM_RECEIVERS) output_add_axis(&output, AXIS_RECEIVER, problem->receivers);
    for (int a = 0; source == FROM_SPECTRUM && a < problem->dims; a++)
        output_add_axis(&output, AXIS_X + a, problem->stored_shape[a]);
    output_add_axis(&output, AXIS_PART, 2);
    return output;
}

int output_list(const Problem *problem, Output outputs[MAX_OUTPUTS]) {
    const Equation *equation = problem->equation;
    int count = 0;
    if (!problem->shots) outputs[count++] = make_field(problem, 0);
    for (MapNumber m = FIRST_MATERIAL; m < equation_maps(equation); m++)
        if (problem->variation[m] != SAME_EVERYWHERE || (problem->shots && m == FIRST_MATERIAL))
            outputs[count++] = make_on_grid(problem, equation->materials[m].name, FROM_MATERIAL, m);
    for (int s = 0; s < MAX_SCALARS; s++)
        for (int a = 0; a < scalar_components(problem, s); a++)
            if (problem->bounds.scalars[s][a].low < problem->bounds.scalars[s][a].high)
                outputs[count++] = make_scalar(problem, s, a);
    for (int f = 1; f < equation_fields(equation); f++)
        if (problem->stores[f]) outputs[count++] = make_field(problem, f);
    int first_of_runs = count;
    if (problem->frequency_count && !problem->is_spectrum_at_receivers)
        outputs[count++] = make_spectrum(problem, "spectrum", FROM_SPECTRUM);
    if (problem->receivers)
        outputs[count++] = problem->frequency_count
                               ? make_spectrum(problem, "receiver_spectrum", FROM_RECEIVERS)
                               : make_traces(problem);
    if (count > first_of_runs && outputs[0].frames == 1) outputs[first_of_runs].role = ROLE_TARGET;
    return count;
}

size_t output_sample_bytes(const Problem *problem) {
    Output fields[MAX_OUTPUTS];
    size_t bytes = 0;
    for (int f = 0, count = output_list(problem, fields); f < count; f++) bytes += fields[f].bytes;
    return bytes;
}

int channels_of_outputs(const Output *outputs, int count, bool input, Channel channels[MAX_CHANNELS]) {
    int found = 0;
    for (Role role = ROLE_STATE; role <= (input ? ROLE_CONDITION : ROLE_STATE); role++)
        for (int o = 0; o < count; o++)
            for (int c = 0; outputs[o].role == role && c < outputs[o].components && found < MAX_CHANNELS;
                 c++) {
                const char *name = outputs[o].component_names[c];
                channels[found++] = (Channel){name ? name : outputs[o].name, o, c};
            }
    return found;
}

int output_channels(const Problem *problem, bool input, Channel channels[MAX_CHANNELS]) {
    Output outputs[MAX_OUTPUTS];
    return channels_of_outputs(outputs, output_list(problem, outputs), input, channels);
}

// In ARRANGE_PAIRS, for an output that is not on the grid.
static int block_of_role(Role role) {
    return role == ROLE_TARGET ? 1 : 2;
}

// Gives the bytes that one sample takes in each block, which start as zeros. Returns the number of blocks.
static int block_bytes(const Problem *problem, Arrangement arrangement, size_t bytes[MAX_OUTPUTS]) {
    Output outputs[MAX_OUTPUTS];
    int count = output_list(problem, outputs);
    if (arrangement == ARRANGE_FIELDS) {
        for (int o = 0; o < count; o++) bytes[o] = outputs[o].bytes;
        return count;
    }
    Channel channels[MAX_CHANNELS];
    size_t plane = (size_t)problem_stored_cells(problem) * number_type_size(problem->dtype);
    for (int b = 0; b < 2; b++)
        bytes[b] = plane * (size_t)channels_of_outputs(outputs, count, b == 0, channels);
    for (int o = 0; o < count; o++)
        if (!output_is_on_grid(&outputs[o])) bytes[block_of_role(outputs[o].role)] = outputs[o].bytes;
    return 3;
}

size_t results_block_offset(const Problem *problem, Arrangement arrangement, int capacity, int block) {
    size_t bytes[MAX_OUTPUTS] = {0}, offset = 0;
    int count = block_bytes(problem, arrangement, bytes);
    for (int b = 0; b < block && b < count; b++) offset += (bytes[b] * (size_t)capacity + 255) / 256 * 256;
    return offset;
}

size_t results_bytes(const Problem *problem, Arrangement arrangement, int capacity) {
    return results_block_offset(problem, arrangement, capacity, MAX_OUTPUTS);
}

static Placement place_in_block(const Problem *problem, const Results *output, int block, int sample,
                                int64_t offset, int64_t cell_stride) {
    size_t bytes[MAX_OUTPUTS] = {0}, size = number_type_size(problem->dtype);
    block_bytes(problem, output->arrangement, bytes);
    char *first =
        (char *)output->memory + results_block_offset(problem, output->arrangement, output->capacity, block);
    return (Placement){first + (size_t)sample * bytes[block] + (size_t)offset * size,
                       (int64_t)(bytes[block] / size), cell_stride};
}

Placement results_place(const Problem *problem, const Results *output, int sample, int field, int frame,
                        int component) {
    int64_t cells = problem_stored_cells(problem);
    Output fields[MAX_OUTPUTS];
    output_list(problem, fields);
    int stride = fields[field].interleaved;
    if (output->arrangement == ARRANGE_FIELDS)
        return place_in_block(problem, output, field, sample, frame * cells * stride + component, stride);
    if (!output_is_on_grid(&fields[field]))
        return place_in_block(problem, output, block_of_role(fields[field].role), sample, component, stride);
    Channel channels[MAX_CHANNELS];
    int count =
        frame == 0 || frame == problem->frames - 1 ? output_channels(problem, frame == 0, channels) : 0;
    for (int c = 0; c < count; c++)
        if (channels[c].field == field && channels[c].component == component)
            return place_in_block(problem, output, frame != 0, sample, c * cells, 1);
    return (Placement){0};
}

void output_widen(NumberType dtype, const void *values, int64_t stride, int64_t count, double *wide) {
    if (dtype == FLOAT16)
        for (int64_t i = 0; i < count; i++) wide[i] = half_value(((const uint16_t *)values)[i * stride]);
    else if (dtype == FLOAT32)
        for (int64_t i = 0; i < count; i++) wide[i] = ((const float *)values)[i * stride];
    else
        for (int64_t i = 0; i < count; i++) wide[i] = ((const double *)values)[i * stride];
}
