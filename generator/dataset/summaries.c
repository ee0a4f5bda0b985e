#include "generator/dataset/summaries.h"

#include "generator/dataset/card.h"
#include "generator/dataset/reader.h"
#include "generator/pictures/preview.h"

#include <libdeflate.h>
#include <math.h>

enum { PREVIEW_THREADS = 4 };

// ---- stats.yaml

static Sums sums_add(Sums a, Sums b) {
    return (Sums){a.count + b.count, a.sum + b.sum, a.squares + b.squares};
}

void moments_add(const Dataset *dataset, Moments *total, const Moments *more) {
    for (int c = 0; c < dataset->channel_count; c++)
        total[c] =
            (Moments){sums_add(total[c].values, more[c].values), sums_add(total[c].deltas, more[c].deltas)};
}

static bool add_shard(const Dataset *dataset, Shard shard, const Seal *seal, Moments *total, Error *error) {
    Path path = shard_path(dataset, shard);
    Moments moments[MAX_CHANNELS] = {0};
    size_t bytes = (size_t)dataset->channel_count * sizeof *moments;
    int64_t got = disk_read_part(path.text, moments, bytes, seal->moments_at);
    if (got < 0) return disk_fail(error, "read", path.text);
    moments_add(dataset, total, moments);
    return (got == (int64_t)bytes && libdeflate_crc32(0, moments, bytes) == seal->moments_crc) ||
           error_set(error, ERROR_RUN,
                     "%.1500s is corrupt; take it away with `gen verify --repair`, and run again", path.text);
}

typedef enum { MEAN, STD, RMS } Statistic;

// Users divide by std and rms, so a zero is written as 1. A variance below the threshold is only rounding.
static double statistic_of(Statistic statistic, Sums sums) {
    double mean = sums.sum / sums.count, square = sums.squares / sums.count, variance = square - mean * mean;
    if (statistic == MEAN) return mean;
    if (statistic == RMS) return sums.squares > 0 ? sqrt(square) : 1;
    return isinf(square) ? square : variance > 1e-12 * square ? sqrt(variance) : 1;
}

// A number has a point and a signed exponent, since PyYAML would otherwise take it for a string.
static void add_channel(Text *text, const Output *output, int component, double number) {
    bool is_vector = output->components > 1;
    if (component == 0) text_printf(text, "  %s: %s", output->name, is_vector ? "[" : "");
    if (isfinite(number))
        text_printf(text, "%.9e", number);
    else
        text_add(text, isnan(number) ? ".nan" : number > 0 ? ".inf" : "-.inf");
    text_add(text, component + 1 < output->components ? ", " : is_vector ? "]\n" : "\n");
}

// Reads the train shards' sums from where their seals say that they are.
static bool stats_render(const Dataset *dataset, const Seal *seals, Text *text, Error *error) {
    static const char *const names[] = {[MEAN] = "mean", [STD] = "std", [RMS] = "rms"};
    Moments total[MAX_CHANNELS] = {0};
    FOR_SHARDS (shard, dataset)
        if (shard.split == SPLIT_TRAIN && !add_shard(dataset, shard, &seals[shard.position], total, error))
            return false;
    for (int of_deltas = 0; of_deltas < 2; of_deltas++)
        for (Statistic statistic = MEAN; statistic <= RMS; statistic++) {
            text_printf(text, "%s%s:\n", names[statistic], of_deltas ? "_delta" : "");
            for (int c = 0; c < dataset->channel_count; c++) {
                const Output *output = &dataset->outputs[dataset->channels[c].field];
                if (!of_deltas || output->time_varying)
                    add_channel(text, output, dataset->channels[c].component,
                                statistic_of(statistic, of_deltas ? total[c].deltas : total[c].values));
            }
        }
    return !text->failed || error_no_memory(error);
}

// ---- The files in the folder

// The file's length if it is `wanted` or a first part of that, and otherwise -1.
static int64_t matching_length(const Dataset *dataset, const char *name, const Text *wanted) {
    SCOPED(text_free) Text found = {0};
    bool matches =
        text_read_file(&found, dataset_file(dataset, name).text, wanted->length, ERROR_RUN, &(Error){0}) &&
        memcmp(text_get(wanted), text_get(&found), found.length) == 0;
    return matches ? (int64_t)found.length : -1;
}

// The file may lack the checksum that marks it as gen's (owned.h), since earlier releases wrote none.
bool stats_are_current(const Dataset *dataset, const Seal *seals) {
    SCOPED(text_free) Text wanted = {0};
    if (!dataset->samples[SPLIT_TRAIN]) return true;
    if (!stats_render(dataset, seals, &wanted, &(Error){0})) return false;
    int64_t unmarked = (int64_t)wanted.length;
    owned_mark(STATS_FILE, OWNED_STATS, &wanted);
    int64_t matching = matching_length(dataset, STATS_FILE, &wanted);
    return matching == unmarked || matching == (int64_t)wanted.length;
}

