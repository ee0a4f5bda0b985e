// gen preview: a config's contact sheet, without making the dataset.
#include "generator/pictures/preview.h"
#include "generator/cli/command.h"
#include "generator/dataset/generation.h"

static bool run(const Arguments *arguments, Error *error) {
    const char *path = arguments_text(arguments, "png");
    SCOPED(text_free) Text png = {0};
    if (!owned_check(path, OWNED_PREVIEW, error) ||
        !require_inputs_elsewhere(arguments->ensemble, path, OWNED_PREVIEW, error) ||
        !planning_make(arguments->ensemble, &arguments->hardware, NULL, progress_stage(), error))
        return false;
    stage_begin(progress_stage(), "solving the preview's samples", 0);
    if (!preview_solve(arguments->ensemble, arguments->hardware, arguments_has(arguments, "verbose"), &png,
                       error) ||
        !owned_save(path, OWNED_PREVIEW, &png, error))
        return false;
    listener_tell(progress_listener(), NOTICE_INFO, "wrote %s", path);
    return true;
}

static const Option options[] = {{"png", "FILE", "The picture to write"}, {0}};

const Command preview_command = {.name = "preview",
                                 .usage = "--config FILE --png FILE",
                                 .summary = "Draw a contact sheet of a few samples of each family.",
                                 run,
                                 LOADS_CONFIG | TAKES_DEVICE,
                                 options};
