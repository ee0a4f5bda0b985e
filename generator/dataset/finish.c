#include "generator/dataset/finish.h"

#include "generator/dataset/card.h"
#include "generator/dataset/dataset.h"
#include "generator/dataset/stats.h"
#include "generator/pictures/preview.h"

#include <string.h>

enum { PREVIEW_THREADS = 4 };

// The file's length if it is `wanted` or a first part of that, and otherwise -1.
static int64_t matching_length(const Layout *layout, const char *name, const Text *wanted) {
    SCOPED(text_free) Text found = {0};
    bool is_read =
        text_read_file(&found, layout_file(layout, name).text, wanted->length, ERROR_RUN, &(Error){0});
    return is_read && memcmp(text_get(wanted), text_get(&found), found.length) == 0 ? (int64_t)found.length
                                                                                    : -1;
}

// The mark does not count, since the files of earlier releases have none.
bool finish_stats_are_current(const Layout *layout, const Seal *seals) {
    SCOPED(text_free) Text wanted = {0};
    if (!layout->samples[SPLIT_TRAIN]) return true;
    if (!stats_render(layout, seals, &wanted, &(Error){0})) return false;
    int64_t unmarked = (int64_t)wanted.length;
    owned_mark(STATS_FILE, OWNED_STATS, &wanted);
    int64_t matching = matching_length(layout, STATS_FILE, &wanted);
    return matching == unmarked || matching == (int64_t)wanted.length;
}

bool finish_card_is_outdated(const Layout *layout) {
    SCOPED(text_free) Text wanted = {0};
    if (owned_is_unchanged(layout_file(layout, CONFIG_FILE).text, OWNED_RECORD) ||
        !owned_is_unchanged(layout_file(layout, CARD_FILE).text, OWNED_CARD))
        return false;
    card_render(layout->ensemble, NULL, NULL, &wanted);
    owned_mark(CARD_FILE, OWNED_CARD, &wanted);
    return matching_length(layout, CARD_FILE, &wanted) < 0;
}

// Users may have changed the file, and then the new one goes beside it. But a copy that was only cut short
// holds nothing of theirs.
static bool save_summary(const Folder *folder, const char *name, OwnedKind kind, Text *text, Error *error) {
    Path place = path_printf("%s", name);
    owned_mark(name, kind, text);
    return folder_check(folder, SAME_COUNTS, error) &&
           (matching_length(&folder->layout, name, text) > 0 ||
            owned_find_place(folder->layout.directory, name, kind, folder->listener, &place, error)) &&
           folder_save(folder, place.text, text, KEEP_LAST, error);
}

typedef struct {
    const int *stop;
    Dataset datasets[PREVIEW_THREADS];
} Readers;

static bool read_sample(void *context, Worker *worker, Split split, int64_t index,
                        const void *fields[MAX_OUTPUTS], Error *error) {
    Readers *readers = context;
    if (stop_requested(readers->stop)) return error_stopped(error);
    return dataset_sample(&readers->datasets[worker->number], split, index, fields, error);
}

// The data are whole without a picture, so only a stop request or the folder's loss ends the run.
static bool write_preview(const Folder *folder, int workers, bool *is_drawn, Error *error) {
    SCOPED(text_free) Text png = {0};
    Readers readers = {folder->stop};
    Error cause;
    stage_begin(folder->stage, "drawing the preview", 0);
    for (int t = 0; t < PREVIEW_THREADS; t++) readers.datasets[t].layout = &folder->layout;
    SampleSource source = {read_sample, &readers, workers < PREVIEW_THREADS ? workers : PREVIEW_THREADS};
    *is_drawn = preview_render(folder->layout.ensemble, source, &png, &cause);
    for (int t = 0; t < PREVIEW_THREADS; t++) dataset_close(&readers.datasets[t]);
    if (*is_drawn) return save_summary(folder, PREVIEW_FILE, OWNED_PREVIEW, &png, error);
    if (stop_requested(folder->stop)) return error_stopped(error);
    if (!folder_check(folder, SAME_COUNTS, error)) return false;
    listener_tell(folder->listener, NOTICE_WARNING, "the dataset will have no " PREVIEW_FILE ": %s",
                  cause.message);
    return true;
}

// A run may have died between giving a shard its name and syncing that.
static bool sync_shard_names(const Layout *layout, Error *error) {
    for (Split split = 0; split < SPLIT_COUNT; split++)
        if (layout->samples[split] && !disk_sync_folder(layout_folder(layout, split).text, error))
            return false;
    return disk_sync_folder(layout_file(layout, "data").text, error);
}

bool finish_write(const Folder *folder, const Seal *seals, int workers, Error *error) {
    const Layout *layout = &folder->layout;
    SCOPED(text_free) Text stats = {0}, card = {0}, manifest = {0};
    bool has_preview = false;
    stage_begin(folder->stage, "merging the statistics", 0);
    if (!folder_remove(folder, NULL, NULL, error) || !sync_shard_names(layout, error)) return false;
    if (layout->samples[SPLIT_TRAIN] && !(stats_render(layout, seals, &stats, error) &&
                                          save_summary(folder, STATS_FILE, OWNED_STATS, &stats, error)))
        return false;
    if (!write_preview(folder, workers, &has_preview, error)) return false;
    stage_begin(folder->stage, "writing the data card and the manifest", 0);
    card_render(layout->ensemble, NULL, NULL, &card);
    manifest_render(layout, seals, has_preview, &manifest);
    owned_mark(MANIFEST_FILE, OWNED_RECORD, &manifest);
    return save_summary(folder, CARD_FILE, OWNED_CARD, &card, error) &&
           folder_check(folder, SAME_COUNTS, error) &&
           folder_save(folder, MANIFEST_FILE, &manifest, KEEP_LAST, error);
}
