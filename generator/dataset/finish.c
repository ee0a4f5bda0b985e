#include "generator/dataset/finish.h"

#include "generator/base/owned.h"
#include "generator/base/waiting.h"
#include "generator/dataset/card.h"
#include "generator/dataset/dataset.h"
#include "generator/dataset/folder.h"
#include "generator/dataset/identity.h"
#include "generator/dataset/moments.h"
#include "generator/pictures/preview.h"

#include <string.h>

static bool merge_stats(const Layout *layout, const Seal *seals, Text *text, Error *error) {
    Moments total[MAX_CHANNELS] = {0};
    for (int64_t position = 0; position < layout->starts[SPLIT_TRAIN + 1]; position++)
        if (!moments_add_shard(layout, layout_shard(layout, position), &seals[position], total, error))
            return false;
    stats_render(layout, total, text);
    return !text->failed || error_no_memory(error);
}

// The file's length if it is `wanted` or a first part of that, and otherwise -1.
static int64_t matching_length(const Layout *layout, const char *name, const Text *wanted) {
    Text found = {0};
    Error ignored;
    bool matches =
        text_read_file(&found, layout_file(layout, name).text, wanted->length, ERROR_RUN, &ignored) &&
        memcmp(text_get(wanted), text_get(&found), found.length) == 0;
    int64_t length = matches ? (int64_t)found.length : -1;
    text_free(&found);
    return length;
}

// The mark does not count: the files of earlier releases have none.
bool finish_stats_are_current(const Layout *layout, const Seal *seals) {
    if (!layout->samples[SPLIT_TRAIN]) return true;
    Text wanted = {0};
    Error ignored;
    bool current = merge_stats(layout, seals, &wanted, &ignored);
    int64_t unmarked = (int64_t)wanted.length;
    owned_mark(STATS_FILE, OWNED_STATS, &wanted);
    int64_t matching = matching_length(layout, STATS_FILE, &wanted);
    current &= matching == unmarked || matching == (int64_t)wanted.length;
    text_free(&wanted);
    return current;
}

bool finish_card_is_outdated(const Layout *layout) {
    if (owned_is_unchanged(layout_file(layout, CONFIG_FILE).text, OWNED_RECORD) ||
        !owned_is_unchanged(layout_file(layout, CARD_FILE).text, OWNED_CARD))
        return false;
    Text wanted = {0};
    card_render(layout->ensemble, NULL, NULL, &wanted);
    owned_mark(CARD_FILE, OWNED_CARD, &wanted);
    bool differs = matching_length(layout, CARD_FILE, &wanted) < 0;
    text_free(&wanted);
    return differs;
}

bool finish_clear(OpenFolder root, Listener listener, Error *error) {
    return owned_retire(root, CARD_FILE, OWNED_CARD, listener, error) &&
           owned_retire(root, STATS_FILE, OWNED_STATS, listener, error) &&
           owned_retire(root, PREVIEW_FILE, OWNED_PREVIEW, listener, error);
}

typedef struct {
    const Layout *layout;
    const Claims *claims;
    const int *stop;
    Stage *stage;
    Listener listener;
    const char *files[6]; // written so far, then NULL
    int file_count;
    Dataset *dataset;
} Finisher;

static bool save(const Finisher *finisher, const char *name, const Text *text, Error *error) {
    return identity_check(finisher->layout, SAME_COUNTS, error) &&
           folder_save(finisher->layout, finisher->claims, name, text, KEEP_LAST, error);
}

// For the files that the manifest lists, which users may change.
static bool save_listed(Finisher *finisher, const char *name, OwnedKind kind, Text *text, Error *error) {
    const Layout *layout = finisher->layout;
    finisher->files[finisher->file_count++] = name;
    owned_mark(name, kind, text);
    // A copy that was cut short holds nothing of the user's.
    if (matching_length(layout, name, text) > 0) return save(finisher, name, text, error);
    Path place;
    return identity_check(layout, SAME_COUNTS, error) &&
           owned_find_place(layout->directory, name, kind, finisher->listener, &place, error) &&
           save(finisher, place.text, text, error);
}

static bool write_stats(Finisher *finisher, const Seal *seals, Error *error) {
    if (!finisher->layout->samples[SPLIT_TRAIN]) return true;
    stage_begin(finisher->stage, "merging the statistics", 0);
    Text text = {0};
    bool ok = merge_stats(finisher->layout, seals, &text, error) &&
              save_listed(finisher, STATS_FILE, OWNED_STATS, &text, error);
    text_free(&text);
    return ok;
}

// The data are whole without a picture, so only a stop request or the folder's loss ends the run.
static bool do_without_preview(const Finisher *finisher, Error *error) {
    if (stop_requested(finisher->stop)) return error_stopped(error);
    Error cause = *error;
    if (!identity_check(finisher->layout, SAME_COUNTS, error)) return false;
    listener_tell(finisher->listener, NOTICE_WARNING, "the dataset will have no " PREVIEW_FILE ": %s",
                  cause.message);
    return true;
}

static bool lend_sample(void *context, Split split, int64_t index, const void *fields[MAX_OUTPUTS],
                        Error *error) {
    const Finisher *finisher = context;
    return stop_requested(finisher->stop) ? error_stopped(error)
                                          : dataset_sample(finisher->dataset, split, index, fields, error);
}

static bool write_preview(Finisher *finisher, Error *error) {
    stage_begin(finisher->stage, "drawing the preview", 0);
    Text png = {0};
    finisher->dataset = dataset_open(finisher->layout, error);
    bool ok = finisher->dataset && preview_render(finisher->layout->ensemble,
                                                  (SampleSource){lend_sample, finisher}, &png, error)
                  ? save_listed(finisher, PREVIEW_FILE, OWNED_PREVIEW, &png, error)
                  : do_without_preview(finisher, error);
    dataset_close(finisher->dataset);
    text_free(&png);
    return ok;
}

static bool write_card(Finisher *finisher, Error *error) {
    stage_begin(finisher->stage, "writing the data card and the manifest", 0);
    Text text = {0};
    card_render(finisher->layout->ensemble, NULL, NULL, &text);
    bool ok = save_listed(finisher, CARD_FILE, OWNED_CARD, &text, error);
    text_free(&text);
    return ok;
}

// A run may have died between giving a shard its name and syncing that.
static bool sync_shard_names(const Layout *layout, Error *error) {
    for (Split split = 0; split < SPLIT_COUNT; split++)
        if (layout->samples[split] && !disk_sync_folder(layout_folder(layout, split).text, error))
            return false;
    return disk_sync_folder(layout_file(layout, "data").text, error);
}

bool finish_write(const Layout *layout, const Seal *seals, const Claims *claims, const int *stop,
                  Stage *stage, Listener listener, Error *error) {
    Finisher finisher = {layout, claims, stop, stage, listener, {CONFIG_FILE, PLAN_FILE}, .file_count = 2};
    if (!identity_remove(layout, NULL, NULL, listener, error) || !sync_shard_names(layout, error) ||
        !write_stats(&finisher, seals, error) || !write_preview(&finisher, error) ||
        !write_card(&finisher, error))
        return false;
    Text text = {0};
    manifest_render(layout, seals, finisher.files, &text);
    owned_mark(MANIFEST_FILE, OWNED_RECORD, &text);
    bool ok = save(&finisher, MANIFEST_FILE, &text, error);
    text_free(&text);
    return ok;
}
