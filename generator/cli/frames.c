// gen frames: one sample as a numbered series of images.
#include "generator/cli/picture_options.h"
#include "generator/dataset/generation.h"
#include "generator/pictures/film.h"

enum { USUAL_INTERVALS = 100 };

static bool read_film(const Arguments *arguments, Film *film, Error *error) {
    const Problem *problem = &film->ensemble->problem;
    film->every = (problem->steps + USUAL_INTERVALS - 1) / USUAL_INTERVALS;
    if (!arguments_image_style(arguments, SCALING_FRAME, &film->style, error) ||
        !arguments_split(arguments, &film->split, error))
        return false;
    int64_t samples = film->ensemble->samples[film->split];
    if (samples == 0)
        return error_set(error, ERROR_USAGE,
                         "the config has no %s samples; choose another split with --split",
                         split_names[film->split]);
    return arguments_integer(arguments, "sample", 0, samples - 1, &film->index, error) &&
           arguments_integer(arguments, "every", 1, problem->steps, &film->every, error) &&
           arguments_slice(arguments, problem->dims, problem->shape, &film->slice, error);
}

static bool run(const Arguments *arguments, Error *error) {
    Ensemble *ensemble = arguments->ensemble;
    Film film = {ensemble, arguments_text(arguments, "output"),
                 .is_verbose = arguments_has(arguments, "verbose")};
    if (!read_film(arguments, &film, error)) return false;
    film.frames = ensemble->problem.steps / film.every + 1;
    for (int64_t frame = 0; frame < film.frames; frame++)
        if (!owned_check(film_path(&film, frame).text, OWNED_FRAME, error)) return false;
    if (!require_inputs_elsewhere(ensemble, film.folder, OWNED_FRAME, error) ||
        !planning_make(ensemble, &arguments->hardware, NULL, progress_stage(), error) ||
        !film_write(&film, arguments->hardware, progress_stage(), error))
        return false;
    listener_tell(progress_listener(), NOTICE_INFO,
                  "wrote %lld frames to %s: steps 0 to %lld of %s sample %lld", (long long)film.frames,
                  film.folder, (long long)((film.frames - 1) * film.every), split_names[film.split],
                  (long long)film.index);
    return true;
}

static const Option options[] = {
    {"output", "DIR", "The folder for frame0000.png, frame0001.png, ..."},
    {"sample", "I", "The sample's index in its split (default 0)"},
    {"split", "NAME", "The split: train (default), valid or test"},
    {"every", "S", "Steps between frames (default: a hundredth of the run)"},
    {"scale", "SCALE",
     "Each frame its own (frame, the default), or one for all: range, symmetric, LIMIT or LOW:HIGH"},
    PICTURE_OPTIONS,
    {"overwrite", NULL, "Changes nothing: an earlier film is always replaced, and your own files never"},
    {0},
};

const Command frames_command = {.name = "frames",
                                .usage = "--config FILE --output DIR [--sample I] [--every S]",
                                .summary = "Write the animation of one sample as PNG images.",
                                run,
                                LOADS_CONFIG | TAKES_DEVICE,
                                options};