bool card_is_outdated(const Dataset *dataset) {
    SCOPED(text_free) Text wanted = {0};
    if (owned_is_unchanged(dataset_file(dataset, CONFIG_FILE).text, OWNED_RECORD) ||
        !owned_is_unchanged(dataset_file(dataset, CARD_FILE).text, OWNED_CARD))
        return false;
    card_render(dataset, NULL, NULL, &wanted);
    owned_mark(CARD_FILE, OWNED_CARD, &wanted);
    return matching_length(dataset, CARD_FILE, &wanted) < 0;
}

// If a user has changed the file, the new one goes beside it. One that was only cut short is replaced.
static bool save_summary(const Folder *folder, const char *name, OwnedKind kind, Text *text, Error *error) {
    Path place = path_printf("%s", name);
    owned_mark(name, kind, text);
    return folder_check(folder, SAME_COUNTS, error) &&
           (matching_length(folder->dataset, name, text) > 0 ||
            owned_find_place(folder->dataset->directory, name, kind, folder->listener, &place, error)) &&
           folder_save(folder, place.text, text, KEEP_LAST, error);
}

typedef struct {
    const int *stop;
    DatasetReader readers[PREVIEW_THREADS];
} PreviewReaders;

static bool read_sample(void *context, Worker *worker, Split split, int64_t index,
                        const void *fields[MAX_OUTPUTS], Error *error) {
    PreviewReaders *preview = context;
    DatasetReader *reader = &preview->readers[worker->number];
    if (stop_requested(preview->stop)) return error_stopped(error);
    if (!dataset_read_sample(reader, split, index, error)) return false;
    for (int o = 0; o < MAX_OUTPUTS; o++) fields[o] = reader->values[o];
    return true;
}

// The data are whole without a picture, so only a stop request or the folder's loss ends the run.
static bool write_preview(const Folder *folder, int workers, bool *is_drawn, Error *error) {
    SCOPED(text_free) Text png = {0};
    PreviewReaders preview = {folder->stop};
    Error cause;
    stage_begin(folder->stage, "drawing the preview", 0);
    for (int t = 0; t < PREVIEW_THREADS; t++) preview.readers[t].dataset = folder->dataset;
    SampleSource source = {read_sample, &preview, workers < PREVIEW_THREADS ? workers : PREVIEW_THREADS};
    *is_drawn = preview_render(folder->dataset->ensemble, source, &png, &cause);
    for (int t = 0; t < PREVIEW_THREADS; t++) dataset_reader_close(&preview.readers[t]);
    if (*is_drawn) return save_summary(folder, PREVIEW_FILE, OWNED_PREVIEW, &png, error);
    if (stop_requested(folder->stop)) return error_stopped(error);
    if (!folder_check(folder, SAME_COUNTS, error)) return false;
    listener_tell(folder->listener, NOTICE_WARNING, "the dataset will have no " PREVIEW_FILE ": %s",
                  cause.message);
    return true;
}

// A run may have died between giving a shard its name and syncing that.
static bool sync_shard_names(const Dataset *dataset, Error *error) {
    for (Split split = 0; split < SPLIT_COUNT; split++)
        if (dataset->samples[split] && !disk_sync_folder(dataset_split_folder(dataset, split).text, error))
            return false;
    return disk_sync_folder(dataset_file(dataset, "data").text, error);
}

bool summaries_write(const Folder *folder, const Seal *seals, int workers, Error *error) {
    const Dataset *dataset = folder->dataset;
    SCOPED(text_free) Text stats = {0}, card = {0}, manifest = {0};
    bool has_preview = false;
    stage_begin(folder->stage, "merging the statistics", 0);
    if (!folder_remove(folder, NULL, NULL, error) || !sync_shard_names(dataset, error)) return false;
    if (dataset->samples[SPLIT_TRAIN] && !(stats_render(dataset, seals, &stats, error) &&
                                           save_summary(folder, STATS_FILE, OWNED_STATS, &stats, error)))
        return false;
    if (!write_preview(folder, workers, &has_preview, error)) return false;
    stage_begin(folder->stage, "writing the data card and the manifest", 0);
    card_render(dataset, NULL, NULL, &card);
    manifest_render(dataset, seals, has_preview, &manifest);
    owned_mark(MANIFEST_FILE, OWNED_RECORD, &manifest);
    return save_summary(folder, CARD_FILE, OWNED_CARD, &card, error) &&
           folder_check(folder, SAME_COUNTS, error) &&
           folder_save(folder, MANIFEST_FILE, &manifest, KEEP_LAST, error);
}
