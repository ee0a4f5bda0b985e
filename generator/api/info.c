#include "generator/api/api.h"

#include <inttypes.h>

static void add_key(Text *text, const char *key) {
    text_printf(text, ", \"%s\": ", key);
}

static void add_string(Text *text, const char *key, const char *value) {
    add_key(text, key);
    text_add_quoted(text, value);
}

static void add_item(Text *text, int position, const char *value) {
    if (position > 0) text_add(text, ", ");
    text_add_quoted(text, value);
}

static void add_channels(Text *text, const char *key, const Problem *problem, bool input) {
    Channel channels[MAX_CHANNELS];
    int count = output_channels(problem, input, channels);
    add_key(text, key);
    text_add(text, "[");
    for (int i = 0; i < count; i++) add_item(text, i, channels[i].name);
    text_add(text, "]");
}

static void add_problem(Text *text, const Problem *problem) {
    double shape[MAX_DIMS];
    for (int axis = 0; axis < problem->dims; axis++) shape[axis] = problem->stored_shape[axis];
    add_key(text, "shape");
    text_add_numbers(text, shape, problem->dims);
    add_string(text, "dtype", number_type_names[problem->dtype]);
    add_channels(text, "input_channels", problem, true);
    add_channels(text, "target_channels", problem, false);
    add_key(text, "time");
    text_add_number(text, problem_frame_time(problem, problem->frames - 1));
}

void info_write(Text *text, const Fleet *fleet, const StreamOrder *order, bool endless) {
    const Ensemble *ensemble = fleet->ensemble;
    if (endless)
        text_add(text, "\"samples\": null, \"batches\": null");
    else
        text_printf(text, "\"samples\": %" PRId64 ", \"batches\": %" PRId64, order->count,
                    (order->count + order->batch_size - 1) / order->batch_size);
    add_problem(text, &ensemble->problem);
    text_add(text, ", \"families\": [");
    for (int i = 0; i < ensemble->family_count; i++) add_item(text, i, ensemble->families[i].name);
    text_add(text, "], \"devices\": [");
    for (int i = 0; i < fleet->device_count; i++) add_item(text, i, fleet->plans[i].device.label);
    text_add(text, "]");
    add_string(text, "description", fleet->description);
    add_string(text, "fingerprint", ensemble->fingerprint);
    add_key(text, "config");
    text_add(text, ensemble->config_json);
}
