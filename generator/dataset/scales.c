#include "generator/dataset/scales.h"

#include <hdf5_hl.h>

const char *const scale_names[SCALE_COUNT] = {
    "sample",         "time",   "x",          "y",        "z",
    "component",      "shot",   "trace_time", "receiver", "input_channel",
    "target_channel", "moment", "moment_row",
};

Axes scales_of_output(const Output *output) {
    Axes axes = {1, {SCALE_SAMPLE}};
    for (int a = 0; a < output->rank; a++) axes.kinds[axes.rank++] = SCALE_OUTPUT_AXES + output->axes[a];
    return axes;
}

void scales_add(Scales *scales, Hdf5Scope *scope, hid_t file, ScaleKind kind, hid_t type, hsize_t size,
                const void *values) {
    scales->arrays[kind] = hdf5_array(scope, file, scale_names[kind], type, (Extent){1, {size}}, values);
    scales->sizes[kind] = size;
    hdf5_check(scope, H5DSset_scale(scales->arrays[kind], scale_names[kind]));
}

Extent scales_extent(const Scales *scales, Axes axes) {
    Extent extent = {.rank = axes.rank};
    for (int axis = 0; axis < axes.rank; axis++) extent.sizes[axis] = scales->sizes[axes.kinds[axis]];
    return extent;
}

void scales_attach(const Scales *scales, Hdf5Scope *scope, hid_t array, Axes axes) {
    for (int axis = 0; !scope->failed && axis < axes.rank; axis++)
        hdf5_check(scope, H5DSattach_scale(array, scales->arrays[axes.kinds[axis]], (unsigned)axis));
}
