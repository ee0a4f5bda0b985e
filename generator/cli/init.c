// gen init: the presets.
#include "generator/base/words.h"
#include "generator/cli/command.h"
#include "generator/cli/presets.h"

#include <string.h>

// A line for each, with the first sentence of its description.
static bool list_presets(Error *error) {
    Text list = {0};
    for (const Preset *preset = presets; preset->name; preset++) {
        cJSON *root = source_parse(&(ConfigSource){preset->name, preset->text, strlen(preset->text)}, error);
        const char *description =
            lookup_string(root, "description") ? lookup_string(root, "description") : "";
        const char *end = strstr(description, ". ");
        text_printf(&list, "%-20s %.*s\n", preset->name,
                    (int)(end ? (size_t)(end + 1 - description) : strlen(description)), description);
        list.failed |= !root;
        cJSON_Delete(root);
    }
    if (!print_result(&list, error)) return false;
    listener_tell(progress_listener(), NOTICE_INFO, "`gen init NAME > config.json` saves one of these");
    return true;
}

static bool run(const Arguments *arguments, Error *error) {
    const char *name = arguments->operand;
    if (!name) return list_presets(error);
    const Preset *preset = presets;
    Path names = {0};
    for (; preset->name && !keyword_equal(preset->name, name); preset++)
        names = path_printf("%s%s%s", names.text, preset > presets ? ", " : "", preset->name);
    if (!preset->name)
        return error_set(error, ERROR_USAGE, "unknown preset \"%.80s\"; use one of %.1500s", name,
                         names.text);
    Text text = {0};
    text_add(&text, preset->text);
    return print_result(&text, error);
}

const Command init_command = {.name = "init",
                              .usage = "[NAME]",
                              .summary = "Print a preset config to start from, or list the presets.",
                              run};
