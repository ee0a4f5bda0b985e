// Many images in a row: made one after another, then coloured, packed and saved on all threads.
#ifndef WAVEGEN_SERIES_H
#define WAVEGEN_SERIES_H

#include "generator/pictures/plane.h"

typedef struct {
    int64_t count; // of images
    // Gives planes 0, 1, ... in turn, to any one thread at a time, and then perhaps from 0 again. Each need
    // only last until the next call.
    bool (*next)(void *context, int64_t number, Plane *plane, Error *error);
    void (*add_path)(const void *context, int64_t image, Text *path);
    void *context;
    bool side_by_side; // each image shows two planes, and not one
    // Optional, in place of save_file. Several threads call it at once.
    bool (*save)(const void *context, const char *path, const Text *png, Error *error);
} Series;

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
    int rule_count; // with 2, planes take turns: inputs have the first rule, and targets the second
} ImageStyle;

// Goes through all planes if a scale depends on them, and makes it a given one.
bool series_find_scales(const Series *series, ImageStyle *style, Listener listener, Error *error);
// Does that first, where it is still to do.
bool series_write(const Series *series, ImageStyle *style, int threads, Listener listener, Error *error);

#endif
