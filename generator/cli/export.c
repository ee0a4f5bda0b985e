// gen export: a dataset as images, or as arrays for other programs.
#include "generator/base/words.h"
#include "generator/cli/picture_options.h"
#include "generator/export/arrays.h"
#include "generator/export/images.h"
#include "kernels/cpu/host.h"

#include <string.h>

// Those from FIRST_IMAGE_OPTION on are only for images.
enum { FIRST_IMAGE_OPTION = 7 };
static const Option options[] = {
    {"output", "DIR", "The folder to write, which gets one for each split"},
    {"format", "NAME", "png (default); npy, for NumPy; or hdf5, for Hugging Face's datasets library"},
    {"split", "NAME", "Only this split"},
    {"limit", "N", "Only the first N samples of each split", 1, INT32_MAX},
    {"overwrite", NULL, "Replace an earlier export; with --split, only that split of it"},
    {"threads", "N", "Threads that encode (default: all)", 1, 4096},
    {"samples-per-file", "N",
     "For npy and hdf5 (default 500, or 256 MB of hdf5); the options below are for png", 1, 1000000000},
    {"side-by-side", NULL, "One image for each pair, with the input on the left"},
    {"metadata", NULL, "Add metadata.jsonl and a data card, for the datasets library"},
    {"channel", "NAME", "Such as velocity_x or speed_of_sound (default: the main field)"},
    {"input-frame", "K", "The input's stored frame (default 0)"},
    {"target-frame", "K", "The target's (default -1, the last)"},
    {"shot", "N", "With shots, whose traces or spectrum is the target (default: the middle one)"},
    {"frequency", "K", "Whose real part is the target, counting from 0 (default: the highest)"},
    {"scale", "SCALE", "One for all, from the train split: range (default), symmetric, LIMIT or LOW:HIGH"},
    {"target-scale", "SCALE", "Another for all targets, in the same forms"},
    PICTURE_OPTIONS,
    {0},
};

static bool refuse_option(const Arguments *arguments, const char *name, const char *reason, Error *error) {
    return !arguments_has(arguments, name) ||
           error_set(error, ERROR_USAGE, "%s; leave out --%s", reason, name);
}

// The target is the output that the dataset has for one, or else the same channel if that has frames.
static bool read_channel(const Arguments *arguments, const Dataset *dataset, ImageOptions *images,
                         Error *error) {
    const char *name = arguments_text(arguments, "channel");
    SCOPED(text_free) Text names = {0};
    for (const Channel *channel = dataset->channels; channel < dataset->channels + dataset->input_count;
         channel++) {
        text_printf(&names, "%s%s", names.length ? ", " : "", channel->name);
        if (name && strcmp(name, channel->name) != 0) continue;
        const Output *input = images->outputs[0] = &dataset->outputs[channel->field];
        images->outputs[1] = dataset_target(dataset) ? dataset_target(dataset)
                             : input->time_varying   ? input
                                                     : NULL;
        images->at[0][AXIS_COMPONENT] = channel->component;
        if (images->outputs[1] == input) images->at[1][AXIS_COMPONENT] = channel->component;
        images->channel = channel->name;
        return true;
    }
    return error_set(error, ERROR_USAGE, "the dataset has no channel \"%s\"; it has %s", name,
                     text_get(&names));
}

