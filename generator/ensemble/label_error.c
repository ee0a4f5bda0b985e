#include "generator/ensemble/label_error.h"

#include "generator/config/lookup.h"

#include <limits.h>
#include <math.h>

void label_error_write(const LabelError *label_error, JsonWriter *json) {
    json_write_number(json, "label_error", label_error->samples ? label_error->mean : NAN);
    json_write_number(json, "label_error_max", label_error->samples ? label_error->largest : NAN);
    json_write_null(json, "label_error_at_least");
    json_write_integer(json, "label_error_samples", label_error->samples);
    json_write_integer(json, "label_error_frames", label_error->frames);
    json_write_string(json, "label_error_method", label_error->method);
    json_write_string(json, "label_error_cause", label_error->cause[0] ? label_error->cause : NULL);
}

bool label_error_read(const cJSON *object, LabelError *label_error) {
    const cJSON *frames = lookup(object, "label_error_frames"), *cause = lookup(object, "label_error_cause");
    *label_error = (LabelError){.frames = 1};
    if (!node_int(lookup(object, "label_error_samples"), 0, INT_MAX, &label_error->samples) ||
        (frames && !node_int(frames, 0, INT_MAX, &label_error->frames)) ||
        !node_phrase(lookup(object, "label_error_method"), label_error->method, sizeof label_error->method) ||
        (!cJSON_IsNull(cause) && !node_phrase(cause, label_error->cause, sizeof label_error->cause)))
        return false;
    if (!label_error->samples) return true;
    label_error->mean = lookup_number(object, "label_error");
    label_error->largest = lookup_number(object, "label_error_max");
    return label_error->mean >= 0 && label_error->largest >= 0 &&
           isfinite(label_error->mean + label_error->largest);
}

void label_error_describe(const LabelError *label_error, Text *text) {
    if (!label_error->samples) {
        text_printf(text, "not measured: %s", label_error->method);
        return;
    }
    text_printf(text, "mean %.3g%%, maximum %.3g%%, from %d sample%s against %s", 100 * label_error->mean,
                100 * label_error->largest, label_error->samples, label_error->samples == 1 ? "" : "s",
                label_error->method);
}
