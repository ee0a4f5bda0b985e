// The JSON that describes a stream or a solver; docs/c-api.md lists its members.
#include "generator/api/api.h"
#include "generator/dataset/manifest.h"
#include "generator/ensemble/plan_json.h"
#include "generator/ensemble/sample.h"
#include "generator/ensemble/survey/survey.h"

#include <stdlib.h>
#include <string.h>

// Writes values as lists within lists, from this axis on. Returns the end of those that it took.
static const double *write_nested(JsonWriter *json, const Output *output, int axis, const double *values) {
    json_begin_list(json, axis ? NULL : output->name, JSON_INLINE);
    for (int i = 0; i < output->shape[axis]; i++)
        if (axis + 1 < output->rank)
            values = write_nested(json, output, axis + 1, values);
        else
            json_write_number(json, NULL, *values++);
    json_end(json);
    return values;
}

// Writes the positions that all samples share. Drawn ones are in each sample's parameters.
static bool write_positions(JsonWriter *json, const Ensemble *ensemble, Error *error) {
    PositionArray arrays[MAX_POSITION_ARRAYS];
    for (int a = 0, count = survey_arrays(ensemble, arrays); a < count; a++) {
        if (arrays[a].positions->are_drawn) continue;
        SCOPED(memory_free) double *values = memory_allocate(1, arrays[a].output.bytes, error);
        if (!values || !sample_positions(ensemble, SPLIT_TRAIN, 0, arrays[a].positions, values, error))
            return false;
        write_nested(json, &arrays[a].output, 0, values);
    }
    return true;
}

// In the form that options_plan reads back.
static void write_plan(JsonWriter *json, const Ensemble *ensemble) {
    json_begin_object(json, "plan", JSON_INLINE);
    json_write_string(json, "fingerprint", ensemble->fingerprint);
    plan_write(&ensemble->problem.plan, json, "plan");
    label_error_write(&ensemble->label_error, json);
    json_end(json);
}

static void write_samples(JsonWriter *json, const Ensemble *ensemble, const StreamOrder *order,
                          bool endless) {
    if (endless) {
        json_write_null(json, "samples");
        json_write_null(json, "batches");
    } else {
        json_write_integer(json, "samples", order->count);
        json_write_integer(json, "batches", (order->item_count + order->batch_size - 1) / order->batch_size);
    }
    if (order->batch_size)
        json_write_integer(json, "period",
                           (int64_t)stream_group(order) * order->items->per_sample / order->batch_size);
    const Problem *problem = &ensemble->problem;
    const Items *items = order->items;
    int target = items->sample_frames > 1 ? items->arrays[ITEM_Y].first_frame : problem_intervals(problem);
    json_write_number(json, "time", problem_frame_time(problem, target));
    json_write_integer(json, "trace_rows", problem_trace_rows(problem));
    manifest_write_problem(json, ensemble, items_dtype(items));
    items_write(json, items);
    json_begin_list(json, "families", JSON_INLINE);
    for (int i = 0; i < ensemble->family_count; i++)
        json_write_string(json, NULL, ensemble->families[i].name);
    json_end(json);
    json_write_string(json, "fingerprint", ensemble->fingerprint);
    write_plan(json, ensemble);
    json_write_raw(json, "config", ensemble->config_json);
}

bool handle_describe(Handle *handle, const StreamOrder *order, bool endless, const LabelError *label_error,
                     const Hardware *hardware, double bytes, Error *error) {
    SCOPED(text_free) Text text = {0};
    JsonWriter *json = &(JsonWriter){&text};
    json_begin_object(json, NULL, JSON_INLINE);
    const Ensemble *ensemble = handle->ensemble;
    write_samples(json, ensemble, order, endless);
    // Python opens a stream `like` its first for every epoch, and a million positions take seconds as JSON.
    if (!handle->is_like && !write_positions(json, ensemble, error)) return false;
    label_error_write(label_error, json);
    json_begin_list(json, "devices", JSON_INLINE);
    for (int i = 0; i < hardware->device_count; i++)
        json_write_string(json, NULL, hardware->setups[i].device.label);
    json_end(json);
    json_write_string(json, "description", hardware->description);
    json_write_integer(json, "memory", (int64_t)bytes);
    json_begin_list(json, "warnings", JSON_INLINE);
    const Text *warnings = &handle->warnings;
    for (size_t at = 0; !warnings->failed && at < warnings->length; at += strlen(warnings->bytes + at) + 1)
        json_write_string(json, NULL, warnings->bytes + at);
    json_end(json);
    json_end(json);
    if (text.failed || warnings->failed) return error_no_memory(error);
    free(handle->info);
    handle->info = text_take(&text);
    return true;
}