// Each of these options picks a place on one of the target's axes, and is refused unless the target has that
// axis and an image does not show it whole.
static bool read_places(const Arguments *arguments, ImageOptions *images, Error *error) {
    static const struct {
        const char *option, *lack;
        OutputAxis axis;
        int side;
        double usual; // as a share of the axis
    } places[] = {{"input-frame", "the target has no frames", AXIS_TIME, 0, 0},
                  {"target-frame", "the target has no frames", AXIS_TIME, 1, 1},
                  {"shot", "the dataset has no shots", AXIS_SHOT, 1, 0.5},
                  {"frequency", "the dataset has no frequencies", AXIS_FREQUENCY, 1, 1}};
    const Output *target = images->outputs[1];
    int sizes[AXIS_COUNT] = {0};
    for (int a = 0; target && a < target->rank; a++) sizes[target->axes[a]] = target->shape[a];
    for (int p = 0; p < COUNT_OF(places); p++) {
        int size = sizes[places[p].axis];
        int64_t index = places[p].usual < 1 ? (int64_t)(places[p].usual * size) : size - 1;
        if (!(size ? arguments_integer(arguments, places[p].option, places[p].axis == AXIS_TIME ? -size : 0,
                                       size - 1, &index, error)
                   : refuse_option(arguments, places[p].option,
                                   target ? places[p].lack : "a medium has no frames and no target", error)))
            return false;
        images->at[places[p].side][places[p].axis] = size ? (int)((index + size) % size) : 0;
    }
    if (!target)
        return refuse_option(arguments, "side-by-side", "a medium has no target", error) &&
               refuse_option(arguments, "target-scale", "a medium has no target", error);
    return !sizes[AXIS_RECEIVER] ||
           (refuse_option(arguments, "side-by-side", "a medium and its receivers' values differ in size",
                          error) &&
            (sizes[AXIS_TRACE_TIME] ||
             refuse_option(arguments, "shot", "an image has all the shots", error)));
}

static bool run_images(const Arguments *arguments, Export *export, Error *error) {
    const Dataset *dataset = &export->catalog.dataset;
    const char *colormap = arguments_text(arguments, "colormap");
    ImageOptions images = {.side_by_side = arguments_has(arguments, "side-by-side"),
                           .has_metadata = arguments_has(arguments, "metadata"),
                           .colormap = !colormap                                  ? "viridis"
                                       : text_is_utf8(colormap, strlen(colormap)) ? colormap
                                                                                  : "a file",
                           .threads = (int)arguments_number(arguments, "threads", host_processors())};
    ScaleRule *rules = images.style.rules;
    if (!refuse_option(arguments, "samples-per-file", "without --format this writes images", error) ||
        !read_channel(arguments, dataset, &images, error) || !read_places(arguments, &images, error) ||
        !arguments_slice(arguments, dataset->dims, dataset->shape, &images.slice, error) ||
        !arguments_image_style(arguments, SCALING_RANGE, &images.style, error))
        return false;
    // Traces cannot share the scale of a medium.
    if (dataset_target(dataset) || arguments_has(arguments, "target-scale")) images.style.rule_count = 2;
    rules[1].scaling = SCALING_SYMMETRIC;
    if (!arguments_scale(arguments, "target-scale", &rules[1], error)) return false;
    if (rules[0].scaling != SCALING_FRAME && rules[1].scaling != SCALING_FRAME)
        return export_images(export, &images, error);
    return error_set(error, ERROR_USAGE,
                     "exported images share one scale; use --%s range, symmetric, LIMIT or LOW:HIGH",
                     rules[0].scaling == SCALING_FRAME ? "scale" : "target-scale");
}

static bool run(const Arguments *arguments, Error *error) {
    SCOPED(export_close)
    Export export = {.folder = arguments_text(arguments, "output"),
                     .only = SPLIT_COUNT,
                     .limit = arguments_number(arguments, "limit", INT64_MAX),
                     .overwrite = arguments_has(arguments, "overwrite"),
                     .listener = progress_listener(),
                     .stage = progress_stage()};
    if (!arguments_split(arguments, &export.only, error) || !export_open(&export, arguments->operand, error))
        return false;
    const char *name = arguments_text(arguments, "format");
    if (!name || keyword_equal(name, "png")) return run_images(arguments, &export, error);
    const ArrayFormat *format = keyword_equal(name, npy_format.name) ? &npy_format : &hdf5_format;
    if (!keyword_equal(name, format->name))
        return error_set(error, ERROR_USAGE, "--format %s is not a format; use png, npy or hdf5", name);
    for (const Option *option = options + FIRST_IMAGE_OPTION; option->name; option++)
        if (!refuse_option(arguments, option->name, "this format holds all the stored values, and no images",
                           error))
            return false;
    return export_arrays(&export, format, arguments_number(arguments, "samples-per-file", 0), error);
}

const Command export_command = {.name = "export",
                                .usage = "DATASET --output DIR [--format NAME]",
                                .summary =
                                    "Write a dataset as PNG images, NumPy files, or HDF5 for Hugging Face.",
                                run,
                                0,
                                options};
