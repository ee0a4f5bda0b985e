#include "generator/dataset/generation.h"

#include "generator/dataset/finish.h"
#include "generator/dataset/folder.h"
#include "generator/dataset/identity.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_ROUNDS = 8 };

void generation_prepare(Generation *run, Ensemble *ensemble, const GenerationOptions *options) {
    *run = (Generation){
        .ensemble = ensemble,
        .options = *options,
        .layout = layout_make(ensemble, ensemble->directory),
        .self = owner_of_this_run(ensemble->config_hash, ensemble->samples),
        .backlog = {&run->layout, options->share, options->hardware.listener, options->stop},
        .shared = {MONITOR_START},
    };
}

Tally generation_tally(Generation *run) {
    monitor_enter(&run->shared.monitor);
    Tally tally = run->shared.tally;
    monitor_leave(&run->shared.monitor);
    return tally;
}

static bool remove_own_temporary(void *self, const FolderEntry *entry, Error *error) {
    Owner owner;
    (void)error;
    if (disk_temporary_owner(entry->name, owner.name, sizeof owner.name) &&
        strcmp(owner.name, ((const Owner *)self)->name) == 0)
        (void)unlink(entry->path.text); // or else the next run does
    return true;
}

void generation_abandon(Generation *run) {
    Error ignored;
    claims_abandon(run->layout.directory, &run->self);
    (void)layout_list(&run->layout, remove_own_temporary, &run->self, &ignored);
}

static bool all_shards_made(const Generation *run) {
    return run->backlog.shards_left == 0 && run->backlog.others_left == 0;
}

// Reads every seal, and sets is_complete. The caller frees *seals.
static bool audit_dataset(Generation *run, Seal **seals, Error *error) {
    stage_begin(run->options.stage, "checking the shards", 0);
    *seals = calloc((size_t)run->layout.shard_count + 1, sizeof **seals);
    if (!*seals) return error_no_memory(error);
    if (!backlog_audit(&run->backlog, *seals, error)) return false;
    run->is_complete = all_shards_made(run) && manifest_check(&run->layout, *seals) == MANIFEST_CURRENT &&
                       finish_stats_are_current(&run->layout, *seals) &&
                       !finish_card_is_outdated(&run->layout);
    return true;
}

// Only reads, so that a finished dataset may be read-only.
static bool examine_folder(Generation *run, FolderState *state, Error *error) {
    const Layout *layout = &run->layout;
    stage_begin(run->options.stage, "checking the folder", 0);
    if (!planning_recall(run->ensemble, error) ||
        !folder_examine(layout, run->options.overwrite, state, error) ||
        !backlog_start(&run->backlog, run->options.rank, error))
        return false;
    if (*state == FOLDER_TO_CLEAR) return true;
    if (!backlog_refresh(&run->backlog, error)) return false;
    // Without a plan there is no fingerprint to check seals against. The folder may have got one just now.
    if (!run->ensemble->has_plan) {
        if (*state == FOLDER_SAME) *state = FOLDER_OUTDATED;
        return true;
    }
    run->distrusts_manifest = *state == FOLDER_SAME && manifest_check(layout, NULL) == MANIFEST_CURRENT;
    if (run->distrusts_manifest) {
        Seal *seals = NULL;
        bool ok = audit_dataset(run, &seals, error);
        free(seals);
        return ok;
    }
    // Whoever finishes reads every seal, so runs that join others need not.
    bool joins_others = run->options.share.tasks == 1 && disk_exists(layout_file(layout, CLAIMS_FOLDER).text);
    return joins_others || backlog_audit(&run->backlog, NULL, error);
}

static bool open_claims(Generation *run, Error *error) {
    run->backlog.claims = claims_open(run->layout.directory, &run->self, run->options.claim_timeout, error);
    return run->backlog.claims != NULL;
}

// A run that was killed after it wrote the manifest leaves claims and temporary files in a complete dataset.
static void remove_leftovers(Generation *run) {
    Error ignored;
    bool untidy = run->backlog.temporaries || disk_exists(layout_file(&run->layout, CLAIMS_FOLDER).text);
    if (run->backlog.claims || (untidy && open_claims(run, &ignored)))
        (void)backlog_refresh(&run->backlog, &ignored);
}

static bool check_space(const Generation *run, FolderState state, Error *error) {
    double freed = state == FOLDER_TO_CLEAR ? folder_bytes_to_clear(&run->layout) : 0;
    return backlog_require_space(&run->backlog, freed, error);
}

static bool settle_plan(Generation *run, Error *error) {
    const GenerationOptions *options = &run->options;
    if (!run->ensemble->has_plan && !planning_recall(run->ensemble, error)) return false;
    return run->ensemble->has_plan ||
           planning_make(run->ensemble, &options->hardware, options->stop, options->stage, error);
}

static bool choose_devices(Generation *run, Error *error) {
    stage_begin(run->options.stage, "checking the kernels", 0);
    HardwareOptions options = run->options.hardware;
    options.samples = run->backlog.samples_left ? run->backlog.samples_left : 1;
    return hardware_choose(&run->hardware, run->ensemble, &options, error);
}

