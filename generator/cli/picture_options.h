// What the commands that write pictures have in common.
#ifndef WAVEGEN_PICTURE_OPTIONS_H
#define WAVEGEN_PICTURE_OPTIONS_H

#include "generator/cli/command.h"
#include "generator/pictures/series.h"

// Entries for a command's table of options.
// clang-format off
#define PICTURE_OPTIONS \
    {"colormap", "MAP", "The colours: viridis (default), diverging, grey, or a CSV file of r,g,b rows"}, \
    {"grey", NULL, "Write one channel of 8-bit grey instead of colours"}, \
    {"grey16", NULL, "Write 16-bit grey instead of colours"}, \
    {"gamma", "G", "Give weak waves more levels, by showing the G-th root of each value (default 1)"}, \
    {"slice", "AXIS=INDEX", "The plane of a 3D grid, such as y=12 (default: the middle of z)"}
// clang-format on

// Leaves *rule alone when the option is absent.
bool arguments_scale(const Arguments *arguments, const char *name, ScaleRule *rule, Error *error);
// Reads --colormap, --grey, --grey16, --gamma and --scale.
bool arguments_image_style(const Arguments *arguments, Scaling usual, ImageStyle *style, Error *error);
bool arguments_slice(const Arguments *arguments, int dims, const int *shape, Slice *slice, Error *error);
// Leaves *split alone when --split is absent.
bool arguments_split(const Arguments *arguments, Split *split, Error *error);

#endif
