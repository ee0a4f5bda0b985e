// HDF5 dimension scales, which netCDF takes for its dimensions.
#ifndef WAVEGEN_SCALES_H
#define WAVEGEN_SCALES_H

#include "generator/dataset/hdf5_scope.h"
#include "kernels/output/output.h"

typedef enum {
    SCALE_SAMPLE,
    SCALE_OUTPUT_AXES, // one for each OutputAxis
    SCALE_TIME = SCALE_OUTPUT_AXES + AXIS_TIME,
    SCALE_X = SCALE_OUTPUT_AXES + AXIS_X, // then y and z
    SCALE_COMPONENT = SCALE_OUTPUT_AXES + AXIS_COMPONENT,
    SCALE_SHOT = SCALE_OUTPUT_AXES + AXIS_SHOT,
    SCALE_TRACE_TIME = SCALE_OUTPUT_AXES + AXIS_TRACE_TIME,
    SCALE_RECEIVER = SCALE_OUTPUT_AXES + AXIS_RECEIVER,
    SCALE_INPUT_CHANNEL = SCALE_OUTPUT_AXES + AXIS_COUNT,
    SCALE_TARGET_CHANNEL,
    SCALE_MOMENT,
    SCALE_MOMENT_ROW, // with traces; without, the input's channels are the rows
    SCALE_COUNT,
} ScaleKind;

extern const char *const scale_names[SCALE_COUNT];

typedef struct {
    int rank;
    ScaleKind kinds[MAX_RANK];
} Axes;

Axes scales_of_output(const Output *output);

// Start from a zeroed one.
typedef struct {
    hid_t arrays[SCALE_COUNT];
    hsize_t sizes[SCALE_COUNT];
} Scales;

void scales_add(Scales *scales, Hdf5Scope *scope, hid_t file, ScaleKind kind, hid_t type, hsize_t size,
                const void *values);
Extent scales_extent(const Scales *scales, Axes axes);
void scales_attach(const Scales *scales, Hdf5Scope *scope, hid_t array, Axes axes);

#endif
