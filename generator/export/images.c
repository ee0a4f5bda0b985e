#include "generator/export/images.h"

#include "generator/export/image_notes.h"

#define IMAGE_MARK "{\"low\": " // how planes_encode starts its comment

typedef struct {
    Export *export;
    ImageOptions *options;
    const Layout *layout;
    int planes, images;             // of each sample
    const FileKind *image_kinds[3]; // ends in NULL
    const FileKind *metadata_kind;
    const void *values[MAX_OUTPUTS]; // of the latest sample
} ImageExport;

bool images_have_targets(const Layout *layout, Channel channel) {
    return layout->shots || layout->fields[channel.field].time_varying;
}

// Samples run through the splits in order. This turns a number among all into an index within the split.
static Split locate(const Export *export, int64_t *index) {
    Split split = SPLIT_TRAIN;
    while (split + 1 < SPLIT_COUNT && *index >= export->samples[split]) *index -= export->samples[split++];
    return split;
}

static Plane gather_of(const ImageExport *images) {
    const Layout *layout = images->layout;
    int last = layout->field_count - 1,
        rows = images->export->catalog->description.axes[AXIS_TRACE_TIME].count;
    size_t offset = layout->fields[last].bytes / (size_t)layout->shots * (size_t)images->options->shot;
    return (Plane){layout->dtype,
                   (const char *)images->values[last] + offset,
                   rows,
                   layout->receivers,
                   layout->receivers,
                   1};
}

static Plane frame_of(const ImageExport *images, int frame) {
    const int *shape = images->layout->shape;
    Problem stored = {.dims = images->layout->dims,
                      .stored_shape = {shape[0], shape[1], shape[2]},
                      .dtype = images->layout->dtype};
    Channel channel = images->options->channel;
    const Output *field = &images->layout->fields[channel.field];
    size_t offset = (size_t)channel.component * number_type_size(stored.dtype);
    if (field->time_varying) offset += field->bytes / (size_t)field->frames * (size_t)frame;
    return plane_of_frame(&stored, (const char *)images->values[channel.field] + offset, field->components,
                          images->options->slice);
}

static bool next_plane(void *context, int64_t number, Plane *plane, Error *error) {
    ImageExport *images = context;
    bool is_target = number % images->planes == 1;
    int64_t index = number / images->planes;
    Split split = locate(images->export, &index);
    if (!is_target && !dataset_sample(images->export->dataset, split, index, images->values, error))
        return false;
    *plane = is_target && images->layout->shots ? gather_of(images)
                                                : frame_of(images, images->options->frames[is_target]);
    return true;
}

static void add_path(const void *context, int64_t image, Text *path) {
    const ImageExport *images = context;
    int64_t index = image / images->images;
    Split split = locate(images->export, &index);
    text_add(path, destination_path(&images->export->destination, images->image_kinds[image % images->images],
                                    split, index)
                       .text);
}

static bool save_image(const void *context, const char *path, const Text *png, Error *error) {
    return draft_save(&((const ImageExport *)context)->export->destination, path, png, PUBLISH_UNSYNCED,
                      error);
}

static const FileKind *add_images(Destination *destination, const char *ending, bool is_used) {
    const FileKind *kind =
        destination_add(destination, (FileKind){NUMBERED_FILES, "", "", ending, IMAGE_MARK, !is_used});
    return is_used ? kind : NULL;
}

static void list_files(ImageExport *images) {
    const ImageOptions *options = images->options;
    Destination *destination = &images->export->destination;
    destination_add(destination, (FileKind){ONE_FILE, "scale", "", ".json", RECORD_MARK});
    const FileKind *pairs = add_images(destination, ".png", options->side_by_side),
                   *inputs = add_images(destination, "_input.png", !options->side_by_side);
    images->image_kinds[0] = pairs ? pairs : inputs;
    images->image_kinds[1] = add_images(destination, "_target.png", images->images == 2);
    images->metadata_kind = destination_add(destination, (FileKind){ONE_A_SPLIT, "metadata", "", ".jsonl",
                                                                    METADATA_MARK, !options->has_metadata});
    for (Split split = 0; split < SPLIT_COUNT; split++)
        destination->numbers[split] = images->export->samples[split];
    // Scripts rely on this: plain pairs have always replaced those of an earlier export.
    destination->replaces_own = !options->side_by_side && !options->has_metadata;
}

static bool write_notes(const ImageExport *images, Error *error) {
    const Export *export = images->export;
    for (Split split = 0; images->options->has_metadata && split < SPLIT_COUNT; split++)
        if (export->samples[split] &&
            !images_write_metadata(
                export, split, images->image_kinds,
                destination_path(&export->destination, images->metadata_kind, split, 0).text, error))
            return false;
    Text guide = {0}, record = {0};
    images_add_guide(export, images->options, &guide);
    images_add_record(export, images->options, &record);
    bool written = export_finish(export, &guide, &record, error);
    text_free(&guide);
    text_free(&record);
    return written;
}

bool export_images(Export *export, ImageOptions *options, Error *error) {
    ImageExport images = {export, options, &export->catalog->layout};
    images.planes = images_have_targets(images.layout, options->channel) ? 2 : 1;
    images.images = options->side_by_side ? 1 : images.planes;
    export->has_card = options->has_metadata;
    list_files(&images);
    Series series = {0, next_plane, add_path, &images, options->side_by_side, save_image};
    for (Split split = 0; split < SPLIT_COUNT; split++)
        series.count += images.images * export->samples[split];
    Listener listener = export->destination.listener;
    const ScaleRule *rules = options->style.rules;
    if (!export_check(export, error) || !series_find_scales(&series, &options->style, listener, error) ||
        !destination_prepare(&export->destination, error) ||
        !series_write(&series, &options->style, options->threads, listener, error) ||
        !write_notes(&images, error))
        return false;
    listener_tell(
        listener, NOTICE_INFO, "wrote %lld images to %s, on a scale from %g to %g%s", (long long)series.count,
        export->destination.folder, rules[0].scale.low, rules[0].scale.high,
        options->style.rule_count == 2
            ? path_printf(", and targets from %g to %g", rules[1].scale.low, rules[1].scale.high).text
            : "");
    return true;
}
