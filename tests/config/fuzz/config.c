// libFuzzer target: any bytes are refused with a message, or read as a config that draws and reads back.
#include "generator/ensemble/sample.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void insist(bool condition) {
    if (!condition) abort();
}

static Ensemble *load(const char *text, size_t length, const char *setting) {
    ConfigSource source = {.path = "fuzz",
                           .text = text,
                           .length = length,
                           .settings = &setting,
                           .setting_count = setting != NULL,
                           .skip_inputs = true};
    Error error = {0};
    Ensemble *ensemble = ensemble_load(&source, &error);
    insist(ensemble || (error.kind == ERROR_USAGE && error.message[0]));
    return ensemble;
}

static void draw(const Ensemble *ensemble) {
    if (ensemble->reads_files || strstr(ensemble->config_json, "000") || ensemble->problem.dims == 3)
        return; // slow
    RecipeBook book = {0};
    Text parameters = {0};
    Error error;
    insist(sample_draw(ensemble, first_split(ensemble->samples), 0, &book, &parameters, &error));
    recipe_book_free(&book);
    text_free(&parameters);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    // What follows a \1 is a --set.
    const char *text = size ? (const char *)data : "", *mark = memchr(text, 1, size);
    size_t length = mark ? (size_t)(mark - text) : size;
    char *setting = mark ? strndup(mark + 1, size - length - 1) : NULL;
    Ensemble *ensemble = load(text, length, setting);
    free(setting);
    if (!ensemble) return 0;
    draw(ensemble);
    Ensemble *again = load(ensemble->config_json, strlen(ensemble->config_json), NULL);
    insist(again && strcmp(again->fingerprint, ensemble->fingerprint) == 0 &&
           strcmp(again->config_json, ensemble->config_json) == 0);
    ensemble_free(again);
    ensemble_free(ensemble);
    return 0;
}
