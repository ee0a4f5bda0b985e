// Many images in a row. One thread gives their values, and an executor colours, compresses and saves them.
#ifndef WAVEGEN_SERIES_H
#define WAVEGEN_SERIES_H

#include "generator/base/owned.h"
#include "generator/base/stage.h"
#include "generator/pictures/plane.h"

typedef enum {
    SCALING_FRAME,     // each image's own range
    SCALING_RANGE,     // the range of all
    SCALING_SYMMETRIC, // the largest magnitude of all, on both sides of 0
    SCALING_GIVEN,
} Scaling;

typedef struct {
    Scaling scaling;
    Scale scale;
} ScaleRule;

typedef struct {
    Palette palette;
    ScaleRule rules[2];
    int rule_count; // with 2, inputs have the first rule, and targets the second
} ImageStyle;

// Set the members down to `stage`, and zero the rest.
typedef struct ImageSeries {
    // Calls series_add for each image in turn. It is called once for the scales, and once for the files.
    bool (*give)(void *context, struct ImageSeries *series, Error *error);
    void *context;
    ImageStyle *style;
    OwnedKind kind;
    Stage *stage;

    Scale ranges[2];             // of all planes so far, for each rule
    _Atomic int64_t clipped;     // planes with values beyond a scale that was found from other planes
    struct Executor *executor;   // NULL while the scales are being found
    struct PendingImage *images; // those under way, which take turns
    int64_t image_count, added;
} ImageSeries;

// An image of `count` planes side by side. `side` is 1 if the first is a target, and otherwise 0.
bool series_add(ImageSeries *series, const char *path, const Plane *planes, int count, int side,
                Error *error);

// Sets the scales that depend on all of the `count` images, if there are any such.
bool series_find_scales(ImageSeries *series, int64_t count, Error *error);
bool series_write(ImageSeries *series, const char *stage, int64_t count, int threads, Error *error);

#endif
