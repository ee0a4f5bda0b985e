// Many images in a row: made one after another, then coloured, packed and saved on all threads.
#ifndef WAVEGEN_SERIES_H
#define WAVEGEN_SERIES_H

#include "generator/base/owned.h"
#include "generator/base/stage.h"
#include "generator/pictures/plane.h"

typedef struct {
    int64_t count; // of images
    // Gives planes 0, 1, ... in turn, to any one thread at a time, and then perhaps from 0 again. Each need
    // only last until the next call.
    bool (*next)(void *context, int64_t number, Plane *plane, Error *error);
    Path (*path)(const void *context, int64_t image); // several threads call it at once
    void *context;
    OwnedKind kind;
    bool side_by_side; // each image shows two planes, and not one
    Stage *stage;      // counts the images
    const char *task;  // its name while they are written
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

// Refuses if a file that must stay has the name of an image.
bool series_check_paths(const Series *series, Error *error);
// Goes through all planes if a scale depends on them, and makes it a given one.
bool series_find_scales(const Series *series, ImageStyle *style, Error *error);
// Call series_find_scales first.
bool series_write(const Series *series, const ImageStyle *style, int threads, Error *error);

#endif
