// gen export: a dataset as images, or as arrays for other programs.
#include "generator/base/words.h"
#include "generator/cli/picture_options.h"
#include "generator/export/arrays.h"
#include "generator/export/images.h"
#include "kernels/cpu/host.h"

#include <string.h>

enum { MOST_SAMPLES_PER_FILE = 1000000000 };

static const char *const image_options[] = {
    "channel", "input-frame",  "target-frame", "shot",     "frequency",
    "slice",   "side-by-side", "metadata",     "colormap", "grey",
    "grey16",  "scale",        "target-scale", "gamma",    NULL};

// Refuses those of the options, which end in NULL, that would have no effect.
static bool refuse_options(const Arguments *arguments, const char *const *names, const char *reason,
                           Error *error) {
    for (; *names; names++)
        if (arguments_has(arguments, *names))
            return error_set(error, ERROR_USAGE, "%s; leave out --%s", reason, *names);
    return true;
}

static bool read_channel(const Arguments *arguments, const Layout *layout, Channel *channel, Error *error) {
    const char *name = arguments_text(arguments, "channel");
    for (int c = 0; c < layout->input_count; c++) {
        *channel = layout->channels[c];
        if (!name || strcmp(name, channel->name) == 0) return true;
    }
    Text names = {0};
    for (int c = 0; c < layout->input_count; c++)
        text_printf(&names, "%s%s", c ? ", " : "", layout->channels[c].name);
    error_write(error, ERROR_USAGE, "the dataset has no channel \"%s\"; it has %s", name, text_get(&names));
    text_free(&names);
    return false;
}

static bool read_frames(const Arguments *arguments, int count, int frames[2], Error *error) {
    for (int side = 0; side < 2; side++) {
        int64_t frame = -side;
        if (!arguments_integer(arguments, side ? "target-frame" : "input-frame", -count, count - 1, &frame,
                               error))
            return false;
        frames[side] = (int)(frame < 0 ? frame + count : frame);
    }
    return true;
}

// What the input and the target show.
static bool read_pair(const Arguments *arguments, const Layout *layout, ImageOptions *options, Error *error) {
    const Output *traces = layout_target(layout);
    if (!read_channel(arguments, layout, &options->channel, error) ||
        !arguments_slice(arguments, layout->dims, layout->shape, &options->slice, error))
        return false;
    if (!traces)
        return refuse_options(arguments, (const char *[]){"shot", "frequency", NULL},
                              "the dataset has no shots", error) &&
               (images_have_targets(layout, options->channel)
                    ? read_frames(arguments, layout->fields[options->channel.field].frames, options->frames,
                                  error)
                    : refuse_options(arguments,
                                     (const char *[]){"input-frame", "target-frame", "target-scale",
                                                      "side-by-side", NULL},
                                     "a medium has no frames and no target", error));
    bool is_spectrum = traces->axes[1] == AXIS_FREQUENCY;
    int64_t shot = traces->shape[0] / 2, frequency = is_spectrum ? traces->shape[1] - 1 : 0;
    if (!refuse_options(arguments, (const char *[]){"input-frame", "target-frame", NULL},
                        "the target has no frames", error) ||
        (traces->axes[2] == AXIS_RECEIVER &&
         !refuse_options(arguments, (const char *[]){"side-by-side", NULL},
                         "a medium and its receivers' values differ in size", error)) ||
        (is_spectrum && traces->axes[2] == AXIS_RECEIVER &&
         !refuse_options(arguments, (const char *[]){"shot", NULL}, "an image has all the shots", error)) ||
        !(is_spectrum ? arguments_integer(arguments, "frequency", 0, frequency, &frequency, error)
                      : refuse_options(arguments, (const char *[]){"frequency", NULL},
                                       "the dataset has no frequencies", error)) ||
        !arguments_integer(arguments, "shot", 0, traces->shape[0] - 1, &shot, error))
        return false;
    options->shot = (int)shot;
    options->frequency = (int)frequency;
    return true;
}

static bool read_style(const Arguments *arguments, const Layout *layout, ImageOptions *options,
                       Error *error) {
    ImageStyle *style = &options->style;
    const char *colormap = arguments_text(arguments, "colormap");
    options->colormap = !colormap                                  ? "viridis"
                        : text_is_utf8(colormap, strlen(colormap)) ? colormap
                                                                   : "a file";
    if (!arguments_image_style(arguments, SCALING_RANGE, style, error)) return false;
    // Traces cannot share the scale of a medium.
    if (layout_target(layout) || arguments_has(arguments, "target-scale")) style->rule_count = 2;
    style->rules[1].scaling = SCALING_SYMMETRIC;
    if (!arguments_scale(arguments, "target-scale", &style->rules[1], error)) return false;
    return (style->rules[0].scaling != SCALING_FRAME && style->rules[1].scaling != SCALING_FRAME) ||
           error_set(error, ERROR_USAGE,
                     "exported images share one scale; use --%s range, symmetric, LIMIT or LOW:HIGH",
                     style->rules[0].scaling == SCALING_FRAME ? "scale" : "target-scale");
}

