// Many images of one pixel a cell, on scales that they may share. Each thread of an executor fetches the
// values of some, and colours, compresses and saves them.
#ifndef WAVEGEN_SERIES_H
#define WAVEGEN_SERIES_H

#include "generator/base/owned.h"
#include "generator/base/png_writer.h"
#include "generator/base/stage.h"
#include "generator/base/waiting.h"
#include "generator/pictures/plane.h"

typedef enum {
    SCALING_FRAME,     // each image's own range
    SCALING_RANGE,     // the range of all
    SCALING_SYMMETRIC, // the largest magnitude of all, on both sides of 0
    SCALING_GIVEN,
} Scaling;

typedef struct {
    PixelFormat format;
    Colormap colormap; // for PIXELS_RGB
    double gamma;      // levels are evenly spaced in sign(v) |v|^(1 / gamma)
    int scale_count;   // with 2, inputs have the first scale, and targets the second
    Scaling scalings[2];
    Scale scales[2];
} ImageStyle;

static inline int style_levels(const ImageStyle *style) {
    return style->format == PIXELS_GREY16 ? UINT16_MAX + 1 : COLORMAP_LEVELS;
}

// The images come in items, such as a sample's pair. Set the members down to `monitor`, and zero the rest.
typedef struct ImageSeries {
    // Calls series_add for each of an item's images. Items begin in order, and a thread has one at a time.
    bool (*give)(struct ImageSeries *series, int thread, int64_t item, Error *error);
    void *context;
    ImageStyle *style;
    OwnedKind kind;
    Stage *stage;
    int threads, item_images;
    double item_bytes; // of a thread's values, which may limit the threads
    Monitor monitor;   // guards the ranges

    bool is_measuring;
    Scale ranges[2];         // of all planes so far, for each scale
    _Atomic int64_t clipped; // planes with values beyond a scale that was found from other planes
} ImageSeries;

// An image of one plane, or of an input beside a target of its size. `side` is 1 if the first is a target.
bool series_add(ImageSeries *series, const char *path, const Plane *planes, int count, int side,
                Error *error);

// Sets any scales that depend on all images, from the first `items` items.
bool series_find_scales(ImageSeries *series, int64_t items, Error *error);
bool series_write(ImageSeries *series, const char *stage, int64_t items, Error *error);

#endif
