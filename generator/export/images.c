#include "generator/export/images.h"

#include "generator/config/lookup.h"

#include <inttypes.h>
#include <string.h>

#define METADATA_FILE "metadata.jsonl"

typedef struct {
    Export *export;
    ImageOptions *options;
    const Layout *layout;
    int planes, images;              // of each sample
    const int64_t *samples;          // of each split, that the series goes through
    const void *values[MAX_OUTPUTS]; // of the latest sample
    int64_t clipped;                 // planes with values beyond a scale that another split gave
    Split scale_split;
    bool scale_is_found[2]; // from the data, and not given by an option
} ImageExport;

bool images_have_targets(const Layout *layout, Channel channel) {
    return layout_target(layout) || layout->fields[channel.field].time_varying;
}

// ---- The images

static Plane plane_of(const ImageExport *images, bool is_target) {
    const Layout *layout = images->layout;
    const ImageOptions *options = images->options;
    const Output *target = is_target ? layout_target(layout) : NULL;
    int field = target ? (int)(target - layout->fields) : options->channel.field;
    int at[AXIS_COUNT] = {[AXIS_TIME] = options->frames[is_target],
                          [AXIS_COMPONENT] = target ? 0 : options->channel.component,
                          [AXIS_SHOT] = options->shot,
                          [AXIS_FREQUENCY] = options->frequency};
    return plane_of_output(&layout->fields[field], layout->dtype, images->values[field], at, options->slice);
}

static bool next_plane(void *context, int64_t number, Plane *plane, Error *error) {
    ImageExport *images = context;
    bool is_target = number % images->planes == 1;
    int64_t index = number / images->planes;
    Split split = samples_locate(images->samples, &index);
    if (!is_target && !dataset_sample(images->export->dataset, split, index, images->values, error))
        return false;
    *plane = plane_of(images, is_target);
    int rule = (int)(number % images->options->style.rule_count);
    if (split == images->scale_split || !images->scale_is_found[rule]) return true;
    Scale range = plane_range(plane), scale = images->options->style.rules[rule].scale;
    images->clipped += range.low < scale.low || range.high > scale.high;
    return true;
}

static Path image_name(const ImageExport *images, int64_t index, bool is_target) {
    return path_printf("%05" PRId64 "%s.png", index,
                       images->options->side_by_side ? ""
                       : is_target                   ? "_target"
                                                     : "_input");
}

static Path image_path(const void *context, int64_t image) {
    const ImageExport *images = context;
    int64_t index = image / images->images;
    Split split = samples_locate(images->samples, &index);
    return export_split_path(images->export, split, image_name(images, index, image % images->images).text);
}

static Series series_of(ImageExport *images, const int64_t samples[SPLIT_COUNT]) {
    images->samples = samples;
    return (Series){images->images * samples_total(samples),
                    next_plane,
                    image_path,
                    images,
                    OWNED_IMAGES,
                    images->options->side_by_side,
                    images->export->stage,
                    "writing the images"};
}

// Only the train split sets a scale, or else what a model learns from would depend on its test.
static bool find_scales(ImageExport *images, Error *error) {
    const Export *export = images->export;
    ImageStyle *style = &images->options->style;
    Split split = images->scale_split = first_split(images->layout->samples);
    for (int r = 0; r < style->rule_count; r++) {
        images->scale_is_found[r] = style->rules[r].scaling != SCALING_GIVEN;
        if (images->scale_is_found[r] && export->kept[split])
            style->rules[r] = (ScaleRule){SCALING_GIVEN,
                                          {lookup_number(export->earlier, r ? "target_low" : "low"),
                                           lookup_number(export->earlier, r ? "target_high" : "high")}};
    }
    int64_t samples[SPLIT_COUNT] = {0}, all = images->layout->samples[split];
    samples[split] = all < export->limit ? all : export->limit;
    Series series = series_of(images, samples);
    bool found = series_find_scales(&series, style, error);
    images->samples = export->samples;
    return found;
}

// ---- What the export says of them

