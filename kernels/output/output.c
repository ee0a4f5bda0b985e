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
    if (problem_is_vector(problem) && problem->record != RECORD_PRESSURE)
        output_add_axis(&output, AXIS_COMPONENT, problem->dims);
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

// ---- Results

typedef struct {
    Output outputs[MAX_OUTPUTS];
    Channel channels[2][MAX_CHANNELS]; // of a pair's input and target
    int channel_counts[2];
    size_t bytes[MAX_OUTPUTS];       // of one sample, in each block
    size_t offsets[MAX_OUTPUTS + 1]; // the last is the end
} Blocks;

// The block that holds an output whole, as a shard does; or -1 if the output is split into channels.
static int block_of(const Output *outputs, int o, Arrangement arrangement) {
    if (arrangement == ARRANGE_FIELDS) return o;
    return output_is_on_grid(&outputs[o]) ? -1 : outputs[o].role == ROLE_TARGET ? 1 : 2;
}

static Blocks blocks_of(const Problem *problem, Arrangement arrangement, int capacity) {
    Blocks blocks = {0};
    int count = output_list(problem, blocks.outputs);
    size_t plane = (size_t)problem_stored_cells(problem) * number_type_size(problem->dtype);
    for (int b = 0; arrangement == ARRANGE_PAIRS && b < 2; b++) {
        blocks.channel_counts[b] = channels_of_outputs(blocks.outputs, count, b == 0, blocks.channels[b]);
        blocks.bytes[b] = plane * (size_t)blocks.channel_counts[b];
    }
    for (int o = 0; o < count; o++) {
        int block = block_of(blocks.outputs, o, arrangement);
        if (block >= 0) blocks.bytes[block] = blocks.outputs[o].bytes;
    }
    for (int b = 0; b < MAX_OUTPUTS; b++)
        blocks.offsets[b + 1] = blocks.offsets[b] + (blocks.bytes[b] * (size_t)capacity + 255) / 256 * 256;
    return blocks;
}

size_t results_block_offset(const Problem *problem, Arrangement arrangement, int capacity, int block) {
    return blocks_of(problem, arrangement, capacity).offsets[block];
}

size_t results_bytes(const Problem *problem, Arrangement arrangement, int capacity) {
    return results_block_offset(problem, arrangement, capacity, MAX_OUTPUTS);
}

Placement results_place(const Problem *problem, const Results *results, int sample, int output, int frame,
                        int component) {
    Blocks blocks = blocks_of(problem, results->arrangement, results->capacity);
    int64_t cells = problem_stored_cells(problem), size = (int64_t)number_type_size(problem->dtype);
    int64_t stride = blocks.outputs[output].interleaved, skipped = frame * cells * stride + component;
    int block = block_of(blocks.outputs, output, results->arrangement), b = frame != 0;
    for (int c = 0; block < 0 && (frame == 0 || frame == problem->frames - 1) && c < blocks.channel_counts[b];
         c++)
        if (blocks.channels[b][c].field == output && blocks.channels[b][c].component == component)
            block = b, skipped = c * cells, stride = 1;
    if (block < 0) return (Placement){0};
    int64_t values = (int64_t)blocks.bytes[block] / size;
    return (Placement){(char *)results->memory + blocks.offsets[block] + (sample * values + skipped) * size,
                       values, stride};
}

void output_widen(NumberType dtype, const void *values, int64_t stride, int64_t count, double *wide) {
    if (dtype == FLOAT16)
        for (int64_t i = 0; i < count; i++) wide[i] = half_value(((const uint16_t *)values)[i * stride]);
    else if (dtype == FLOAT32)
        for (int64_t i = 0; i < count; i++) wide[i] = ((const float *)values)[i * stride];
    else
        for (int64_t i = 0; i < count; i++) wide[i] = ((const double *)values)[i * stride];
}
