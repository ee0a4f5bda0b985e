#include "generator/export/images.h"

#include <inttypes.h>
#include <string.h>

#define METADATA_FILE "metadata.jsonl"

typedef struct {
    Export *export;
    ImageOptions *options;
    int planes, images;     // of each sample
    const int64_t *samples; // of each split, that the series goes through
} ImageExport;

static Label image_name(const ImageExport *images, int64_t index, int side) {
    return label_printf("%05" PRId64 "%s.png", index,
                        images->options->side_by_side ? ""
                        : side                        ? "_target"
                                                      : "_input");
}

static Path image_path(const ImageExport *images, Split split, int64_t index, int side) {
    return export_split_path(images->export, split, image_name(images, index, side).text);
}

static bool give_sample(const ImageExport *images, Split split, int64_t index, ImageSeries *series,
                        Error *error) {
    const Dataset *dataset = &images->export->catalog.dataset;
    const ImageOptions *options = images->options;
    DatasetReader *reader = &images->export->reader;
    Plane planes[2];
    if (!dataset_read_sample(reader, split, index, error)) return false;
    for (int side = 0; side < images->planes; side++) {
        const Output *output = options->outputs[side];
        planes[side] = plane_of_output(output, dataset->dtype, reader->values[output - dataset->outputs],
                                       options->at[side], options->slice);
    }
    for (int side = 0; side < images->images; side++)
        if (!series_add(series, image_path(images, split, index, side).text, &planes[side],
                        1 + options->side_by_side, side, error))
            return false;
    return true;
}

static bool give_images(void *context, ImageSeries *series, Error *error) {
    const ImageExport *images = context;
    for (Split split = 0; split < SPLIT_COUNT; split++)
        for (int64_t index = 0; index < images->samples[split]; index++)
            if (!give_sample(images, split, index, series, error)) return false;
    return true;
}

// Only the train split sets a scale, or else what a model learns from would depend on its test. If that split
// has been exported already, its scales stay.
static bool find_scales(ImageExport *images, ImageSeries *series, Error *error) {
    const Export *export = images->export;
    const int64_t *all = export->catalog.dataset.samples;
    Split split = first_split(all);
    ImageStyle *style = series->style;
    for (int r = 0; export->kept[split] && r < style->rule_count; r++)
        if (style->rules[r].scaling != SCALING_GIVEN)
            style->rules[r].scale = (Scale){lookup_number(export->earlier, r ? "target_low" : "low"),
                                            lookup_number(export->earlier, r ? "target_high" : "high")};
    int64_t samples[SPLIT_COUNT] = {0};
    samples[split] = all[split] < export->limit ? all[split] : export->limit;
    images->samples = samples;
    bool found = export->kept[split] || series_find_scales(series, images->images * samples[split], error);
    images->samples = export->samples;
    return found;
}

// The datasets library makes a column of images from each key that ends in file_name. The parameters are a
// string, since families differ in their keys and a table's rows cannot.
static bool write_metadata(const ImageExport *images, Split split, Error *error) {
    Export *export = images->export;
    const Names *families = &export->catalog.names[NAMES_FAMILIES];
    SCOPED(text_free) Text line = {0};
    SCOPED(draft_close) Draft draft;
    if (!draft_open(&draft, export_split_path(export, split, METADATA_FILE).text, OWNED_IMAGES, error))
        return false;
    for (int64_t index = 0; index < export->samples[split]; index++, text_cut(&line, 0)) {
        if (!dataset_read_draws(&export->reader, split, index, error)) return false;
        JsonWriter json = {&line};
        json_begin_object(&json, NULL, JSON_INLINE);
        json_write_string(&json, images->images == 1 ? "file_name" : "input_file_name",
                          image_name(images, index, 0).text);
        if (images->images == 2)
            json_write_string(&json, "target_file_name", image_name(images, index, 1).text);
        json_write_integer(&json, "index", index);
        json_write_string(&json, "family", families->of[export->reader.family]);
        json_write_string(&json, "parameters", text_get(&export->reader.parameters));
        json_end(&json);
        text_add(&line, "\n");
        if (!draft_append_text(&draft, &line, error)) return false;
    }
    return draft_publish(&draft, error);
}