// The datasets library makes a column of images from each key that ends in file_name.
static bool add_metadata(const ImageExport *images, Split split, int64_t index, Draft *draft, Error *error) {
    const Export *export = images->export;
    const Names *families = &export->catalog->description.families;
    Text parameters = {0}, line = {0};
    int32_t family = 0;
    bool ok = dataset_parameters(export->dataset, split, index, &parameters, error) &&
              dataset_family(export->dataset, split, index, families->count, &family, error);
    JsonWriter json = {&line};
    json_begin_object(&json, NULL, JSON_INLINE);
    json_write_string(&json, images->images == 1 ? "file_name" : "input_file_name",
                      image_name(images, index, false).text);
    if (images->images == 2)
        json_write_string(&json, "target_file_name", image_name(images, index, true).text);
    json_write_integer(&json, "index", index);
    json_write_string(&json, "family", ok ? families->of[family] : NULL);
    // As text, since families differ in their keys and a table's rows cannot.
    json_write_string(&json, "parameters", text_get(&parameters));
    json_end(&json);
    text_add(&line, "\n");
    ok = ok && draft_append_text(draft, &line, error);
    text_free(&parameters);
    text_free(&line);
    return ok;
}

static bool write_metadata(const ImageExport *images, Split split, Error *error) {
    Draft draft;
    bool ok =
        draft_open(&draft, export_split_path(images->export, split, METADATA_FILE).text, OWNED_IMAGES, error);
    for (int64_t index = 0; ok && index < images->export->samples[split]; index++)
        ok = add_metadata(images, split, index, &draft, error);
    ok = ok && draft_publish(&draft, error);
    draft_close(&draft);
    return ok;
}

// The frames' times are then shares of each sample's end.
static bool has_drawn_end(const Layout *layout) {
    bool has = false;
    for (int f = 0; f < layout->field_count; f++) has |= strcmp(layout->fields[f].name, "end_time") == 0;
    return has;
}

// False if the channel has no frames.
static bool find_times(const ImageExport *images, double times[2]) {
    if (!images->layout->fields[images->options->channel.field].time_varying) return false;
    for (int side = 0; side < 2; side++)
        times[side] = images->export->catalog->description.axes[AXIS_TIME].of[images->options->frames[side]];
    return true;
}

static Coordinates frequencies(const ImageExport *images) {
    return images->export->catalog->description.axes[AXIS_FREQUENCY];
}

static void add_settings(const ImageExport *images, JsonWriter *json) {
    const ImageOptions *options = images->options;
    const ImageStyle *style = &options->style;
    json_write_string(json, "channel", options->channel.name);
    json_write_number(json, "low", style->rules[0].scale.low);
    json_write_number(json, "high", style->rules[0].scale.high);
    if (images->planes == 2) {
        json_write_number(json, "target_low", style->rules[style->rule_count - 1].scale.low);
        json_write_number(json, "target_high", style->rules[style->rule_count - 1].scale.high);
    }
    json_write_number(json, "gamma", style->palette.gamma);
    json_write_integer(json, "levels", palette_levels(&style->palette));
    json_write_string(json, "colormap", style->palette.format == PIXELS_RGB ? options->colormap : NULL);
    json_write_bool(json, "side_by_side", options->side_by_side);
    json_write_bool(json, "metadata", options->has_metadata);
    double times[2];
    if (find_times(images, times)) {
        json_write_ints(json, "frames", options->frames, 2);
        json_write_numbers(json, has_drawn_end(images->layout) ? "shares_of_end_time" : "times", times, 2);
    }
    if (layout_target(images->layout)) json_write_integer(json, "shot", options->shot);
    if (frequencies(images).count)
        json_write_number(json, "frequency", frequencies(images).of[options->frequency]);
    if (images->layout->dims == 2) return;
    json_begin_object(json, "slice", JSON_INLINE);
    json_write_string(json, "axis", (char[]){"xyz"[options->slice.axis], 0});
    json_write_integer(json, "index", options->slice.index);
    json_end(json);
}