// Of several runs that began together, each has made a plan. All follow the one that the folder records.
static bool follow_recorded_plan(Generation *run, Error *error) {
    Fingerprint own;
    memcpy(own, run->ensemble->fingerprint, sizeof own);
    return planning_recall(run->ensemble, error) &&
           (strcmp(own, run->ensemble->fingerprint) == 0 || choose_devices(run, error));
}

static bool enter_folder(Generation *run, FolderState expected, Error *error) {
    const GenerationOptions *options = &run->options;
    if (stop_requested(options->stop)) return error_stopped(error);
    stage_begin(options->stage, "preparing the folder", 0);
    if (!disk_make_folders(run->layout.directory, error) || !open_claims(run, error)) return false;
    FolderEntrance entrance = {&run->layout, run->backlog.claims, options->overwrite, options->stop,
                               options->hardware.listener};
    if (!folder_enter(&entrance, error) || !follow_recorded_plan(run, error)) return false;
    if (entrance.found != expected) backlog_reset(&run->backlog);
    return backlog_refresh(&run->backlog, error) &&
           (entrance.found != FOLDER_OUTDATED || backlog_audit(&run->backlog, NULL, error));
}

static void announce(Generation *run) {
    const Backlog *backlog = &run->backlog;
    monitor_enter(&run->shared.monitor);
    run->shared.tally.wanted = backlog->samples;
    run->shared.tally.elsewhere = backlog->samples - backlog->samples_left;
    monitor_leave(&run->shared.monitor);
    if (run->options.on_start) run->options.on_start(run->options.context, &run->hardware);
}

// The run that gets the folder's claim writes the manifest, and the others only wait for that. It may find
// that some shards are not whole after all.
static bool finish(void *context, bool has_claim, bool *is_done, Error *error) {
    Generation *run = context;
    const GenerationOptions *options = &run->options;
    stage_begin(options->stage, "waiting for another run to finish the dataset", 0);
    *is_done = run->is_complete =
        !run->distrusts_manifest && manifest_check(&run->layout, NULL) == MANIFEST_CURRENT;
    if (*is_done || !has_claim) return true;
    Seal *seals = NULL;
    bool ok = identity_check(&run->layout, SAME_COUNTS, error) && audit_dataset(run, &seals, error);
    if (ok && all_shards_made(run) && !run->is_complete)
        ok = run->is_complete = finish_write(&run->layout, seals, run->backlog.claims, options->stop,
                                             options->stage, options->hardware.listener, error);
    free(seals);
    return ok;
}

static bool make_shards(Generation *run, Error *error) {
    Backlog *backlog = &run->backlog;
    double began = clock_now();
    stage_begin(run->options.stage, NULL, 0);
    bool ok = backlog->shards_left == 0 || pipeline_run(&run->hardware, backlog, run->options.expected_runs,
                                                        run->options.stop, &run->shared, error);
    run->work_seconds += clock_now() - began;
    if (!ok || backlog->share.tasks == 1) return ok;
    // With --task, check this share's seals, then list the folder to see whether it was the last share. A
    // wrong manifest has to be removed before that. Afterwards, another task may have written the right one.
    return (!run->distrusts_manifest ||
            identity_remove(&run->layout, NULL, NULL, backlog->listener, error)) &&
           backlog_audit(backlog, NULL, error) && backlog_refresh(backlog, error);
}

// Finishing may find shards missing or damaged, and the run then makes those.
static bool work(Generation *run, Error *error) {
    for (int round = 0; round < MAX_ROUNDS; round++) {
        if (!make_shards(run, error)) return false;
        double began = clock_now();
        bool ok = !all_shards_made(run) ||
                  claims_change_folder(run->backlog.claims, run->options.stop, finish, run, error);
        run->finish_seconds += clock_now() - began;
        if (!ok || run->is_complete || run->backlog.shards_left == 0) return ok;
    }
    return error_set(error, ERROR_RUN, "shards keep vanishing from %.1500s; see what else is writing there",
                     run->layout.directory);
}

// If the folder was moved or replaced meanwhile, that is the error to report, whether or not the work
// succeeded.
static bool work_in_same_folder(Generation *run, Error *error) {
    bool ok = work(run, error);
    if (!ok && error->kind == ERROR_STOPPED) return false;
    if (identity_check(&run->layout, SAME_OR_EXTENDED, error)) return ok;
    run->is_complete = false;
    return false;
}

bool generation_run(Generation *run, Error *error) {
    double began = clock_now();
    FolderState state;
    bool ok = examine_folder(run, &state, error);
    bool share_is_made = ok && state == FOLDER_SAME && !run->distrusts_manifest &&
                         run->backlog.shards_left == 0 && run->backlog.others_left > 0;
    bool has_work = ok && !run->is_complete && !share_is_made;
    if (has_work)
        ok = identity_require_readable(run->ensemble, error) && check_space(run, state, error) &&
             settle_plan(run, error) && choose_devices(run, error) && enter_folder(run, state, error);
    run->startup_seconds = clock_now() - began;
    if (has_work && ok) {
        announce(run);
        ok = work_in_same_folder(run, error);
    }
    if (ok) remove_leftovers(run);
    claims_close(run->backlog.claims);
    run->backlog.claims = NULL;
    backlog_free(&run->backlog);
    return ok;
}
