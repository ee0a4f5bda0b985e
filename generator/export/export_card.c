// An export's data card, and its copies of the dataset's config and preview.
#include "generator/dataset/card.h"
#include "generator/ensemble/wording.h"
#include "generator/export/export.h"

#include <string.h>

static const char *const copied_files[] = {CONFIG_FILE, PREVIEW_FILE};

static Path copy_path(const Export *export, const char *name) {
    return path_printf("%s/" COPY_PREFIX "%s", export->folder, name);
}

bool export_check_card(const Export *export, Error *error) {
    if (disk_exists(export_path(export, CONFIG_FILE).text) && disk_exists(export_path(export, "data").text))
        return error_set(
            error, ERROR_USAGE,
            "%.1500s holds a dataset, which has a data card already; give the export a folder of "
            "its own",
            export->folder);
    for (int f = 0; f < COUNT_OF(copied_files); f++)
        if (!owned_check(copy_path(export, copied_files[f]).text, export->kind, error)) return false;
    return true;
}

static bool copy_file(const Export *export, const char *name, Error *error) {
    Path source = layout_file(&export->catalog->layout, name);
    if (!disk_exists(source.text)) return true; // an unfinished dataset has no preview
    Text content = {0};
    bool copied = text_read_file(&content, source.text, INT_MAX, ERROR_RUN, error) &&
                  owned_save(copy_path(export, name).text, export->kind, &content, error);
    text_free(&content);
    return copied;
}

static void add_share(const Export *export, Text *text) {
    const int64_t *all = export->catalog->layout.samples;
    int64_t held[SPLIT_COUNT];
    for (Split split = 0; split < SPLIT_COUNT; split++)
        held[split] = export->samples[split] + export->kept[split];
    if (memcmp(held, all, sizeof held) == 0) return;
    text_add(text, "It holds only part of the samples above");
    for (Split split = 0, listed = 0; split < SPLIT_COUNT; split++) {
        if (held[split] == 0) continue;
        text_printf(text, "%s %s ", listed++ ? "," : ":", held[split] == all[split] ? "all" : "the first");
        word_count(text, held[split], NULL);
        text_printf(text, " of %s", split_names[split]);
    }
    text_add(text, ".\n\n");
}

bool export_write_card(const Export *export, const Text *guide, Error *error) {
    for (int f = 0; f < COUNT_OF(copied_files); f++)
        if (!copy_file(export, copied_files[f], error)) return false;
    const Catalog *catalog = export->catalog;
    Text section = {0};
    add_share(export, &section);
    text_add(&section, text_get(guide));
    Ensemble *ensemble = catalog_ensemble(catalog, &(const char *){NULL}, &(Error){0});
    Text content = {.failed = section.failed || guide->failed};
    card_render(ensemble, catalog, text_get(&section), &content);
    Path path;
    bool written =
        owned_find_place(export->folder, CARD_FILE, export->kind, export->listener, &path, error) &&
        owned_save(export_path(export, path.text).text, export->kind, &content, error);
    ensemble_free(ensemble);
    text_free(&section);
    text_free(&content);
    return written;
}