static void add_guide(const ImageExport *images, Text *text) {
    const ImageOptions *options = images->options;
    double times[2];
    text_printf(text, "These are PNG images, not the stored values. The input is `%s`",
                options->channel.name);
    if (images->layout->dims == 3)
        text_printf(text, " in cell %d along %c", options->slice.index, "xyz"[options->slice.axis]);
    if (find_times(images, times))
        text_printf(text, " at t = %g, and the target the same at t = %g%s", times[0], times[1],
                    has_drawn_end(images->layout) ? ", in units of each sample's `end_time`" : "");
    const Output *target = layout_target(images->layout);
    if (frequencies(images).count)
        text_printf(text, ", and the target the real part of `%s` at a frequency of %g", target->name,
                    frequencies(images).of[options->frequency]);
    if (frequencies(images).count && target->axes[2] == AXIS_RECEIVER)
        text_add(text, ", with the shots running down");
    else if (frequencies(images).count)
        text_printf(text, ", for shot %d", options->shot);
    else if (target)
        text_printf(text, ", and the target the traces of shot %d, with time running down", options->shot);
    text_printf(
        text,
        ".\n%s`scale.json` gives the scales: %d levels are evenly spaced in sign(v) |v|^(1 / `gamma`), from "
        "`low` to `high`\nfor inputs and from `target_low` to `target_high` for targets. Values beyond a "
        "scale "
        "take its ends.\n\n"
        "```python\n"
        "import datasets\n\n"
        "sample = datasets.load_dataset(\"imagefolder\", data_dir=\"./\", split=\"%s\")[0]\n"
        "%s\n"
        "```\n",
        options->side_by_side ? "Each image has the input on its left and the target on its right.\n" : "",
        palette_levels(&options->style.palette), hub_split_name(first_split(images->export->samples)),
        images->images == 2 ? "x, y = sample[\"input\"], sample[\"target\"]" : "image = sample[\"image\"]");
}

static void tell_result(const ImageExport *images, int64_t count) {
    const ImageStyle *style = &images->options->style;
    const ScaleRule *rules = style->rules;
    listener_tell(
        images->export->listener, NOTICE_INFO, "wrote %" PRId64 " images to %s, on a scale from %g to %g%s",
        count, images->export->folder, rules[0].scale.low, rules[0].scale.high,
        style->rule_count == 2
            ? path_printf(", and targets from %g to %g", rules[1].scale.low, rules[1].scale.high).text
            : "");
    if (images->clipped)
        listener_tell(images->export->listener, NOTICE_INFO,
                      "the scale is that of the %s split, and cuts off values in %" PRId64
                      " inputs or targets of the others; --scale LOW:HIGH sets a wider one",
                      split_names[images->scale_split], images->clipped);
}

// ---- The folder

static bool has_string(const cJSON *record, const char *key, const char *value) {
    return lookup_string(record, key) && strcmp(lookup_string(record, key), value) == 0;
}

// People try out scales and colours, so plain pairs need no --overwrite to draw the same samples again, or to
// replace an unfinished export.
static bool only_redraws(const ImageExport *images) {
    const Export *export = images->export;
    const cJSON *earlier = export->earlier;
    bool same = has_string(earlier, "fingerprint", images->layout->fingerprint) &&
                has_string(earlier, "channel", images->options->channel.name) &&
                !cJSON_IsTrue(lookup(earlier, "metadata")) && !cJSON_IsTrue(lookup(earlier, "side_by_side"));
    for (Split split = 0; split < SPLIT_COUNT; split++)
        same &= lookup_number(lookup(earlier, "samples"), split_names[split]) <=
                (double)(export->samples[split] + export->kept[split]);
    return !images->options->side_by_side && !images->options->has_metadata && (same || !earlier);
}

static bool check_folder(ImageExport *images, const Series *series, Error *error) {
    Export *export = images->export;
    const ImageOptions *options = images->options;
    if (!export_read_folder(export, error) || !series_check_paths(series, error)) return false;
    for (Split split = 0; options->has_metadata && split < SPLIT_COUNT; split++)
        if (export->samples[split] &&
            !owned_check(export_split_path(export, split, METADATA_FILE).text, OWNED_IMAGES, error))
            return false;
    return only_redraws(images) || export_check_overwrite(export, error);
}

bool export_images(Export *export, ImageOptions *options, Error *error) {
    ImageExport images = {export, options, &export->catalog->layout};
    images.planes = images_have_targets(images.layout, options->channel) ? 2 : 1;
    images.images = options->side_by_side ? 1 : images.planes;
    export->kind = OWNED_IMAGES;
    export->record_name = "scale.json";
    export->has_card = options->has_metadata;
    Series series = series_of(&images, export->samples);
    if (!check_folder(&images, &series, error) || !find_scales(&images, error)) return false;
    add_settings(&images, &export->settings);
    if (!export_begin(export, error) || !series_write(&series, &options->style, options->threads, error))
        return false;
    for (Split split = 0; options->has_metadata && split < SPLIT_COUNT; split++)
        if (export->samples[split] && !write_metadata(&images, split, error)) return false;
    Text guide = {0};
    add_guide(&images, &guide);
    bool written = export_finish(export, &guide, error);
    text_free(&guide);
    if (written) tell_result(&images, series.count);
    return written;
}
