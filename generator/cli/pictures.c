// gen preview and gen frames, and the options of images, which gen export has too.
#include "generator/base/words.h"
#include "generator/cli/command.h"
#include "generator/pictures/film.h"
#include "generator/pictures/preview.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

// ---- Options

Split option_split(const Invocation *call, Split otherwise) {
    const char *text = option_text(call, "split");
    for (Split split = 0; text && split < SPLIT_COUNT; split++)
        if (keyword_equal(text, split_names[split])) return split;
    return otherwise;
}

bool option_scale(const Invocation *call, const char *name, ImageStyle *style, int number, Error *error) {
    static const char *const words[] = {
        [SCALING_FRAME] = "frame", [SCALING_RANGE] = "range", [SCALING_SYMMETRIC] = "symmetric"};
    const char *text = option_text(call, name), *last = text;
    if (!text) return true;
    for (style->scalings[number] = 0; style->scalings[number] < SCALING_GIVEN; style->scalings[number]++)
        if (keyword_equal(text, words[style->scalings[number]])) return true;
    char *end = NULL;
    double high = strtod(text, &end), low = -high;
    if (end != text && *end == ':') low = high, high = strtod(last = end + 1, &end);
    style->scales[number] = (Scale){low, high};
    return (end != last && !*end && isfinite(low) && isfinite(high) && low < high) ||
           error_set(error, ERROR_USAGE,
                     "--%s %s is not a scale; use frame, range, symmetric, a limit above 0 such as 0.2, or "
                     "LOW:HIGH such as 0:1",
                     name, text);
}

bool option_style(const Invocation *call, Scaling usual, ImageStyle *style, Error *error) {
    const char *colormap = option_text(call, "colormap");
    bool grey = option_text(call, "grey"), grey16 = option_text(call, "grey16");
    PixelFormat format = grey16 ? PIXELS_GREY16 : grey ? PIXELS_GREY : PIXELS_RGB;
    *style = (ImageStyle){format, .gamma = option_real(call, "gamma", 1), 1, {usual, SCALING_SYMMETRIC}};
    if (grey && grey16)
        return error_set(error, ERROR_USAGE, "--grey has 8 bits and --grey16 has 16; leave out one");
    if ((grey || grey16) && colormap)
        return error_set(error, ERROR_USAGE, "--%s writes no colours; leave out either it or --colormap",
                         grey ? "grey" : "grey16");
    return colormap_load(colormap ? colormap : "viridis", &style->colormap, error) &&
           option_scale(call, "scale", style, 0, error);
}

bool option_slice(const Invocation *call, int dims, const int *shape, Slice *slice, Error *error) {
    const char *text = option_text(call, "slice");
    int axis = text ? tolower(text[0]) - 'x' : 2;
    slice->cut = AXIS_X + axis;
    if (dims == 2) return !text || error_set(error, ERROR_USAGE, "the grid is 2D; leave out --slice");
    long index = text && text[1] ? strtol(text + 2, NULL, 10) : shape[axis] / 2;
    slice->at[slice->cut] = (int)index;
    return (index >= 0 && index < shape[axis]) ||
           error_set(error, ERROR_USAGE, "--slice %s is not in the grid; use a cell's index from 0 to %d",
                     text, shape[axis] - 1);
}

// ---- A config's contact sheet, without making the dataset

static bool preview(Invocation *call, Error *error) {
    const char *path = option_text(call, "png");
    SCOPED(text_free) Text png = {0};
    if (!owned_check(path, OWNED_PREVIEW, error) ||
        !require_inputs_elsewhere(call->ensemble, path, OWNED_PREVIEW, error) ||
        !planning_make(call->ensemble, &call->hardware, NULL, progress_stage(), error))
        return false;
    stage_begin(progress_stage(), "solving the preview's samples", 0);
    if (!preview_solve(call->ensemble, call->hardware, option_text(call, "verbose"), &png, error) ||
        !owned_save(path, OWNED_PREVIEW, &png, error))
        return false;
    listener_tell(progress_listener(), NOTICE_INFO, "wrote %s", path);
    return true;
}

static const Option preview_options[] = {{"png", "FILE", "The picture to write"}, {0}};

const Command preview_command = {
    "preview", "--config FILE --png FILE",           "Draw a contact sheet of a few samples of each family.",
    preview,   .flags = LOADS_CONFIG | TAKES_DEVICE, preview_options};

// ---- One sample as a numbered series of images

static bool frames(Invocation *call, Error *error) {
    enum { USUAL_INTERVALS = 100 };
    Ensemble *ensemble = call->ensemble;
    const Problem *problem = &ensemble->problem;
    Film film = {ensemble, option_text(call, "output"), option_text(call, "verbose"),
                 option_split(call, SPLIT_TRAIN),
                 .every = (problem->steps + USUAL_INTERVALS - 1) / USUAL_INTERVALS};
    if (ensemble->samples[film.split] == 0)
        return error_set(error, ERROR_USAGE,
                         "the config has no %s samples; choose another split with --split",
                         split_names[film.split]);
    if (!option_style(call, SCALING_FRAME, &film.style, error) ||
        !option_within(call, "sample", 0, ensemble->samples[film.split] - 1, &film.index, error) ||
        !option_within(call, "every", 1, problem->steps, &film.every, error) ||
        !option_slice(call, problem->dims, problem->shape, &film.slice, error))
        return false;
    film.frames = problem->steps / film.every + 1;
    for (int64_t frame = 0; frame < film.frames; frame++)
        if (!owned_check(film_path(&film, frame).text, OWNED_FRAME, error)) return false;
    if (!require_inputs_elsewhere(ensemble, film.folder, OWNED_FRAME, error) ||
        !planning_make(ensemble, &call->hardware, NULL, progress_stage(), error) ||
        !film_write(&film, call->hardware, progress_stage(), error))
        return false;
    listener_tell(progress_listener(), NOTICE_INFO,
                  "wrote %lld frames to %s: steps 0 to %lld of %s sample %lld", (long long)film.frames,
                  film.folder, (long long)((film.frames - 1) * film.every), split_names[film.split],
                  (long long)film.index);
    return true;
}

static const Option frames_options[] = {
    {"output", "DIR", "The folder for frame0000.png, frame0001.png, ..."},
    {"sample", "I", "The sample's index in its split (default 0)"},
    OPTION_SPLIT("The split: train (default), valid or test"),
    {"every", "S", "Steps between frames (default: a hundredth of the run)"},
    {"overwrite", NULL, "Changes nothing: an earlier film is always replaced, and your own files never"},
    {"scale", "SCALE",
     "Each frame its own (frame, the default), or one for all: range, symmetric, LIMIT or LOW:HIGH"},
    {0},
};

const Command frames_command = {"frames",
                                "--config FILE --output DIR [--sample I] [--every S]",
                                "Write the animation of one sample as PNG images.",
                                frames,
                                .flags = LOADS_CONFIG | TAKES_DEVICE | TAKES_STYLE,
                                frames_options};
