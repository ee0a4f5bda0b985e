#include "generator/dataset/finish.h"

#include "generator/base/waiting.h"
#include "generator/dataset/dataset.h"
#include "generator/dataset/folder.h"
#include "generator/dataset/identity.h"
#include "generator/dataset/moments.h"
#include "generator/dataset/readme.h"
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

bool finish_stats_are_current(const Layout *layout, const Seal *seals) {
    if (!layout->samples[SPLIT_TRAIN]) return true;
    Text wanted = {0}, found = {0};
    Error ignored;
    bool current =
        merge_stats(layout, seals, &wanted, &ignored) &&
        text_read_file(&found, layout_file(layout, STATS_FILE).text, wanted.length, ERROR_RUN, &ignored) &&
        strcmp(text_get(&wanted), text_get(&found)) == 0;
    text_free(&wanted);
    text_free(&found);
    return current;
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

// Frees the text.
static bool save(Finisher *finisher, const char *name, Text *text, Error *error) {
    bool ok = identity_check(finisher->layout, SAME_COUNTS, error) &&
              folder_save(finisher->layout, finisher->claims, name, text, KEEP_LAST, error);
    text_free(text);
    return ok;
}

// For the files that the manifest lists.
static bool save_listed(Finisher *finisher, const char *name, Text *text, Error *error) {
    finisher->files[finisher->file_count++] = name;
    return save(finisher, name, text, error);
}

static bool write_stats(Finisher *finisher, const Seal *seals, Error *error) {
    if (!finisher->layout->samples[SPLIT_TRAIN]) return true;
    stage_begin(finisher->stage, "merging the statistics", 0);
    Text text = {0};
    bool ok =
        merge_stats(finisher->layout, seals, &text, error) && save_listed(finisher, STATS_FILE, &text, error);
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
                  ? save_listed(finisher, PREVIEW_FILE, &png, error)
                  : do_without_preview(finisher, error);
    dataset_close(finisher->dataset);
    text_free(&png);
    return ok;
}

static bool write_card(Finisher *finisher, Error *error) {
    stage_begin(finisher->stage, "writing the data card and the manifest", 0);
    Card card = card_of(finisher->layout->ensemble);
    OpenFolder folder;
    const char *name = NULL;
    Text text = {0};
    bool ok = identity_open(finisher->layout, &folder, error) &&
              readme_update(&card, folder, finisher->listener, &name, &text, error) &&
              save(finisher, name, &text, error);
    disk_close(folder.descriptor);
    text_free(&text);
    finisher->files[finisher->file_count++] = CARD_FILE; // a spare card is the user's to merge and remove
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
    if (!identity_remove(layout, NULL, error) || !sync_shard_names(layout, error) ||
        !write_stats(&finisher, seals, error) || !write_preview(&finisher, error) ||
        !write_card(&finisher, error))
        return false;
    Text text = {0};
    manifest_render(layout, seals, finisher.files, &text);
    return save(&finisher, MANIFEST_FILE, &text, error);
}
