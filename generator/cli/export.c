// gen export: a dataset as images, or as arrays for other programs.
#include "generator/base/words.h"
#include "generator/cli/command.h"
#include "generator/export/arrays.h"
#include "generator/export/images.h"
#include "kernels/cpu/host.h"

// Those from FIRST_IMAGE_OPTION on are only for images.
enum { FIRST_IMAGE_OPTION = 7 };
static const Option options[] = {
    {"output", "DIR", "The folder to write, which gets one for each split"},
    {"format", "NAME", "png (default); npy, for NumPy; or hdf5, for Hugging Face's datasets library",
     .form = "png|npy|hdf5", "use png, npy or hdf5"},
    OPTION_SPLIT("Only this split"),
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
    {0},
};

static bool refuse_option(const Invocation *call, const char *name, const char *reason, Error *error) {
    return !option_text(call, name) || error_set(error, ERROR_USAGE, "%s; leave out --%s", reason, name);
}

// Chooses the input's channel. The target is the dataset's target output if it has one, and else the same
// channel's later frame.
static bool read_channel(const Invocation *call, const Dataset *dataset, ImageOptions *images, Error *error) {
    const char *name = option_text(call, "channel");
    Slice *input = &images->slices[0], *target = &images->slices[1];
    Path names = {0};
    for (const Channel *channel = dataset->channels; channel < dataset->channels + dataset->input_count;
         channel++) {
        names = path_printf("%s%s%s", names.text, names.text[0] ? ", " : "", channel->name);
        if (name && strcmp(name, channel->name) != 0) continue;
        images->channel = channel->name;
        *target = *input;
        target->output = dataset_target(dataset);
        input->output = &dataset->outputs[channel->field];
        input->at[AXIS_COMPONENT] = channel->component;
        if (!target->output && input->output->time_varying) *target = *input;
        return true;
    }
    return error_set(error, ERROR_USAGE, "the dataset has no channel \"%s\"; it has %s", name, names.text);
}

// Each of these options picks a place on one of the target's axes, and is refused unless the target has that
// axis and an image does not show it whole.
static bool read_places(const Invocation *call, Slice slices[2], Error *error) {
    static const struct {
        const char *option, *lack;
        OutputAxis axis;
        int side;
        double usual; // as a share of the axis
    } places[] = {{"input-frame", "the target has no frames", AXIS_TIME, 0, 0},
                  {"target-frame", "the target has no frames", AXIS_TIME, 1, 1},
                  {"shot", "the dataset has no shots", AXIS_SHOT, 1, 0.5},
                  {"frequency", "the dataset has no frequencies", AXIS_FREQUENCY, 1, 1}};
    const Slice *target = &slices[1];
    for (int p = 0; p < COUNT_OF(places); p++) {
        int size = slice_size(target, places[p].axis), lowest = places[p].axis == AXIS_TIME ? -size : 0;
        int64_t index = places[p].usual < 1 ? (int64_t)(places[p].usual * size) : size - 1;
        const char *lack = target->output ? places[p].lack : "a medium has no frames and no target";
        if (!(size ? option_within(call, places[p].option, lowest, size - 1, &index, error)
                   : refuse_option(call, places[p].option, lack, error)))
            return false;
        if (size) slices[places[p].side].at[places[p].axis] = (int)((index + size) % size);
    }
    if (!target->output)
        return refuse_option(call, "side-by-side", "a medium has no target", error) &&
               refuse_option(call, "target-scale", "a medium has no target", error);
    OutputAxis down = slice_plane(target, FLOAT32, NULL).down;
    return (down <= AXIS_Z || refuse_option(call, "side-by-side",
                                            "a medium and its receivers' values differ in size", error)) &&
           (down != AXIS_SHOT || refuse_option(call, "shot", "an image has all the shots", error));
}

static bool run_images(const Invocation *call, Export *export, Error *error) {
    const Dataset *dataset = &export->catalog.dataset;
    const char *colormap = option_text(call, "colormap");
    ImageOptions images = {.side_by_side = option_text(call, "side-by-side"),
                           .has_metadata = option_text(call, "metadata"),
                           .colormap = !colormap                                  ? "viridis"
                                       : text_is_utf8(colormap, strlen(colormap)) ? colormap
                                                                                  : "a file",
                           .threads = (int)option_integer(call, "threads", host_processors())};
    ImageStyle *style = &images.style;
    if (!refuse_option(call, "samples-per-file", "without --format this writes images", error) ||
        !option_slice(call, dataset->dims, dataset->shape, &images.slices[0], error) ||
        !read_channel(call, dataset, &images, error) || !read_places(call, images.slices, error) ||
        !option_style(call, SCALING_RANGE, style, error) ||
        !option_scale(call, "target-scale", style, 1, error))
        return false;
    // Traces cannot share the scale of a medium.
    if (dataset_target(dataset) || option_text(call, "target-scale")) style->scale_count = 2;
    if (style->scalings[0] != SCALING_FRAME && style->scalings[1] != SCALING_FRAME)
        return export_images(export, &images, error);
    return error_set(error, ERROR_USAGE,
                     "exported images share one scale; use --%s range, symmetric, LIMIT or LOW:HIGH",
                     style->scalings[0] == SCALING_FRAME ? "scale" : "target-scale");
}

static bool refuse_image_options(const Invocation *call, const Option *option, Error *error) {
    for (; option->name; option++)
        if (!refuse_option(call, option->name, "this format holds all the stored values, and no images",
                           error))
            return false;
    return true;
}

static bool run(Invocation *call, Error *error) {
    SCOPED(export_close)
    Export export = {option_text(call, "output"),
                     option_split(call, SPLIT_COUNT),
                     option_integer(call, "limit", INT64_MAX),
                     .overwrite = option_text(call, "overwrite"),
                     progress_listener(),
                     progress_stage()};
    if (!export_open(&export, call->operand, error)) return false;
    const char *name = option_text(call, "format");
    if (!name || keyword_equal(name, "png")) return run_images(call, &export, error);
    return refuse_image_options(call, options + FIRST_IMAGE_OPTION, error) &&
           refuse_image_options(call, style_options, error) &&
           export_arrays(&export, keyword_equal(name, npy_format.name) ? &npy_format : &hdf5_format,
                         option_integer(call, "samples-per-file", 0), error);
}

const Command export_command = {"export",
                                "DATASET --output DIR [--format NAME]",
                                "Write a dataset as PNG images, NumPy files, or HDF5 for Hugging Face.",
                                run,
                                .flags = TAKES_STYLE,
                                options};
