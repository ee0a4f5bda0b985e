// A dataset's pairs as PNG images.
#ifndef WAVEGEN_EXPORT_IMAGES_H
#define WAVEGEN_EXPORT_IMAGES_H

#include "generator/export/export.h"
#include "generator/pictures/series.h"

typedef struct {
    Channel channel;
    Slice slice;
    int frames[2];       // of the input and the target, where the channel has frames
    int shot, frequency; // of a target that has such an axis
    bool side_by_side, has_metadata;
    ImageStyle style;
    const char *colormap; // its name, for the record
    int threads;
} ImageOptions;

// A medium is part of the input only, but shots pair it with their traces or spectrum.
bool images_have_targets(const Layout *layout, Channel channel);
bool export_images(Export *export, ImageOptions *options, Error *error);

#endif
