// Reads the items of Python's Dataset from a shard, and holds them to their checksums.
//
// A block is one frame of one output of one sample. Each is read once, straight into the item if it can be.
#include "generator/api/api.h"
#include "generator/api/python.h"
#include "generator/base/disk.h"
#include "generator/config/lookup.h"

#include <errno.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

// ---- The items that a manifest offers

static int word_number(const cJSON *node, const char *const *words, int count) {
    while (count-- && !(cJSON_IsString(node) && strcmp(node->valuestring, words[count]) == 0)) continue;
    return count;
}

static bool read_output(const cJSON *node, NumberType dtype, Output *output) {
    int role = word_number(lookup(node, "role"), role_names, ROLE_RECORD + 1), size = 0;
    *output = output_make(lookup_string(node, "name"), (Role)role, dtype);
    for (int a = 0; a < cJSON_GetArraySize(lookup(node, "axes")); a++) {
        int axis = word_number(cJSON_GetArrayItem(lookup(node, "axes"), a), axis_names, AXIS_COUNT);
        if (a == MAX_OUTPUT_RANK || axis < 0 ||
            !node_int(cJSON_GetArrayItem(lookup(node, "shape"), a), 1, INT32_MAX, &size))
            return false;
        output_add_axis(output, (OutputAxis)axis, size);
    }
    for (int c = 0; c < MAX_DIMS && output->components > 1; c++)
        output->component_names[c] = cJSON_GetStringValue(cJSON_GetArrayItem(lookup(node, "channels"), c));
    return output->name && role >= 0 && output->components <= MAX_DIMS;
}

static size_t block_bytes(const Output *output) {
    return output->bytes / (size_t)output->frames;
}

// How many of an item's channels a block holds, interleaved.
static int block_channels(const Output *output) {
    return output_is_on_grid(output) ? output->components : 1;
}

static bool is_as_stored(const Items *items, const Output *output) {
    return !items->scaled && block_channels(output) == 1;
}

// A damaged manifest must not make a block overrun its place in an item.
static bool blocks_fit(const Items *items) {
    bool fit = items->arrays[ITEM_X].channel_count && items->arrays[ITEM_Y].channel_count;
    for (int a = 0; a < MAX_ITEM_ARRAYS; a++)
        for (int c = 0; c < items->arrays[a].channel_count; c++) {
            const Output *output = &items->outputs[items->arrays[a].channels[c].field];
            fit &= block_bytes(output) / number_type_size(items->stored_dtype) ==
                       (size_t)(items_channel_values(items, a) * block_channels(output)) &&
                   (!output->time_varying || output->frames == items->sample_frames);
        }
    return fit;
}

static bool read_items(const cJSON *manifest, const wavegen_options *options, Items *items, Error *error) {
    Output outputs[MAX_OUTPUTS];
    const cJSON *list = lookup(manifest, "outputs");
    int dtype = word_number(lookup(manifest, "dtype"), number_type_names, 3),
        count = cJSON_GetArraySize(list);
    bool read = dtype >= 0 && count > 0 && count <= MAX_OUTPUTS;
    for (int o = 0; read && o < count; o++)
        read = read_output(cJSON_GetArrayItem(list, o), (NumberType)dtype, &outputs[o]);
    if (read) *items = items_of_outputs(outputs, count, (NumberType)dtype);
    read = read && blocks_fit(items);
    if (read && !options_items(options, items, error)) return false;
    return (read && blocks_fit(items)) ||
           error_set(error, ERROR_RUN, "its outputs are not those of a dataset");
}

wavegen_status wavegen_python_items(const wavegen_options *options, const char *manifest, void *take) {
    cJSON *root = cJSON_Parse(manifest);
    SCOPED(text_free) Text text = {0};
    JsonWriter json = {&text};
    Items items;
    Error error;
    bool chosen = read_items(root, options, &items, &error);
    if (chosen) {
        json_begin_object(&json, NULL, JSON_INLINE);
        json_write_string(&json, "dtype", number_type_names[items_dtype(&items)]);
        items_write(&json, &items);
        json_end(&json);
    }
    cJSON_Delete(root); // which held the names; reading needs none
    if (!chosen || text.failed) return api_status(chosen && error_no_memory(&error), &error);
    ((void (*)(const char *, const Items *, size_t))take)(text_get(&text), &items, sizeof items);
    return WAVEGEN_OK;
}

// ---- Reading. Each function returns 0 or an errno.

typedef struct {
    const wavegen_python_shard *shard;
    const Items *items;
    int64_t row;
    int shift, filled;
    void **unpacked;
    bool only_lists;
    char *arrays[ITEM_TRAJECTORY];
} Reading;

// A block's place in an item. One without time recurs in each of the array's frames.
typedef struct {
    int array, channel, repeats;
    char *first;
} Target;

enum { MOST_TARGETS = ITEM_TRAJECTORY * MAX_CHANNELS };

static int read_frames(const Reading *reading, int number, int first, int count, void *to) {
    const Output *output = &reading->items->outputs[number];
    int64_t each = (int64_t)block_bytes(output), before = reading->row * output->frames + first;
    int64_t got = disk_read_at(reading->shard->file, to, (size_t)(count * each),
                               reading->shard->offsets[number] + before * each);
    return got < 0 ? errno : got < count * each ? ENODATA : 0;
}

