#include "generator/export/export.h"

#include "generator/dataset/card.h"
#include "generator/ensemble/wording.h"

// An export with a data card has copies of these, to which the card refers.
static const char *const copied_files[] = {CONFIG_FILE, PREVIEW_FILE};

static bool replaces_split(const Export *export, Split split) {
    return export->only == SPLIT_COUNT || export->only == split;
}

bool export_open(Export *export, const char *directory, Error *error) {
    const Dataset *dataset = export->reader.dataset = &export->catalog.dataset;
    if (!catalog_read(&export->catalog, directory, error)) return false;
    if (!dataset->output_count)
        return shard_require(dataset, dataset_shard(dataset, 0), READ_EVERY_BYTE, error) &&
               error_set(error, ERROR_RUN, "%.1500s changed while it was being read; run again", directory);
    if (export->only != SPLIT_COUNT && dataset->samples[export->only] == 0)
        return error_set(error, ERROR_USAGE, "the dataset has no %s samples; choose another --split",
                         split_names[export->only]);
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        if (!replaces_split(export, split)) continue;
        export->samples[split] =
            dataset->samples[split] < export->limit ? dataset->samples[split] : export->limit;
        for (int64_t number = 0; number * dataset->samples_per_shard < export->samples[split]; number++)
            if (!shard_require(dataset, dataset_shard_of(dataset, split, number), READ_SEAL, error))
                return false;
    }
    export->settings = (JsonWriter){&export->settings_text};
    json_begin_object(&export->settings, NULL, JSON_INDENTED);
    json_write_string(&export->settings, "fingerprint", dataset->fingerprint);
    return true;
}

void export_close(Export *export) {
    dataset_reader_close(&export->reader);
    catalog_free(&export->catalog);
    text_free(&export->settings_text);
    cJSON_Delete(export->earlier);
}

Path export_path(const Export *export, const char *name) {
    return path_printf("%s/%s", export->folder, name);
}

Path export_split_path(const Export *export, Split split, const char *name) {
    return path_printf("%s/%s/%s", export->folder, split_names[split], name);
}

const char *export_hub_split(const Export *export) {
    Split split = first_split(export->samples);
    return split == SPLIT_VALID ? "validation" : split_names[split];
}

static Path record_path(const Export *export) {
    return export_path(export, export->kind == OWNED_IMAGES ? "scale.json" : "export.json");
}

static Path copy_path(const Export *export, const char *name) {
    return path_printf("%s/" COPY_PREFIX "%s", export->folder, name);
}

static bool split_holds_export(const Export *export, Split split) {
    return owned_any(export_path(export, split_names[split]).text, export->kind);
}

static bool refuse_to_mix(const Export *export, Split split, Error *error) {
    return error_set(error, ERROR_USAGE,
                     "%.1500s holds an export that is unfinished, or has another dataset, scale or settings "
                     "than this one of --split %s; choose another --output, or replace all the splits by "
                     "leaving out --split and adding --overwrite",
                     export_path(export, split_names[split]).text, split_names[export->only]);
}

bool export_read_folder(Export *export, OwnedKind kind, bool has_card, Error *error) {
    export->kind = kind;
    export->has_card = has_card;
    if (!owned_check(record_path(export).text, kind, error)) return false;
    if (has_card && disk_exists(export_path(export, CONFIG_FILE).text) &&
        disk_exists(export_path(export, "data").text))
        return error_set(
            error, ERROR_USAGE,
            "%.1500s holds a dataset, which has a data card already; give the export a folder of its own",
            export->folder);
    for (int f = 0; has_card && f < COUNT_OF(copied_files); f++)
        if (!owned_check(copy_path(export, copied_files[f]).text, kind, error)) return false;
    export->earlier = json_read_file(record_path(export).text);
    for (Split split = 0; split < SPLIT_COUNT; split++)
        if (!replaces_split(export, split) && split_holds_export(export, split) &&
            !node_integer(lookup(lookup(export->earlier, "samples"), split_names[split]), 1, INT64_MAX,
                          &export->kept[split]))
            return refuse_to_mix(export, split, error);
    return true;
}

// Saves export.json or scale.json: the settings, and then the counts of samples in the finished splits.
static bool save_record(const Export *export, const int64_t samples[SPLIT_COUNT], Error *error) {
    SCOPED(text_free) Text record = {.failed = export->settings_text.failed};
    text_add(&record, text_get(&export->settings_text));
    JsonWriter json = export->settings;
    json.text = &record;
    samples_write(&json, samples);
    json_end(&json);
    text_add(&record, "\n");
    return owned_save(record_path(export).text, export->kind, &record, error);
}

