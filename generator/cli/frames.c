// gen frames: one sample as a numbered series of images.
#include "generator/cli/picture_options.h"
#include "generator/dataset/contents.h"
#include "generator/pictures/film.h"

enum { USUAL_INTERVALS = 100 };

typedef struct {
    const char *folder;
    Film *film;
} FrameSeries;

static bool next_frame(void *context, int64_t number, Plane *plane, Error *error) {
    return film_frame(((FrameSeries *)context)->film, number, plane, error);
}

static Path frame_path(const void *context, int64_t number) {
    return path_printf("%s/frame%04lld.png", ((const FrameSeries *)context)->folder, (long long)number);
}

static bool read_clip(const Arguments *arguments, const Ensemble *ensemble, Clip *clip, Error *error) {
    const Problem *problem = &ensemble->problem;
    *clip = (Clip){SPLIT_TRAIN, .every = (problem->steps + USUAL_INTERVALS - 1) / USUAL_INTERVALS};
    if (!arguments_split(arguments, &clip->split, error)) return false;
    int64_t samples = ensemble->samples[clip->split];
    if (samples == 0)
        return error_set(error, ERROR_USAGE,
                         "the config has no %s samples; choose another split with --split",
                         split_names[clip->split]);
    return arguments_integer(arguments, "sample", 0, samples - 1, &clip->index, error) &&
           arguments_integer(arguments, "every", 1, problem->steps, &clip->every, error) &&
           arguments_slice(arguments, problem->dims, problem->shape, &clip->slice, error);
}

static bool run(const Arguments *arguments, Ensemble *ensemble, HardwareOptions hardware, Error *error) {
    const char *folder = NULL;
    ImageStyle style;
    Clip clip;
    if (!arguments_require(arguments, "output", &folder, error) ||
        !arguments_image_style(arguments, SCALING_FRAME, &style, error) ||
        !read_clip(arguments, ensemble, &clip, error))
        return false;
    FrameSeries frames = {folder};
    Series series = {ensemble->problem.steps / clip.every + 1,
                     next_frame,
                     frame_path,
                     &frames,
                     OWNED_FRAME,
                     .stage = progress_stage(),
                     "solving the frames"};
    if (!series_check_paths(&series, error) ||
        !require_inputs_elsewhere(ensemble, folder, OWNED_FRAME, error))
        return false;
    if (!planning_make(ensemble, &hardware, NULL, progress_stage(), error)) return false;
    stage_begin(series.stage, series.task, 0);
    progress_count_images();
    frames.film = film_create(ensemble, &hardware, clip, error);
    if (!frames.film) return false;
    const Hardware *chosen = film_hardware(frames.film);
    listener_tell(hardware.listener, NOTICE_INFO, "%s", chosen->description);
    bool written = series_find_scales(&series, &style, error) && owned_clear(folder, OWNED_FRAME, error) &&
                   series_write(&series, &style, chosen->threads, error);
    if (written)
        listener_tell(hardware.listener, NOTICE_INFO,
                      "wrote %lld frames to %s: steps 0 to %lld of %s sample %lld", (long long)series.count,
                      folder, (long long)((series.count - 1) * clip.every), split_names[clip.split],
                      (long long)clip.index);
    film_destroy(frames.film);
    return written;
}

static const Option options[] = {
    {"output", "DIR", "The folder for frame0000.png, frame0001.png, ..."},
    {"sample", "I", "The sample's index in its split (default 0)"},
    {"split", "NAME", "The split: train (default), valid or test"},
    {"every", "S", "Steps between frames (default: a hundredth of the run)"},
    OPTION_COLORMAP,
    OPTION_GREY,
    OPTION_GREY16,
    OPTION_GAMMA,
    {"scale", "SCALE",
     "Each frame its own (frame, the default), or one for all: range, symmetric, LIMIT or LOW:HIGH"},
    OPTION_SLICE,
    {"overwrite", NULL, "Changes nothing: an earlier film is always replaced, and your own files never"},
    {NULL},
};

const Command frames_command = {
    .name = "frames",
    .usage = "--config FILE --output DIR [--sample I] [--every S]",
    .summary = "Write the animation of one sample as PNG images.",
    .shared = TAKES_CONFIG | TAKES_DEVICE,
    .options = options,
    .run_on_config = run,
};