static int list_targets(const Reading *reading, int output, int frame, Target targets[MOST_TARGETS]) {
    const Items *items = reading->items;
    bool has_time = items->outputs[output].time_varying;
    int count = 0;
    for (int a = 0; a < ITEM_TRAJECTORY; a++) {
        const ItemArray *array = &items->arrays[a];
        int later = has_time ? frame - reading->shift - array->first_frame : 0, slot = later / items->stride;
        if (later < 0 || later % items->stride || slot >= array->frames) continue;
        for (int c = 0; c < array->channel_count; c++) {
            if (array->channels[c].field != output) continue;
            size_t bytes = (size_t)items_channel_values(items, a) * number_type_size(items_dtype(items));
            targets[count++] =
                (Target){a, c, has_time ? 1 : array->frames,
                         reading->arrays[a] + (size_t)(slot * array->channel_count + c) * bytes};
        }
    }
    return count;
}

static int copy_block(const Items *items, const char *block, const Output *output, Target target) {
    const ItemArray *array = &items->arrays[target.array];
    int skipped = array->channels[target.channel].component;
    Gather gather = {.source = {(void *)(block + (size_t)skipped * number_type_size(items->stored_dtype)),
                                .cell_stride = block_channels(output)},
                     .target = target.first};
    Queue queue = {.device = {cpu_backend()}};
    cpu_backend()->open(&queue, 1);
    items_gather_channel(items, target.array, target.channel, &queue, 1, target.repeats, gather);
    bool copied = cpu_backend()->finish(&queue);
    cpu_backend()->close(&queue);
    return copied ? 0 : ENOMEM;
}

// Puts a block wherever the item holds it, and adds it to the checksum if one is given.
static int read_block(const Reading *reading, int number, int frame, uint32_t *crc) {
    const Items *items = reading->items;
    const Output *output = &items->outputs[number];
    Target targets[MOST_TARGETS];
    int count = list_targets(reading, number, frame, targets), status = 0;
    if (!count && !crc) return 0;
    bool is_compressed = reading->shard->offsets[number] < 0;
    void **unpacked = is_compressed ? &reading->unpacked[frame * items->output_count + number] : NULL;
    if (reading->only_lists && unpacked) *unpacked = unpacked;
    if (reading->only_lists) return 0;

    size_t bytes = block_bytes(output);
    bool is_in_place = !unpacked && count && is_as_stored(items, output);
    char *own = unpacked || is_in_place ? NULL : malloc(bytes);
    char *block = unpacked ? *unpacked : is_in_place ? targets[0].first : own;
    if (!block) return ENOMEM;
    if (!unpacked && !(is_in_place && reading->filled >> targets[0].array & 1))
        status = read_frames(reading, number, frame, 1, block);
    if (!status && crc) *crc = libdeflate_crc32(*crc, block, bytes);
    if (is_in_place && --targets[0].repeats)
        targets[0].first += (size_t)items->arrays[targets[0].array].channel_count * bytes;
    for (int t = 0; !status && t < count; t++)
        if (targets[t].repeats && !(reading->filled >> targets[t].array & 1))
            status = copy_block(items, block, output, targets[t]);
    free(own);
    return status;
}

// Reads the blocks that one of the sample's checksums covers. The first also covers outputs without time.
static int read_checked(const Reading *reading, int checksum) {
    const wavegen_python_shard *shard = reading->shard;
    int64_t place = reading->row * shard->checksums + checksum;
    uint8_t *verified = shard->verified ? (uint8_t *)shard->verified + place : NULL;
    bool is_due = shard->crcs && !(verified && __atomic_load_n(verified, __ATOMIC_RELAXED));
    uint32_t crc = 0;
    int status = 0;
    for (int o = 0; o < reading->items->output_count; o++)
        for (int frame = checksum; !status && frame < reading->items->outputs[o].frames;
             frame += shard->checksums)
            status = read_block(reading, o, frame, is_due ? &crc : NULL);
    if (status || !is_due || reading->only_lists) return status;
    if (memcmp(&crc, shard->crcs + 4 * place, sizeof crc) != 0) return EBADMSG;
    if (verified) __atomic_store_n(verified, 1, __ATOMIC_RELAXED);
    return 0;
}

// Fills an array by one read if it lies in the file as it does in the item.
static int read_whole(Reading *reading, int number) {
    const Items *items = reading->items;
    const ItemArray *array = &items->arrays[number];
    int field = array->channels[0].field;
    const Output *output = &items->outputs[field];
    if (reading->filled >> number & 1 || array->channel_count != 1 || !output->time_varying ||
        items->stride > 1 || !is_as_stored(items, output) || reading->shard->offsets[field] < 0)
        return 0;
    reading->filled |= 1 << number;
    return read_frames(reading, field, array->first_frame + reading->shift, array->frames,
                       reading->arrays[number]);
}

static int next_frame(const Reading *reading, int least) {
    const Items *items = reading->items;
    int next = INT32_MAX;
    for (const ItemArray *array = items->arrays; array < items->arrays + ITEM_TRAJECTORY; array++) {
        int first = array->first_frame + reading->shift;
        int slot = (max_int(least - first, 0) + items->stride - 1) / items->stride;
        if (array->channel_count && slot < array->frames) next = min_int(next, first + slot * items->stride);
    }
    return next;
}

int wavegen_python_read(const wavegen_python_shard *shard, int64_t row, int shift, int filled, void *unpacked,
                        int only_lists, void *x, void *y, void *record) {
    const Items *items = (const void *)shard->items;
    Reading reading = {shard, items, row, shift, filled, unpacked, only_lists, {x, y, record}};
    bool needs_first = shard->checksums == 1;
    for (int o = 0; o < items->output_count; o++) needs_first |= !items->outputs[o].time_varying;
    int status = 0;
    for (int a = ITEM_X; !status && !only_lists && a <= ITEM_Y; a++) status = read_whole(&reading, a);
    for (int checksum = needs_first ? 0 : next_frame(&reading, 0); !status && checksum < shard->checksums;
         checksum = next_frame(&reading, checksum + 1))
        status = read_checked(&reading, checksum);
    return status;
}