static bool run_images(const Arguments *arguments, Export *export, Error *error) {
    const Layout *layout = &export->catalog->layout;
    ImageOptions options = {.side_by_side = arguments_has(arguments, "side-by-side"),
                            .has_metadata = arguments_has(arguments, "metadata")};
    int64_t threads = host_processors();
    if (!refuse_options(arguments, (const char *[]){"samples-per-file", NULL},
                        "without --format this writes images", error) ||
        !read_pair(arguments, layout, &options, error) || !read_style(arguments, layout, &options, error) ||
        !arguments_integer(arguments, "threads", 1, 4096, &threads, error))
        return false;
    options.threads = (int)threads;
    progress_count_images();
    return export_images(export, &options, error);
}

static bool run_format(const Arguments *arguments, Export *export, Error *error) {
    static const ArrayFormat *const formats[] = {&npy_format, &hdf5_format};
    const char *name = arguments_text(arguments, "format");
    if (!name || keyword_equal(name, "png")) return run_images(arguments, export, error);
    int64_t samples_per_file = 0;
    for (int f = 0; f < COUNT_OF(formats); f++)
        if (keyword_equal(name, formats[f]->name))
            return refuse_options(arguments, image_options,
                                  "this format holds all the stored values, and no images", error) &&
                   arguments_integer(arguments, "samples-per-file", 1, MOST_SAMPLES_PER_FILE,
                                     &samples_per_file, error) &&
                   export_arrays(export, formats[f], samples_per_file, error);
    return error_set(error, ERROR_USAGE, "--format %s is not a format; use png, npy or hdf5", name);
}

static bool run(const Arguments *arguments, Error *error) {
    Export export = {.only = SPLIT_COUNT,
                     .limit = INT64_MAX,
                     .overwrite = arguments_has(arguments, "overwrite"),
                     .listener = progress_listener(),
                     .stage = progress_stage()};
    bool written = arguments_require(arguments, "output", &export.folder, error) &&
                   arguments_split(arguments, &export.only, error) &&
                   arguments_integer(arguments, "limit", 1, INT32_MAX, &export.limit, error) &&
                   export_open(&export, arguments->operand, error) && run_format(arguments, &export, error);
    export_close(&export);
    return written;
}

static const Option options[] = {
    {"output", "DIR", "The folder to write, which gets one for each split"},
    {"format", "NAME", "png (default); npy, for NumPy; or hdf5, for Hugging Face's datasets library"},
    {"split", "NAME", "Only this split"},
    {"limit", "N", "Only the first N samples of each split"},
    {"overwrite", NULL, "Replace an earlier export; with --split, only that split of it"},
    {"samples-per-file", "N",
     "For npy and hdf5 (default 500, or 256 MB of hdf5); the options below are for png"},
    {"side-by-side", NULL, "One image for each pair, with the input on the left"},
    {"metadata", NULL, "Add metadata.jsonl and a data card, for the datasets library"},
    {"channel", "NAME", "Such as velocity_x or speed_of_sound (default: the main field)"},
    {"input-frame", "K", "The input's stored frame (default 0)"},
    {"target-frame", "K", "The target's (default -1, the last)"},
    {"shot", "N", "With shots, whose traces or spectrum is the target (default: the middle one)"},
    {"frequency", "K", "Whose real part is the target, counting from 0 (default: the highest)"},
    OPTION_SLICE,
    OPTION_COLORMAP,
    OPTION_GREY,
    OPTION_GREY16,
    {"scale", "SCALE", "One for all, from the train split: range (default), symmetric, LIMIT or LOW:HIGH"},
    {"target-scale", "SCALE", "Another for all targets, in the same forms"},
    OPTION_GAMMA,
    {"threads", "N", "Threads that encode (default: all)"},
    {NULL},
};

const Command export_command = {
    .name = "export",
    .usage = "DATASET --output DIR [--format NAME]",
    .summary = "Write a dataset as PNG images, NumPy files, or HDF5 for Hugging Face.",
    .operand = "DATASET",
    .options = options,
    .run = run,
};
