#include "generator/export/images.h"

#include <inttypes.h>
#include <string.h>

#define METADATA_FILE "metadata.jsonl"

enum { MOST_READERS = 256 }; // each holds a shard open

typedef struct {
    Export *export;
    ImageOptions *options;
    int planes, images;     // of each sample
    const int64_t *samples; // of each split, that the series goes through
    DatasetReader *readers; // one for each thread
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

// `index` counts on through all the splits.
static bool give_sample(ImageSeries *series, int thread, int64_t index, Error *error) {
    const ImageExport *images = series->context;
    DatasetReader *reader = &images->readers[thread];
    const Dataset *dataset = reader->dataset = &images->export->catalog.dataset;
    Split split = 0;
    while (index >= images->samples[split]) index -= images->samples[split++];
    if (!dataset_read_sample(reader, split, index, error)) return false;
    Plane planes[2];
    for (int side = 0; side < images->planes; side++) {
        const Slice *slice = &images->options->slices[side];
        planes[side] = slice_plane(slice, dataset->dtype, reader->values[slice->output - dataset->outputs]);
    }
    for (int side = 0; side < images->images; side++)
        if (!series_add(series, image_path(images, split, index, side).text, &planes[side],
                        1 + images->options->side_by_side, side, error))
            return false;
    return true;
}

// Only the train split sets a scale, or the training images would depend on the test data. If that split has
// been exported already, its scales are kept.
static bool find_scales(ImageExport *images, ImageSeries *series, Error *error) {
    const Export *export = images->export;
    const int64_t *all = export->catalog.dataset.samples;
    Split split = first_split(all);
    ImageStyle *style = series->style;
    for (int s = 0; export->kept[split] && s < style->scale_count; s++)
        if (style->scalings[s] != SCALING_GIVEN)
            style->scales[s] = (Scale){lookup_number(export->earlier, s ? "target_low" : "low"),
                                       lookup_number(export->earlier, s ? "target_high" : "high")};
    int64_t samples[SPLIT_COUNT] = {0};
    samples[split] = all[split] < export->limit ? all[split] : export->limit;
    images->samples = samples;
    bool found = export->kept[split] || series_find_scales(series, samples[split], error);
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
    const Slice *input = &options->slices[0], *second = &options->slices[1];
    text_printf(guide, "These are PNG images, not the stored values. The input is `%s`", options->channel);
    if (catalog->dataset.dims == 3) {
        json_begin_object(json, "slice", JSON_INLINE);
        json_write_string(json, "axis", axis_names[input->cut]);
        json_write_integer(json, "index", input->at[input->cut]);
        json_end(json);
        text_printf(guide, " in cell %d along %s", input->at[input->cut], axis_names[input->cut]);
    }
    if (input->output->time_varying) {
        bool has_drawn_end = false; // the frames' times are then shares of each sample's end
        for (int f = 0; f < catalog->dataset.output_count; f++)
            has_drawn_end |= strcmp(catalog->dataset.outputs[f].name, "end_time") == 0;
        int frames[2] = {input->at[AXIS_TIME], second->at[AXIS_TIME]};
        double times[2] = {catalog->axes[AXIS_TIME].of[frames[0]], catalog->axes[AXIS_TIME].of[frames[1]]};
        json_write_ints(json, "frames", frames, 2);
        json_write_numbers(json, has_drawn_end ? "shares_of_end_time" : "times", times, 2);
        text_printf(guide, " at t = %g", times[0]);
        if (!target)
            text_printf(guide, ", and the target the same at t = %g%s", times[1],
                        has_drawn_end ? ", in units of each sample's `end_time`" : "");
    }
    if (!target) return;
    OutputAxis down = slice_plane(second, catalog->dataset.dtype, NULL).down;
    json_write_integer(json, "shot", second->at[AXIS_SHOT]);
    text_printf(guide, ", and the target `%s`", target->name);
    if (down != AXIS_SHOT) text_printf(guide, " of shot %d", second->at[AXIS_SHOT]);
    if (catalog->axes[AXIS_FREQUENCY].count) {
        double frequency = catalog->axes[AXIS_FREQUENCY].of[second->at[AXIS_FREQUENCY]];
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
        json_write_number(json, side ? "target_low" : "low", style->scales[side % style->scale_count].low);
        json_write_number(json, side ? "target_high" : "high", style->scales[side % style->scale_count].high);
    }
    json_write_number(json, "gamma", style->gamma);
    json_write_integer(json, "levels", style_levels(style));
    json_write_string(json, "colormap", style->format == PIXELS_RGB ? options->colormap : NULL);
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
        style_levels(style), export_hub_split(images->export),
        images->images == 2 ? "x, y = sample[\"input\"], sample[\"target\"]" : "image = sample[\"image\"]");
}

static void tell_result(const Export *export, const ImageSeries *series) {
    const Scale *scales = series->style->scales;
    Path targets = path_printf(", and targets from %g to %g", scales[1].low, scales[1].high);
    listener_tell(export->listener, NOTICE_INFO, "wrote %s to %s, on a scale from %g to %g%s",
                  label_count(series->item_images * samples_total(export->samples), "image").text,
                  export->folder, scales[0].low, scales[0].high,
                  series->style->scale_count == 2 ? targets.text : "");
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

static bool write_images(ImageExport *images, ImageSeries *series, Error *error) {
    Export *export = images->export;
    const ImageOptions *options = images->options;
    SCOPED(text_free) Text guide = {0};
    if (!export_read_folder(export, OWNED_IMAGES, options->has_metadata, error) ||
        !check_files(images, error))
        return false;
    export->overwrite |= only_redraws(export, options);
    if (!export_check_overwrite(export, error) || !find_scales(images, series, error)) return false;
    describe(images, &export->settings, &guide);
    if (!export_begin(export, error) ||
        !series_write(series, "writing the images", samples_total(export->samples), error))
        return false;
    for (Split split = 0; options->has_metadata && split < SPLIT_COUNT; split++)
        if (export->samples[split] && !write_metadata(images, split, error)) return false;
    if (!export_finish(export, &guide, error)) return false;
    tell_result(export, series);
    return true;
}

bool export_images(Export *export, ImageOptions *options, Error *error) {
    const Dataset *dataset = &export->catalog.dataset;
    int planes = options->slices[1].output ? 2 : 1;
    int threads = options->threads < MOST_READERS ? options->threads : MOST_READERS;
    SCOPED(memory_free) DatasetReader *readers = memory_allocate((size_t)threads, sizeof *readers, error);
    ImageExport images = {export, options, planes, options->side_by_side ? 1 : planes, .readers = readers};
    ImageSeries series = {give_sample,   &images, &options->style, OWNED_IMAGES,
                          export->stage, threads, images.images,   .monitor = MONITOR_START};
    for (int o = 0; o < dataset->output_count; o++) series.item_bytes += (double)dataset->outputs[o].bytes;
    bool written = readers && write_images(&images, &series, error);
    for (int t = 0; readers && t < threads; t++) dataset_reader_close(&readers[t]);
    return written;
}