static bool has_earlier_settings(const Export *export) {
    SCOPED(text_free) Text text = {0};
    text_printf(&text, "%s}", text_get(&export->settings_text));
    SCOPED(json_release)
    cJSON *settings = cJSON_Parse(text_get(&text)), *earlier = cJSON_Duplicate(export->earlier, true);
    cJSON_DeleteItemFromObject(earlier, "samples");
    return cJSON_Compare(settings, earlier, true);
}

static bool clear_split(const Export *export, Split split, Error *error) {
    SCOPED(text_free) Text names = {0};
    Path folder = export_path(export, split_names[split]);
    if (!owned_clear(folder.text, export->kind, error) || !disk_list(folder.text, "", &names, error))
        return false;
    FOR_NAMES (name, &names) {
        if (name[0] == '.' || !export->has_card || !export->samples[split]) continue;
        listener_tell(export->listener, NOTICE_WARNING,
                      "%s is not part of this export, and stays in its split's folder; a loader may take "
                      "such files for data",
                      name);
        break;
    }
    return true;
}

bool export_check_overwrite(const Export *export, Error *error) {
    for (Split split = 0; split < SPLIT_COUNT && !export->overwrite; split++)
        if (replaces_split(export, split) && split_holds_export(export, split))
            return error_set(
                error, ERROR_USAGE,
                "%.1500s holds an earlier export; choose another --output, or add --overwrite to replace it",
                export_path(export, split_names[split]).text);
    return true;
}

bool export_begin(const Export *export, Error *error) {
    bool keeps_a_split = samples_total(export->kept) > 0;
    if (keeps_a_split && !has_earlier_settings(export))
        return refuse_to_mix(export, first_split(export->kept), error);
    // The old record is removed or cut down first, so that it never describes other files.
    if (keeps_a_split ? !save_record(export, export->kept, error)
                      : !disk_remove(record_path(export).text, error) ||
                            !owned_clear(export->folder, export->kind, error))
        return false;
    for (Split split = 0; split < SPLIT_COUNT; split++)
        if (replaces_split(export, split) && !clear_split(export, split, error)) return false;
    return true;
}

// An unfinished dataset has no preview.
static bool copy_file(const Export *export, const char *name, Error *error) {
    SCOPED(text_free) Text content = {0};
    Path source = dataset_file(&export->catalog.dataset, name);
    return !disk_exists(source.text) ||
           (text_read_file(&content, source.text, INT_MAX, ERROR_RUN, error) &&
            owned_save(copy_path(export, name).text, export->kind, &content, error));
}

static bool write_card(Export *export, const int64_t held[SPLIT_COUNT], const Text *guide, Error *error) {
    for (int f = 0; f < COUNT_OF(copied_files); f++)
        if (!copy_file(export, copied_files[f], error)) return false;
    SCOPED(text_free) Text section = {0}, card = {0};
    const int64_t *all = export->catalog.dataset.samples;
    for (Split split = 0; samples_total(held) < samples_total(all) && split < SPLIT_COUNT; split++) {
        if (held[split] == 0) continue;
        text_printf(&section, "%s %s ", section.length ? "," : "It holds only part of the samples above:",
                    held[split] == all[split] ? "all" : "the first");
        word_count(&section, held[split], NULL);
        text_printf(&section, " of %s", split_names[split]);
    }
    text_printf(&section, "%s%s", section.length ? ".\n\n" : "", text_get(guide));
    (void)catalog_adopt_config(&export->catalog, &(Error){0}); // or the card leaves out the problem
    card.failed = section.failed || guide->failed;
    card_render(&export->catalog.dataset, &export->catalog, text_get(&section), &card);
    Path name;
    return owned_find_place(export->folder, CARD_FILE, export->kind, export->listener, &name, error) &&
           owned_save(export_path(export, name.text).text, export->kind, &card, error);
}

bool export_finish(Export *export, const Text *guide, Error *error) {
    int64_t held[SPLIT_COUNT];
    for (Split split = 0; split < SPLIT_COUNT; split++)
        held[split] = export->samples[split] + export->kept[split];
    return (!export->has_card || write_card(export, held, guide, error)) && save_record(export, held, error);
}
