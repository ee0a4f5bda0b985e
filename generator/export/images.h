// A dataset's pairs as PNG images.
#ifndef WAVEGEN_EXPORT_IMAGES_H
#define WAVEGEN_EXPORT_IMAGES_H

#include "generator/export/export.h"
#include "generator/pictures/series.h"

typedef struct {
    const char *channel; // the input's
    // For the input and the target: the output, and its index on each axis that the image does not show. The
    // target's output is NULL for a medium that is paired with nothing.
    const Output *outputs[2];
    int at[2][AXIS_COUNT];
    Slice slice;
    bool side_by_side, has_metadata;
    ImageStyle style;
    const char *colormap; // its name, for the record
    int threads;
} ImageOptions;

bool export_images(Export *export, ImageOptions *options, Error *error);

#endif
