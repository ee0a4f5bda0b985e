// A dataset's pairs as PNG images.
#ifndef WAVEGEN_EXPORT_IMAGES_H
#define WAVEGEN_EXPORT_IMAGES_H

#include "generator/export/export.h"
#include "generator/pictures/series.h"

typedef struct {
    const char *channel; // the input's
    Slice slices[2]; // the input and the target, which has no output for a medium that is paired with nothing
    bool side_by_side, has_metadata;
    ImageStyle style;
    const char *colormap; // its name, for the record
    int threads;
} ImageOptions;

bool export_images(Export *export, ImageOptions *options, Error *error);

#endif
