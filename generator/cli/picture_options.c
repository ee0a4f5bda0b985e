#include "generator/cli/picture_options.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool parse_limits(const char *text, Scale *scale) {
    char *end = NULL;
    double first = strtod(text, &end);
    *scale = (Scale){-first, first};
    if (end != text && *end == ':') {
        text = end + 1;
        *scale = (Scale){first, strtod(text, &end)};
    }
    return end != text && *end == '\0' && isfinite(scale->low) && isfinite(scale->high) &&
           scale->low < scale->high;
}

bool arguments_scale(const Arguments *arguments, const char *name, ScaleRule *rule, Error *error) {
    static const char *const words[] = {
        [SCALING_FRAME] = "frame", [SCALING_RANGE] = "range", [SCALING_SYMMETRIC] = "symmetric"};
    const char *text = arguments_text(arguments, name);
    if (!text) return true;
    for (rule->scaling = 0; rule->scaling < SCALING_GIVEN; rule->scaling++)
        if (strcasecmp(text, words[rule->scaling]) == 0) return true;
    return parse_limits(text, &rule->scale) ||
           error_set(error, ERROR_USAGE,
                     "--%s %s is not a scale; use frame, range, symmetric, a limit above 0 such as 0.2, or "
                     "LOW:HIGH such as 0:1",
                     name, text);
}

static bool parse_gamma(const char *text, double *gamma, Error *error) {
    char *end = NULL;
    *gamma = strtod(text, &end);
    return (*end == '\0' && *gamma >= 1 && *gamma <= 10) ||
           error_set(error, ERROR_USAGE, "--gamma %s: use a number from 1 to 10, such as 3", text);
}

bool arguments_image_style(const Arguments *arguments, Scaling usual, ImageStyle *style, Error *error) {
    const char *colormap = arguments_text(arguments, "colormap"), *gamma = arguments_text(arguments, "gamma");
    bool grey = arguments_has(arguments, "grey"), grey16 = arguments_has(arguments, "grey16");
    PixelFormat format = grey16 ? PIXELS_GREY16 : grey ? PIXELS_GREY : PIXELS_RGB;
    *style = (ImageStyle){{format, .gamma = 1}, {{usual}}, 1};
    if (grey && grey16)
        return error_set(error, ERROR_USAGE, "--grey has 8 bits and --grey16 has 16; leave out one");
    if ((grey || grey16) && colormap)
        return error_set(error, ERROR_USAGE, "--%s writes no colours; leave out either it or --colormap",
                         grey ? "grey" : "grey16");
    return colormap_load(colormap ? colormap : "viridis", &style->palette.colormap, error) &&
           arguments_scale(arguments, "scale", &style->rules[0], error) &&
           (!gamma || parse_gamma(gamma, &style->palette.gamma, error));
}

bool arguments_slice(const Arguments *arguments, int dims, const int *shape, Slice *slice, Error *error) {
    const char *text = arguments_text(arguments, "slice");
    *slice = dims == 3 ? (Slice){2, shape[2] / 2} : (Slice){0};
    if (!text) return true;
    if (dims == 2) return error_set(error, ERROR_USAGE, "the grid is 2D; leave out --slice");
    int axis = tolower((unsigned char)text[0]) - 'x';
    if (axis < 0 || axis >= dims || (text[1] != '\0' && text[1] != '='))
        return error_set(error, ERROR_USAGE, "--slice %s names no plane; use x, y or z, or for example y=12",
                         text);
    char *end = NULL;
    long index = text[1] ? strtol(text + 2, &end, 10) : shape[axis] / 2;
    if (index < 0 || index >= shape[axis] || (end && (end == text + 2 || *end)))
        return error_set(error, ERROR_USAGE, "--slice %s is not in the grid; use a cell's index from 0 to %d",
                         text, shape[axis] - 1);
    *slice = (Slice){axis, (int)index};
    return true;
}

bool arguments_split(const Arguments *arguments, Split *split, Error *error) {
    const char *text = arguments_text(arguments, "split");
    if (!text) return true;
    for (*split = 0; *split < SPLIT_COUNT; ++*split)
        if (strcasecmp(text, split_names[*split]) == 0) return true;
    return error_set(error, ERROR_USAGE, "--split %s is not a split; use train, valid or test", text);
}
