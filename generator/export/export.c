#include "generator/export/export.h"

#include "generator/config/lookup.h"

#include <string.h>

bool export_open(Export *export, const char *directory, Error *error) {
    export->catalog = catalog_read(directory, error);
    if (!export->catalog || !catalog_describe(export->catalog, error)) return false;
    const Layout *layout = &export->catalog->layout;
    if (!layout->field_count)
        return dataset_check_shard(layout, layout_shard(layout, 0), true, error) &&
               error_set(error, ERROR_RUN, "%.1500s changed while it was being read; run again", directory);
    if (export->only != SPLIT_COUNT && layout->samples[export->only] == 0)
        return error_set(error, ERROR_USAGE, "the dataset has no %s samples; choose another --split",
                         split_names[export->only]);
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        if (export->only != SPLIT_COUNT && export->only != split) continue;
        export->samples[split] =
            layout->samples[split] < export->limit ? layout->samples[split] : export->limit;
        if (!dataset_require(layout, split, export->samples[split], error)) return false;
    }
    export->settings = (JsonWriter){&export->settings_text};
    json_begin_object(&export->settings, NULL, JSON_INDENTED);
    json_write_string(&export->settings, "fingerprint", layout->fingerprint);
    export->dataset = dataset_open(layout, error);
    return export->dataset != NULL;
}

void export_close(Export *export) {
    dataset_close(export->dataset);
    catalog_free(export->catalog);
    text_free(&export->settings_text);
    cJSON_Delete(export->earlier);
}

Path export_path(const Export *export, const char *name) {
    return path_printf("%s/%s", export->folder, name);
}

Path export_split_path(const Export *export, Split split, const char *name) {
    return path_printf("%s/%s/%s", export->folder, split_names[split], name);
}

Split first_split(const int64_t samples[SPLIT_COUNT]) {
    return samples[SPLIT_TRAIN] ? SPLIT_TRAIN : samples[SPLIT_VALID] ? SPLIT_VALID : SPLIT_TEST;
}

const char *hub_split_name(Split split) {
    return split == SPLIT_VALID ? "validation" : split_names[split];
}

static bool replaces_split(const Export *export, Split split) {
    return export->only == SPLIT_COUNT || export->only == split;
}

static bool split_holds_export(const Export *export, Split split) {
    return owned_any(export_path(export, split_names[split]).text, export->kind);
}

static bool keeps_a_split(const Export *export) {
    return export->kept[first_split(export->kept)] > 0;
}

static bool refuse_to_mix(const Export *export, Split split, Error *error) {
    return error_set(error, ERROR_USAGE,
                     "%.1500s holds an export that is unfinished, or has another dataset, scale or settings "
                     "than this one of --split %s; choose another --output, or replace all the splits by "
                     "leaving out --split and adding --overwrite",
                     export_path(export, split_names[split]).text, split_names[export->only]);
}

bool export_read_folder(Export *export, Error *error) {
    if (!owned_check(export_path(export, export->record_name).text, export->kind, error) ||
        (export->has_card && !export_check_card(export, error)))
        return false;
    export->earlier = layout_read_json(export->folder, export->record_name);
    for (Split split = 0; split < SPLIT_COUNT; split++)
        if (!replaces_split(export, split) && split_holds_export(export, split) &&
            !node_integer(lookup(lookup(export->earlier, "samples"), split_names[split]), 1, INT64_MAX,
                          &export->kept[split]))
            return refuse_to_mix(export, split, error);
    return true;
}

bool export_check_overwrite(const Export *export, Error *error) {
    for (Split split = 0; split < SPLIT_COUNT && !export->overwrite; split++)
        if (replaces_split(export, split) && split_holds_export(export, split))
            return error_set(
                error, ERROR_USAGE,
                "%.1500s holds an earlier export; choose another --output, or add --overwrite to "
                "replace it",
                export_path(export, split_names[split]).text);
    return true;
}

// The record counts only the splits that are whole.
static void add_record(const Export *export, bool is_finished, Text *text) {
    *text = (Text){.failed = export->settings_text.failed};
    text_add(text, text_get(&export->settings_text));
    JsonWriter json = export->settings;
    json.text = text;
    json_begin_object(&json, "samples", JSON_INLINE);
    for (Split split = 0; split < SPLIT_COUNT; split++)
        json_write_integer(&json, split_names[split],
                           export->kept[split] + (is_finished ? export->samples[split] : 0));
    json_end(&json);
    json_end(&json);
    text_add(text, "\n");
}

static bool save_record(const Export *export, bool is_finished, Error *error) {
    Text record;
    add_record(export, is_finished, &record);
    bool saved = owned_save(export_path(export, export->record_name).text, export->kind, &record, error);
    text_free(&record);
    return saved;
}

static bool has_earlier_settings(const Export *export) {
    Text text;
    add_record(export, false, &text);
    cJSON *record = cJSON_Parse(text_get(&text)), *earlier = cJSON_Duplicate(export->earlier, true);
    cJSON_DeleteItemFromObject(record, "samples");
    cJSON_DeleteItemFromObject(earlier, "samples");
    bool same = cJSON_Compare(record, earlier, true);
    cJSON_Delete(record);
    cJSON_Delete(earlier);
    text_free(&text);
    return same;
}

// Ends the listing at the first file.
static bool warn_of_other_file(void *context, const char *name, Error *error) {
    (void)error;
    if (name[0] == '.') return true;
    listener_tell(*(const Listener *)context, NOTICE_WARNING,
                  "%s is not part of this export, and stays in its split's folder; a loader may take such "
                  "files for data",
                  name);
    return false;
}

bool export_begin(const Export *export, Error *error) {
    if (keeps_a_split(export) && !has_earlier_settings(export))
        return refuse_to_mix(export, first_split(export->kept), error);
    // The record goes first, so that it never describes other files.
    if (keeps_a_split(export) ? !save_record(export, false, error)
                              : !disk_remove(export_path(export, export->record_name).text, error) ||
                                    !owned_clear(export->folder, export->kind, error))
        return false;
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        Path folder = export_path(export, split_names[split]);
        if (replaces_split(export, split) && !owned_clear(folder.text, export->kind, error)) return false;
        Listener listener = export->listener;
        if (export->has_card && export->samples[split])
            (void)disk_list(folder.text, warn_of_other_file, &listener, &(Error){0});
    }
    return true;
}

bool export_finish(const Export *export, const Text *guide, Error *error) {
    return (!export->has_card || export_write_card(export, guide, error)) && save_record(export, true, error);
}
