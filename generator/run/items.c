#include "generator/run/items.h"

#include "kernels/output/operations.def"

Items items_of_outputs(const Output *outputs, int count, NumberType dtype) {
    Items items = {.output_count = count, .stored_dtype = dtype, .per_sample = 1, .stride = 1};
    if (outputs[0].time_varying) items.sample_frames = outputs[0].frames;
    for (int a = ITEM_X; a <= ITEM_Y; a++) {
        ItemArray *array = &items.arrays[a];
        array->channel_count = channels_of_outputs(outputs, count, a == ITEM_X, array->channels);
        array->first_frame = a == ITEM_X ? 0 : outputs[0].frames - 1;
        array->frames = 1;
    }
    for (int o = 0; o < count; o++) {
        items.outputs[o] = outputs[o];
        if (output_is_on_grid(&outputs[o])) continue;
        int number = outputs[o].role == ROLE_TARGET ? ITEM_Y : ITEM_RECORD;
        items.arrays[number] = (ItemArray){{{outputs[o].name, o}}, .channel_count = 1, .frames = 1};
    }
    return items;
}

Items items_of_pairs(const Problem *problem) {
    Output outputs[MAX_OUTPUTS];
    Items items = items_of_outputs(outputs, output_list(problem, outputs), problem->dtype);
    items.problem = problem;
    return items;
}

void items_add_trajectory(Items *items) {
    if (items->sample_frames < 2) return;
    ItemArray *trajectory = &items->arrays[ITEM_TRAJECTORY];
    *trajectory = items->arrays[ITEM_Y];
    trajectory->first_frame = 0;
    trajectory->frames = items->sample_frames;
    trajectory->has_frame_axis = true;
}

Arrangement items_arrangement(const Items *items) {
    bool ends_only = items->per_sample == 1 && items->arrays[ITEM_TRAJECTORY].frames <= 2;
    for (const ItemArray *array = items->arrays; array <= &items->arrays[ITEM_Y]; array++)
        ends_only &= array->frames == 1 &&
                     (array->first_frame == 0 || array->first_frame == items->outputs[0].frames - 1);
    return ends_only ? ARRANGE_PAIRS : ARRANGE_FIELDS;
}

static bool is_same(const ItemArray *one, const ItemArray *other) {
    bool same = one->channel_count == other->channel_count && one->first_frame == other->first_frame;
    for (int c = 0; same && c < one->channel_count; c++)
        same = one->channels[c].name == other->channels[c].name;
    return same;
}

bool items_are_pairs(const Items *items) {
    Items pairs = items_of_outputs(items->outputs, items->output_count, items->stored_dtype);
    bool same = !items->scaled && items_arrangement(items) == ARRANGE_PAIRS;
    for (int a = 0; a < MAX_ITEM_ARRAYS; a++) same &= is_same(&items->arrays[a], &pairs.arrays[a]);
    return same;
}

NumberType items_dtype(const Items *items) {
    return items->scaled && items->stored_dtype == FLOAT16 ? FLOAT32 : items->stored_dtype;
}

static int list_axes(const Items *items, int array, int64_t shape[MAX_ITEM_DIMS],
                     const char *names[MAX_ITEM_DIMS]) {
    const Output *output = &items->outputs[items->arrays[array].channels[0].field];
    int dims = 0;
    if (items->arrays[array].has_frame_axis)
        names[dims] = "frame", shape[dims++] = items->arrays[array].frames;
    if (output_is_on_grid(output))
        names[dims] = "channel", shape[dims++] = items->arrays[array].channel_count;
    for (int a = 0; a < output->rank && dims < MAX_ITEM_DIMS; a++)
        if (!output_is_on_grid(output) || (output->axes[a] != AXIS_TIME && output->axes[a] != AXIS_COMPONENT))
            names[dims] = axis_names[output->axes[a]], shape[dims++] = output->shape[a];
    return dims;
}

int items_shape(const Items *items, int array, int64_t shape[MAX_ITEM_DIMS]) {
    return list_axes(items, array, shape, (const char *[MAX_ITEM_DIMS]){0});
}

size_t items_array_bytes(const Items *items, int array) {
    int64_t shape[MAX_ITEM_DIMS];
    size_t bytes = items->arrays[array].channel_count ? number_type_size(items_dtype(items)) : 0;
    for (int axis = 0, dims = items_shape(items, array, shape); axis < dims; axis++)
        bytes *= (size_t)shape[axis];
    return bytes;
}

int64_t items_channel_values(const Items *items, int array) {
    const ItemArray *chosen = &items->arrays[array];
    size_t values = items_array_bytes(items, array) / number_type_size(items_dtype(items));
    return (int64_t)values / chosen->frames / chosen->channel_count;
}

size_t items_offset(const Items *items, int capacity, int array) {
    size_t offset = 0;
    for (int a = 0; a < array; a++)
        offset += (items_array_bytes(items, a) * (size_t)capacity + 255) / 256 * 256;
    return offset;
}