// Says where on their axes the images lie, both in the record and in the data card's guide.
static void describe_places(const ImageExport *images, JsonWriter *json, Text *guide) {
    const Catalog *catalog = &images->export->catalog;
    const ImageOptions *options = images->options;
    const Output *target = dataset_target(&catalog->dataset);
    text_printf(guide, "These are PNG images, not the stored values. The input is `%s`", options->channel);
    if (catalog->dataset.dims == 3) {
        json_begin_object(json, "slice", JSON_INLINE);
        json_write_string(json, "axis", axis_names[AXIS_X + options->slice.axis]);
        json_write_integer(json, "index", options->slice.index);
        json_end(json);
        text_printf(guide, " in cell %d along %s", options->slice.index,
                    axis_names[AXIS_X + options->slice.axis]);
    }
    if (options->outputs[0]->time_varying) {
        bool has_drawn_end = false; // the frames' times are then shares of each sample's end
        for (int f = 0; f < catalog->dataset.output_count; f++)
            has_drawn_end |= strcmp(catalog->dataset.outputs[f].name, "end_time") == 0;
        int frames[2] = {options->at[0][AXIS_TIME], options->at[1][AXIS_TIME]};
        double times[2] = {catalog->axes[AXIS_TIME].of[frames[0]], catalog->axes[AXIS_TIME].of[frames[1]]};
        json_write_ints(json, "frames", frames, 2);
        json_write_numbers(json, has_drawn_end ? "shares_of_end_time" : "times", times, 2);
        text_printf(guide, " at t = %g", times[0]);
        if (!target)
            text_printf(guide, ", and the target the same at t = %g%s", times[1],
                        has_drawn_end ? ", in units of each sample's `end_time`" : "");
    }
    if (!target) return;
    OutputAxis down =
        plane_of_output(target, catalog->dataset.dtype, "", (int[AXIS_COUNT]){0}, (Slice){0}).down;
    json_write_integer(json, "shot", options->at[1][AXIS_SHOT]);
    text_printf(guide, ", and the target `%s`", target->name);
    if (down != AXIS_SHOT) text_printf(guide, " of shot %d", options->at[1][AXIS_SHOT]);
    if (catalog->axes[AXIS_FREQUENCY].count) {
        double frequency = catalog->axes[AXIS_FREQUENCY].of[options->at[1][AXIS_FREQUENCY]];
        json_write_number(json, "frequency", frequency);
        text_printf(guide, ", as its real part at a frequency of %g", frequency);
    }
    if (down >= AXIS_COMPONENT) text_printf(guide, ", with the axis `%s` running down", axis_names[down]);
}

static void describe(const ImageExport *images, JsonWriter *json, Text *guide) {
    const ImageOptions *options = images->options;
    const ImageStyle *style = &options->style;
    json_write_string(json, "channel", options->channel);
    for (int side = 0; side < images->planes; side++) {
        json_write_number(json, side ? "target_low" : "low",
                          style->rules[side % style->rule_count].scale.low);
        json_write_number(json, side ? "target_high" : "high",
                          style->rules[side % style->rule_count].scale.high);
    }
    json_write_number(json, "gamma", style->palette.gamma);
    json_write_integer(json, "levels", palette_levels(&style->palette));
    json_write_string(json, "colormap", style->palette.format == PIXELS_RGB ? options->colormap : NULL);
    json_write_bool(json, "side_by_side", options->side_by_side);
    json_write_bool(json, "metadata", options->has_metadata);
    describe_places(images, json, guide);
    text_printf(
        guide,
        ".\n%s`scale.json` gives the scales: %d levels are evenly spaced in sign(v) |v|^(1 / `gamma`), from "
        "`low` to `high`\nfor inputs and from `target_low` to `target_high` for targets. Values beyond a "
        "scale take its ends.\n\n"
        "```python\n"
        "import datasets\n\n"
        "sample = datasets.load_dataset(\"imagefolder\", data_dir=\"./\", split=\"%s\")[0]\n"
        "%s\n"
        "```\n",
        options->side_by_side ? "Each image has the input on its left and the target on its right.\n" : "",
        palette_levels(&style->palette), export_hub_split(images->export),
        images->images == 2 ? "x, y = sample[\"input\"], sample[\"target\"]" : "image = sample[\"image\"]");
}

