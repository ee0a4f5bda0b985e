// An export's data card, and its copies of the dataset's config and preview.
#include "generator/config/lookup.h"
#include "generator/dataset/card.h"
#include "generator/ensemble/wording.h"
#include "generator/export/export.h"

#include <stdlib.h>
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

// A name or a list of names, as a list that ends in NULL. The caller frees it.
static const char **list_authors(const cJSON *node) {
    const char **authors = (const char **)calloc((size_t)cJSON_GetArraySize(node) + 2, sizeof *authors);
    int count = 0;
    if (authors && cJSON_IsString(node)) authors[count++] = node->valuestring;
    for (const cJSON *item = authors && node ? node->child : NULL; item; item = item->next)
        if (cJSON_IsString(item)) authors[count++] = item->valuestring;
    return authors;
}

bool export_write_card(const Export *export, const Text *guide, Error *error) {
    for (int f = 0; f < COUNT_OF(copied_files); f++)
        if (!copy_file(export, copied_files[f], error)) return false;
    const Catalog *catalog = export->catalog;
    const cJSON *config = catalog->config;
    Text section = {0};
    add_share(export, &section);
    text_add(&section, text_get(guide));
    Ensemble *ensemble = catalog_ensemble(catalog, &(const char *){NULL}, &(Error){0});
    const char **authors = list_authors(lookup(config, "authors"));
    Card card = {.ensemble = ensemble,
                 .name = catalog->name,
                 .description = lookup_string(config, "description"),
                 .fingerprint = catalog->fingerprint,
                 .samples = catalog->layout.samples,
                 .credits = {lookup_string(config, "license"), lookup_string(config, "citation"), authors},
                 .label_error = &catalog->provenance.label_error,
                 .version = catalog->provenance.version,
                 .export_guide = text_get(&section)};
    Text content = {.failed = !authors || section.failed || guide->failed};
    card_render(&card, &content);
    Path path;
    bool written =
        owned_find_place(export->folder, CARD_FILE, export->kind, export->listener, &path, error) &&
        owned_save(export_path(export, path.text).text, export->kind, &content, error);
    free((void *)authors);
    ensemble_free(ensemble);
    text_free(&section);
    text_free(&content);
    return written;
}