size_t items_bytes(const Items *items, int capacity) {
    return items_offset(items, capacity, MAX_ITEM_ARRAYS);
}

void items_gather_channel(const Items *items, int array, int channel, Queue *queue, int count, int frames,
                          Gather gather) {
    const ItemArray *chosen = &items->arrays[array];
    gather.per_sample = items->per_sample;
    gather.stride = items->stride;
    gather.values = items_channel_values(items, array);
    gather.target_frame_stride = gather.values * chosen->channel_count;
    gather.target_item_stride = gather.target_frame_stride * chosen->frames;
    gather.dtype = items->stored_dtype;
    gather.scales = items->scaled;
    gather.mean = chosen->mean[channel];
    gather.std = chosen->std[channel];
    Simulation simulation = {queue, items->problem, {.grid = {.precision = FLOAT64}}};
    Rows rows = {count, {frames, (int)((gather.values + GATHER_PIECE - 1) / GATHER_PIECE)}};
    simulation_run(&simulation, gather_operation, rows, &gather);
}

void items_gather(const Items *items, int array, Queue *queue, const Results *solved, int sample, int skipped,
                  const Results *batch, int row, int count) {
    const ItemArray *chosen = &items->arrays[array];
    if (!chosen->channel_count) return;
    int64_t values = items_channel_values(items, array);
    size_t channel_bytes = (size_t)values * number_type_size(items_dtype(items));
    char *first = (char *)batch->memory + items_offset(items, batch->capacity, array) +
                  (size_t)row * items_array_bytes(items, array);

    // A pair's two frames lie in different blocks, so no stride leads from one to the other.
    int frames_at_once = solved->arrangement == ARRANGE_PAIRS ? 1 : chosen->frames;
    for (int frame = 0; frame < chosen->frames; frame += frames_at_once)
        for (int c = 0; c < chosen->channel_count; c++) {
            Channel channel = chosen->channels[c];
            const Output *output = &items->outputs[channel.field];
            int stored_frame = output->time_varying ? chosen->first_frame + frame * items->stride : 0;
            Gather gather = {
                results_place(items->problem, solved, sample, channel.field, stored_frame, channel.component),
                .frame_stride = output->time_varying ? values * output->components : 0, .skipped = skipped,
                .target = first + (size_t)(frame * chosen->channel_count + c) * channel_bytes};
            if (!output_is_on_grid(output))
                gather.source.cell_stride = 1; // its one channel holds all its values
            items_gather_channel(items, array, c, queue, count, frames_at_once, gather);
        }
}

static void write_channels(JsonWriter *json, const char *key, const ItemArray *array) {
    json_begin_list(json, key, JSON_INLINE);
    for (int c = 0; c < array->channel_count; c++) json_write_string(json, NULL, array->channels[c].name);
    json_end(json);
}

static void write_array(JsonWriter *json, const Items *items, int number) {
    static const char *const names[] = {[ITEM_X] = "x", [ITEM_Y] = "y", [ITEM_TRAJECTORY] = "trajectory"};
    const ItemArray *array = &items->arrays[number];
    if (!array->channel_count) return;
    int64_t shape[MAX_ITEM_DIMS];
    json_begin_object(json, names[number] ? names[number] : array->channels[0].name, JSON_INLINE);
    write_channels(json, "channels", array);
    const char *axes[MAX_ITEM_DIMS];
    int dims = list_axes(items, number, shape, axes);
    json_begin_list(json, "shape", JSON_INLINE);
    for (int axis = 0; axis < dims; axis++) json_write_integer(json, NULL, shape[axis]);
    json_end(json);
    json_begin_list(json, "axes", JSON_INLINE);
    for (int axis = 0; axis < dims; axis++) json_write_string(json, NULL, axes[axis]);
    json_end(json);
    json_begin_list(json, "frames", JSON_INLINE);
    for (int f = 0; f < array->frames; f++)
        json_write_integer(json, NULL, array->first_frame + f * items->stride);
    json_end(json);
    json_end(json);
}

void items_write(JsonWriter *json, const Items *items) {
    write_channels(json, "input_channels", &items->arrays[ITEM_X]);
    write_channels(json, "target_channels", &items->arrays[ITEM_Y]);
    json_begin_object(json, "fields", JSON_INLINE);
    for (const Output *output = items->outputs; output < items->outputs + items->output_count; output++) {
        json_begin_list(json, output->name, JSON_INLINE);
        for (int c = 0; c < output->components; c++)
            json_write_string(json, NULL,
                              output->component_names[c] ? output->component_names[c] : output->name);
        json_end(json);
    }
    json_end(json);
    json_begin_object(json, "arrays", JSON_INLINE);
    for (int a = 0; a < MAX_ITEM_ARRAYS; a++) write_array(json, items, a);
    json_end(json);
    json_write_integer(json, "items_per_sample", items->per_sample);
}
