#include "generator/export/image_notes.h"

#include <string.h>

// The datasets library makes a column of images from each key that ends in file_name.
static void add_line(const Export *export, Split split, int64_t index, const FileKind *const *image_kinds,
                     const char *family, const Text *parameters, Text *line) {
    JsonWriter json = {line};
    json_begin_object(&json, NULL, JSON_INLINE);
    for (int k = 0; image_kinds[k]; k++) {
        Path path = destination_path(&export->destination, image_kinds[k], split, index);
        json_write_string(&json,
                          !image_kinds[1] ? "file_name"
                          : k             ? "target_file_name"
                                          : "input_file_name",
                          strrchr(path.text, '/') + 1);
    }
    json_write_integer(&json, "index", index);
    json_write_string(&json, "family", family);
    // As text, since families differ in their keys and a table's rows cannot.
    json_write_string(&json, "parameters", text_get(parameters));
    json_end(&json);
    text_add(line, "\n");
}

bool images_write_metadata(const Export *export, Split split, const FileKind *const *image_kinds,
                           const char *path, Error *error) {
    Draft draft;
    Text parameters = {0}, line = {0};
    const Names *families = &export->catalog->description.families;
    bool ok = old_draft_open(&draft, &export->destination, path, error);
    for (int64_t index = 0; ok && index < export->samples[split]; index++) {
        text_cut(&parameters, 0);
        text_cut(&line, 0);
        int32_t family = 0;
        ok = dataset_parameters(export->dataset, split, index, &parameters, error) &&
             dataset_family(export->dataset, split, index, families->count, &family, error);
        if (ok) add_line(export, split, index, image_kinds, families->of[family], &parameters, &line);
        ok = ok && old_draft_append_text(&draft, &line, error);
    }
    ok = ok && old_draft_publish(&draft, PUBLISH_NEW, error);
    old_draft_close(&draft);
    text_free(&parameters);
    text_free(&line);
    return ok;
}

static bool has_frames(const Export *export, const ImageOptions *options) {
    return export->catalog->layout.fields[options->channel.field].time_varying;
}

void images_add_record(const Export *export, const ImageOptions *options, Text *text) {
    const Layout *layout = &export->catalog->layout;
    const double *times = export->catalog->description.axes[AXIS_TIME].of;
    const ImageStyle *style = &options->style;
    JsonWriter json = {text};
    json_begin_object(&json, NULL, JSON_INDENTED);
    json_write_string(&json, "fingerprint", layout->fingerprint);
    json_write_string(&json, "channel", options->channel.name);
    json_write_number(&json, "low", style->rules[0].scale.low);
    json_write_number(&json, "high", style->rules[0].scale.high);
    if (images_have_targets(layout, options->channel)) {
        json_write_number(&json, "target_low", style->rules[style->rule_count - 1].scale.low);
        json_write_number(&json, "target_high", style->rules[style->rule_count - 1].scale.high);
    }
    json_write_number(&json, "gamma", style->palette.gamma);
    json_write_integer(&json, "levels", palette_levels(&style->palette));
    json_write_string(&json, "colormap", style->palette.format == PIXELS_RGB ? options->colormap : NULL);
    if (has_frames(export, options)) {
        json_write_ints(&json, "frames", options->frames, 2);
        json_write_numbers(&json, "times", (double[]){times[options->frames[0]], times[options->frames[1]]},
                           2);
    }
    if (layout->shots) json_write_integer(&json, "shot", options->shot);
    if (layout->dims == 3) {
        json_begin_object(&json, "slice", JSON_INLINE);
        json_write_string(&json, "axis", (char[]){"xyz"[options->slice.axis], 0});
        json_write_integer(&json, "index", options->slice.index);
        json_end(&json);
    }
    export_write_counts(export, &json);
    json_end(&json);
    text_add(text, "\n");
}

void images_add_guide(const Export *export, const ImageOptions *options, Text *text) {
    const Layout *layout = &export->catalog->layout;
    const double *times = export->catalog->description.axes[AXIS_TIME].of;
    bool has_two = images_have_targets(layout, options->channel) && !options->side_by_side;
    text_printf(text, "These are PNG images, not the stored values. The input is `%s`",
                options->channel.name);
    if (layout->dims == 3)
        text_printf(text, " in cell %d along %c", options->slice.index, "xyz"[options->slice.axis]);
    if (has_frames(export, options))
        text_printf(text, " at t = %g, and the target the same at t = %g", times[options->frames[0]],
                    times[options->frames[1]]);
    if (layout->shots)
        text_printf(text, ", and the target the traces of shot %d, with time running down", options->shot);
    text_printf(
        text,
        ".\n%s`scale.json` gives the scales: %d levels are evenly spaced in sign(v) |v|^(1 / `gamma`), from "
        "`low` to `high`\nfor inputs and from `target_low` to `target_high` for targets.\n\n"
        "```python\n"
        "import datasets\n\n"
        "sample = datasets.load_dataset(\"imagefolder\", data_dir=\"./\", split=\"%s\")[0]\n"
        "%s\n"
        "```\n",
        options->side_by_side ? "Each image has the input on its left and the target on its right.\n" : "",
        palette_levels(&options->style.palette), hub_split_name(export_first_split(export)),
        has_two ? "x, y = sample[\"input\"], sample[\"target\"]" : "image = sample[\"image\"]");
}
