#include "generator/export/export.h"
#include "generator/config/lookup.h"
#include "generator/dataset/identity.h"
#include <stdlib.h>
#include <string.h>

#include "generator/dataset/readme.h"
#include "generator/ensemble/wording.h"

// What the card refers to.
static const char *const copied_files[] = {CONFIG_FILE, PREVIEW_FILE};

static FileKind copy_of(const char *name) {
    return (FileKind){ONE_FILE, COPY_PREFIX, "", name};
}

static bool holds_dataset(const char *folder) {
    return disk_exists(path_printf("%s/" CONFIG_FILE, folder).text) &&
           disk_exists(path_printf("%s/data", folder).text);
}

bool export_open(Export *export, const char *directory, Error *error) {
    export->catalog = catalog_read(directory, error);
    if (!export->catalog || !catalog_describe(export->catalog, error)) return false;
    const Layout *layout = &export->catalog->layout;
    if (!layout->field_count)
        return dataset_check_shard(layout, layout_shard(layout, 0), true, error) &&
               error_set(error, ERROR_RUN, "%.1500s changed while it was being read; run again", directory);
    export->dataset = dataset_open(layout, error);
    return export->dataset != NULL;
}

void export_close(Export *export) {
    dataset_close(export->dataset);
    catalog_free(export->catalog);
}

bool export_check(Export *export, Error *error) {
    Destination *destination = &export->destination;
    const Layout *layout = &export->catalog->layout;
    destination->is_read_whole = export->has_card;
    destination->owner = owner_of_this_run(layout->fingerprint, layout->samples);
    if (export->has_card && holds_dataset(destination->folder))
        return error_set(error, ERROR_USAGE,
                         "%.1500s holds a dataset, whose " CARD_FILE
                         " the export's would replace; give the export "
                         "a folder of its own",
                         destination->folder);
    for (int f = 0; export->has_card && f < COUNT_OF(copied_files); f++)
        destination_add(destination, copy_of(copied_files[f]));
    for (Split split = 0; split < SPLIT_COUNT; split++)
        if (!dataset_require(layout, split, export->samples[split], error)) return false;
    return destination_check(destination, error);
}

Split export_first_split(const Export *export) {
    return export->samples[SPLIT_TRAIN]   ? SPLIT_TRAIN
           : export->samples[SPLIT_VALID] ? SPLIT_VALID
                                          : SPLIT_TEST;
}

const char *hub_split_name(Split split) {
    return split == SPLIT_VALID ? "validation" : split_names[split];
}

void export_write_counts(const Export *export, JsonWriter *json) {
    json_begin_object(json, "samples", JSON_INLINE);
    for (Split split = 0; split < SPLIT_COUNT; split++)
        json_write_integer(json, split_names[split], export->samples[split]);
    json_end(json);
}

static bool copy_file(const Export *export, const char *name, Error *error) {
    Path source = layout_file(&export->catalog->layout, name);
    if (!disk_exists(source.text)) return true; // an unfinished dataset has no preview
    FileKind kind = copy_of(name);
    Text content = {0};
    bool copied = text_read_file(&content, source.text, INT_MAX, ERROR_RUN, error) &&
                  draft_save(&export->destination, destination_path(&export->destination, &kind, 0, 0).text,
                             &content, PUBLISH_NEW, error);
    text_free(&content);
    return copied;
}

static void add_share(const Export *export, Text *text) {
    const int64_t *all = export->catalog->layout.samples;
    int64_t total = export->samples[SPLIT_TRAIN] + export->samples[SPLIT_VALID] + export->samples[SPLIT_TEST];
    if (total == layout_total_samples(&export->catalog->layout)) return;
    text_add(text, "It holds only part of the samples above");
    for (Split split = 0, listed = 0; split < SPLIT_COUNT; split++) {
        if (export->samples[split] == 0) continue;
        text_printf(text, "%s %s ", listed++ ? "," : ":",
                    export->samples[split] == all[split] ? "all" : "the first");
        word_count(text, export->samples[split], NULL);
        text_printf(text, " of %s", split_names[split]);
    }
    text_add(text, ".\n\n");
}

// NULL unless config.json still describes these samples to this gen.
static Ensemble *load_own_config(const Catalog *catalog) {
    const Layout *layout = &catalog->layout;
    PlanFile plan;
    Error ignored;
    if (!plan_file_read(layout->directory, &plan, &ignored) || plan.state != PLAN_SOUND) return NULL;
    Ensemble *ensemble = identity_load_config(layout->directory, &ignored);
    if (ensemble && plan_file_adopt(&plan, ensemble, &ignored) && ensemble->has_plan &&
        strcmp(ensemble->fingerprint, layout->fingerprint) == 0 &&
        memcmp(ensemble->samples, layout->samples, sizeof layout->samples) == 0)
        return ensemble;
    ensemble_free(ensemble);
    return NULL;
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

static bool save_card(const Export *export, const Card *card, Error *error) {
    const Destination *destination = &export->destination;
    Text content = {0};
    OpenFolder folder;
    const char *name = NULL;
    bool written =
        (disk_open_folder(destination->folder, &folder) || disk_fail(error, "open", destination->folder)) &&
        readme_update(card, folder, destination->listener, &name, &content, error) &&
        draft_save(destination, path_printf("%s/%s", destination->folder, name).text, &content,
                   PUBLISH_REPLACING, error);
    disk_close(folder.descriptor);
    text_free(&content);
    return written;
}

static bool write_card(const Export *export, const Text *guide, Error *error) {
    const Catalog *catalog = export->catalog;
    const cJSON *config = catalog->config;
    Text section = {0};
    add_share(export, &section);
    text_add(&section, text_get(guide));
    Ensemble *ensemble = load_own_config(catalog);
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
    bool written = authors && !section.failed && !guide->failed ? save_card(export, &card, error)
                                                                : error_no_memory(error);
    free((void *)authors);
    ensemble_free(ensemble);
    text_free(&section);
    return written;
}

bool export_finish(const Export *export, const Text *guide, const Text *record, Error *error) {
    const Destination *destination = &export->destination;
    for (int f = 0; export->has_card && f < COUNT_OF(copied_files); f++)
        if (!copy_file(export, copied_files[f], error)) return false;
    return (!export->has_card || write_card(export, guide, error)) &&
           draft_save(destination, destination_path(destination, destination->kinds, 0, 0).text, record,
                      PUBLISH_NEW, error);
}
