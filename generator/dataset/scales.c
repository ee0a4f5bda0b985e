#include "generator/dataset/scales.h"

#include <string.h>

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

static void set_fixed_text(Hdf5Scope *scope, hid_t object, const char *name, const char *text) {
    hdf5_set(scope, object, name, hdf5_fixed_text_type(scope, strlen(text) + 1), (Extent){0}, text);
}

static hobj_ref_t reference_to(Hdf5Scope *scope, hid_t object) {
    hobj_ref_t reference = 0;
    hdf5_check(scope, H5Rcreate(&reference, object, ".", H5R_OBJECT, H5I_INVALID_HID));
    return reference;
}

void scales_add(Scales *scales, Hdf5Scope *scope, hid_t file, ScaleKind kind, hid_t type, hsize_t size,
                const void *values) {
    hid_t array = hdf5_array(scope, file, scale_names[kind], type, (Extent){1, {size}}, values);
    set_fixed_text(scope, array, "CLASS", "DIMENSION_SCALE");
    set_fixed_text(scope, array, "NAME", scale_names[kind]);
    scales->of[kind] = (Scale){.array = array, .reference = reference_to(scope, array), .size = size};
}

Extent scales_extent(const Scales *scales, Axes axes) {
    Extent extent = {.rank = axes.rank};
    for (int axis = 0; axis < axes.rank; axis++) extent.sizes[axis] = scales->of[axes.kinds[axis]].size;
    return extent;
}

void scales_attach(Scales *scales, Hdf5Scope *scope, hid_t array, Axes axes) {
    hvl_t lists[MAX_RANK] = {0};
    hobj_ref_t reference = reference_to(scope, array);
    for (int axis = 0; axis < axes.rank; axis++) {
        Scale *scale = &scales->of[axes.kinds[axis]];
        lists[axis] = (hvl_t){1, &scale->reference};
        if (scale->use_count < MAX_SCALE_USES)
            scale->uses[scale->use_count++] = (ScaleUse){reference, axis};
        else
            scope->failed = true;
    }
    hid_t type = hdf5_keep(scope, H5Tvlen_create(H5T_STD_REF_OBJ));
    hdf5_set(scope, array, "DIMENSION_LIST", type, (Extent){1, {(hsize_t)axes.rank}}, lists);
}

void scales_finish(const Scales *scales, Hdf5Scope *scope) {
    hid_t type = hdf5_keep(scope, H5Tcreate(H5T_COMPOUND, sizeof(ScaleUse)));
    hdf5_check(scope, H5Tinsert(type, "dataset", offsetof(ScaleUse, array), H5T_STD_REF_OBJ));
    // The low half of `axis`: the struct has no padding that could carry stray bytes into the file.
    hdf5_check(scope, H5Tinsert(type, "dimension", offsetof(ScaleUse, axis), H5T_STD_I32LE));
    for (const Scale *scale = scales->of; scale < scales->of + SCALE_COUNT; scale++)
        if (scale->use_count)
            hdf5_set(scope, scale->array, "REFERENCE_LIST", type, (Extent){1, {(hsize_t)scale->use_count}},
                     scale->uses);
}
