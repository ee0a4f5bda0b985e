// gen preview: a config's contact sheet, without making the dataset.
#include "generator/pictures/preview.h"
#include "generator/cli/command.h"
#include "generator/dataset/contents.h"

static bool run(const Arguments *arguments, Ensemble *ensemble, HardwareOptions hardware, Error *error) {
    const char *path = NULL;
    if (!arguments_require(arguments, "png", &path, error) || !owned_check(path, OWNED_PREVIEW, error) ||
        !require_inputs_elsewhere(ensemble, path, OWNED_PREVIEW, error) ||
        !planning_make(ensemble, &hardware, NULL, progress_stage(), error))
        return false;
    stage_begin(progress_stage(), "solving the preview's samples", 0);
    Text png = {0};
    bool written =
        preview_solve(ensemble, &hardware, &png, error) && owned_save(path, OWNED_PREVIEW, &png, error);
    if (written) listener_tell(hardware.listener, NOTICE_INFO, "wrote %s", path);
    text_free(&png);
    return written;
}

const Command preview_command = {
    .name = "preview",
    .usage = "--config FILE --png FILE",
    .summary = "Draw a contact sheet of a few samples of each family.",
    .shared = TAKES_CONFIG | TAKES_DEVICE,
    .options = (const Option[]){{"png", "FILE", "The picture to write"}, {NULL}},
    .run_on_config = run,
};