static void tell_result(const Export *export, const ImageSeries *series) {
    const ScaleRule *rules = series->style->rules;
    Path targets = path_printf(", and targets from %g to %g", rules[1].scale.low, rules[1].scale.high);
    listener_tell(export->listener, NOTICE_INFO, "wrote %s to %s, on a scale from %g to %g%s",
                  label_count(series->added, "image").text, export->folder, rules[0].scale.low,
                  rules[0].scale.high, series->style->rule_count == 2 ? targets.text : "");
    if (series->clipped)
        listener_tell(export->listener, NOTICE_INFO,
                      "the scale is that of the %s split, and cuts off values in %" PRId64
                      " inputs or targets of the others; --scale LOW:HIGH sets a wider one",
                      split_names[first_split(export->catalog.dataset.samples)], (int64_t)series->clipped);
}

// People try out scales and colours, so plain pairs need no --overwrite to draw the same samples again, or to
// replace an unfinished export.
static bool only_redraws(const Export *export, const ImageOptions *options) {
    const cJSON *earlier = export->earlier;
    bool same = has_string(earlier, "fingerprint", export->catalog.made.fingerprint) &&
                has_string(earlier, "channel", options->channel) &&
                !cJSON_IsTrue(lookup(earlier, "metadata")) && !cJSON_IsTrue(lookup(earlier, "side_by_side"));
    for (Split split = 0; split < SPLIT_COUNT; split++)
        same &= lookup_number(lookup(earlier, "samples"), split_names[split]) <=
                (double)(export->samples[split] + export->kept[split]);
    return !options->side_by_side && !options->has_metadata && (same || !earlier);
}

static bool check_files(const ImageExport *images, Error *error) {
    const Export *export = images->export;
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        for (int64_t n = 0; n < export->samples[split] * images->images; n++)
            if (!owned_check(image_path(images, split, n / images->images, (int)(n % images->images)).text,
                             OWNED_IMAGES, error))
                return false;
        if (export->has_card && export->samples[split] &&
            !owned_check(export_split_path(export, split, METADATA_FILE).text, OWNED_IMAGES, error))
            return false;
    }
    return true;
}

bool export_images(Export *export, ImageOptions *options, Error *error) {
    int planes = options->outputs[1] ? 2 : 1;
    ImageExport images = {export, options, planes, options->side_by_side ? 1 : planes};
    ImageSeries series = {give_images, &images, &options->style, OWNED_IMAGES, export->stage};
    SCOPED(text_free) Text guide = {0};
    if (!export_read_folder(export, OWNED_IMAGES, options->has_metadata, error) ||
        !check_files(&images, error))
        return false;
    export->overwrite |= only_redraws(export, options);
    if (!export_check_overwrite(export, error) || !find_scales(&images, &series, error)) return false;
    describe(&images, &export->settings, &guide);
    if (!export_begin(export, error) ||
        !series_write(&series, "writing the images", images.images * samples_total(export->samples),
                      options->threads, error))
        return false;
    for (Split split = 0; options->has_metadata && split < SPLIT_COUNT; split++)
        if (export->samples[split] && !write_metadata(&images, split, error)) return false;
    if (!export_finish(export, &guide, error)) return false;
    tell_result(export, &series);
    return true;
}
