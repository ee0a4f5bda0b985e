// gen preview: a config's contact sheet, without making the dataset.
#include "generator/pictures/preview.h"
#include "generator/dataset/contents.h"

#include "generator/cli/picture_options.h"
#include "generator/cli/progress.h"

static bool run(const Arguments *arguments, Error *error) {
    const char *path = NULL;
    HardwareOptions options;
    if (!arguments_require(arguments, "png", &path, error) ||
        !arguments_hardware_options(arguments, &options, error))
        return false;
    if (!*path) return error_set(error, ERROR_USAGE, "--png is empty; name a file for the picture");
    if (!owned_check(path, OWNED_PREVIEW, error)) return false;
    Progress progress = progress_make(arguments);
    if (!progress_watch(&progress, error)) return false;
    Ensemble *ensemble = progress_load_ensemble(&progress, arguments, NULL, error);
    options.listener = progress_listener(&progress);
    bool planned = ensemble && require_inputs_elsewhere(ensemble, path, OWNED_PREVIEW, error) &&
                   planning_make(ensemble, &options, NULL, &progress.stage, error);
    stage_begin(&progress.stage, "solving the preview's samples", 0);
    Text png = {0};
    bool written = planned && preview_solve(ensemble, &options, &png, error) &&
                   owned_save(path, OWNED_PREVIEW, &png, error);
    progress_end(&progress);
    if (written) listener_tell(arguments_listener(arguments), NOTICE_INFO, "wrote %s", path);
    text_free(&png);
    ensemble_free(ensemble);
    return written;
}

const Command preview_command = {
    .name = "preview",
    .usage = "--config FILE --png FILE",
    .summary = "Draw a contact sheet of a few samples of each family.",
    .shared = TAKES_CONFIG | TAKES_DEVICE,
    .options = (const Option[]){{"png", "FILE", "The picture to write"}, {NULL}},
    .run = run,
};
