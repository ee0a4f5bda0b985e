#include "generator/dataset/generation.h"

#include "generator/dataset/summaries.h"
#include "generator/plan/planner.h"

#include <unistd.h>

enum { MAX_ROUNDS = 8 };

bool planning_recall(Ensemble *ensemble, Error *error) {
    PlanFile file;
    SCOPED(disk_close_folder) OpenFolder folder = disk_open_folder(ensemble->directory);
    return plan_file_read(folder, &file, error) && plan_file_adopt(&file, ensemble, error);
}

bool planning_make(Ensemble *ensemble, const HardwareOptions *options, const int *stop, Stage *stage,
                   Error *error) {
    Device devices[MAX_DEVICES];
    return devices_select(options->device, devices, error) &&
           plan_ensemble(ensemble, plan_options(options, stop, stage), error);
}

void generation_abandon(const Generation *run) {
    const Folder *folder = &run->folder;
    SCOPED(text_free) Text names = {0};
    Owner owner;
    if (!run->has_joined) return;
    claims_abandon(folder->dataset->directory, &folder->self);
    (void)dataset_list(folder->dataset, &names, &(Error){0}); // the next run removes whatever is left
    FOR_NAMES (name, &names)
        if (owner_of_temporary(name, &owner) && strcmp(owner.name, folder->self.name) == 0)
            (void)unlink(dataset_file(folder->dataset, name).text);
}

static bool all_shards_made(const Generation *run) {
    return run->backlog.shards_left == 0 && run->backlog.others_left == 0;
}

static bool others_have_joined(const Generation *run) {
    return disk_exists(dataset_file(&run->dataset, CLAIMS_FOLDER).text);
}

// Reads every seal, and sets is_complete. With `finishes`, it writes the summaries if nothing else is
// missing.
static bool audit_dataset(Generation *run, bool finishes, Error *error) {
    const Dataset *dataset = &run->dataset;
    stage_begin(run->folder.stage, "checking the shards", 0);
    SCOPED(memory_free) Seal *seals = memory_allocate((size_t)dataset->shard_count, sizeof *seals, error);
    if (!seals || !backlog_audit(&run->backlog, seals, error)) return false;
    run->is_complete = all_shards_made(run) && !manifest_fault(dataset, seals) &&
                       stats_are_current(dataset, seals) && !card_is_outdated(dataset);
    if (!finishes || !all_shards_made(run) || run->is_complete) return true;
    return run->is_complete = summaries_write(&run->folder, seals, run->hardware.worker_count, error);
}

// Only reads, so that a finished dataset may be read-only.
static bool examine_folder(Generation *run, Error *error) {
    const Dataset *dataset = &run->dataset;
    stage_begin(run->folder.stage, "checking the folder", 0);
    if (!planning_recall(run->ensemble, error) ||
        !contents_examine(dataset, run->overwrite, &run->found, error) ||
        !backlog_start(&run->backlog, error))
        return false;
    if (run->found == FOLDER_TO_CLEAR) return true;
    if (!backlog_refresh(&run->backlog, error)) return false;
    // Without a plan there is no fingerprint to check seals against. The folder may have got one just now.
    if (!run->ensemble->has_plan) {
        if (run->found == FOLDER_SAME) run->found = FOLDER_OUTDATED;
        return true;
    }
    run->distrusts_manifest = run->found == FOLDER_SAME && !manifest_fault(dataset, NULL);
    if (run->distrusts_manifest) return audit_dataset(run, false, error);
    // The run that finishes the dataset reads every seal, so one that joins other runs need not.
    return (run->share.tasks == 1 && others_have_joined(run)) || backlog_audit(&run->backlog, NULL, error);
}

// Refuses a config whose config.json would not read back as the same dataset.
static bool require_readable(const Ensemble *ensemble, Error *error) {
    ConfigSource source = {CONFIG_FILE, ensemble->config_json, strlen(ensemble->config_json),
                           .skip_inputs = true};
    SCOPED(ensemble_release) Ensemble *copy = ensemble_load(&source, error);
    if (copy && strcmp(copy->config_hash, ensemble->config_hash) == 0) return true;
    return (copy || error->kind == ERROR_USAGE) &&
           error_set(
               error, ERROR_USAGE,
               "with its defaults filled in, this config could not be read back from the dataset: %.1800s",
               copy ? "its fingerprint would change; please report this" : error->message);
}

static bool settle_plan(Generation *run, Error *error) {
    if (!run->ensemble->has_plan && !planning_recall(run->ensemble, error)) return false;
    return run->ensemble->has_plan ||
           planning_make(run->ensemble, &run->options, run->folder.stop, run->folder.stage, error);
}

static bool choose_devices(Generation *run, Error *error) {
    stage_begin(run->folder.stage, "checking the kernels", 0);
    run->options.samples = run->backlog.samples_left ? run->backlog.samples_left : 1;
    return hardware_choose(&run->hardware, run->ensemble, &run->options, error);
}

static bool join(Generation *run, Error *error) {
    run->has_joined = true;
    run->folder.claims = claims_open(run->dataset.directory, &run->folder.self, run->claim_timeout, error);
    return run->folder.claims != NULL;
}

static bool enter_folder(Generation *run, Error *error) {
    FolderState expected = run->found;
    Fingerprint own;
    memcpy(own, run->ensemble->fingerprint, sizeof own);
    if (stop_requested(run->folder.stop)) return error_stopped(error);
    stage_begin(run->folder.stage, "preparing the folder", 0);
    if (!disk_make_folders(run->dataset.directory, error) || !join(run, error) ||
        !contents_take_over(run, error))
        return false;
    // Of several runs that began together, each has made a plan. All follow the one that the folder records.
    if (!planning_recall(run->ensemble, error) ||
        (strcmp(own, run->ensemble->fingerprint) != 0 && !choose_devices(run, error)))
        return false;
    if (run->found != expected) backlog_reset(&run->backlog);
    return backlog_refresh(&run->backlog, error) &&
           (run->found != FOLDER_OUTDATED || backlog_audit(&run->backlog, NULL, error));
}

// The run that gets the folder's claim writes the manifest, unless it finds that some shards are not whole.
// The other runs only wait for it.
static bool finish(void *context, bool has_claim, bool *is_done, Error *error) {
    Generation *run = context;
    stage_begin(run->folder.stage, "waiting for another run to finish the dataset", 0);
    *is_done = run->is_complete = !run->distrusts_manifest && !manifest_fault(&run->dataset, NULL);
    return *is_done || !has_claim ||
           (folder_check(&run->folder, SAME_COUNTS, error) && audit_dataset(run, true, error));
}

static bool make_shards(Generation *run, Error *error) {
    Backlog *backlog = &run->backlog;
    double began = clock_now();
    bool ok = backlog->shards_left == 0 || pipeline_run(run, error);
    run->work_seconds += clock_now() - began;
    if (!ok || run->share.tasks == 1) return ok;
    // With --task, check this share's seals, then list the folder to see whether it was the last share. A
    // distrusted manifest is removed before the listing, since after it another task may have written a good
    // one.
    return (!run->distrusts_manifest || folder_remove(&run->folder, NULL, NULL, error)) &&
           backlog_audit(backlog, NULL, error) && backlog_refresh(backlog, error);
}

// Finishing may find shards missing or damaged, and the run then makes those.
static bool make_and_finish(Generation *run, Error *error) {
    for (int round = 0; round < MAX_ROUNDS; round++) {
        if (!make_shards(run, error)) return false;
        double began = clock_now();
        bool ok = !all_shards_made(run) || folder_change(&run->folder, finish, run, error);
        run->finish_seconds += clock_now() - began;
        if (!ok || run->is_complete || run->backlog.shards_left == 0) return ok;
    }
    return error_set(error, ERROR_RUN, "shards keep vanishing from %.1500s; see what else is writing there",
                     run->dataset.directory);
}

// If the folder was moved or replaced meanwhile, that is the error to report, whether or not the work
// succeeded.
static bool work(Generation *run, Error *error) {
    if (run->is_verbose) listener_tell(run->folder.listener, NOTICE_INFO, "%s", run->hardware.description);
    UsageMeter *meter = usage_start(&run->hardware);
    bool ok = make_and_finish(run, error);
    run->usage = usage_finish(meter);
    if ((!ok && error->kind == ERROR_STOPPED) || folder_check(&run->folder, SAME_OR_EXTENDED, error))
        return ok;
    run->is_complete = false;
    return false;
}

bool generation_run(Generation *run, Error *error) {
    Folder *folder = &run->folder;
    Backlog *backlog = &run->backlog;
    run->dataset = dataset_of(run->ensemble);
    folder->dataset = &run->dataset;
    folder->self = owner_of_this_run(run->ensemble);
    *backlog = (Backlog){folder, run->share};
    bool ok = examine_folder(run, error);
    bool share_is_made = run->found == FOLDER_SAME && !run->distrusts_manifest && backlog->shards_left == 0 &&
                         backlog->others_left > 0;
    bool has_work = ok && !run->is_complete && !share_is_made;
    if (has_work)
        ok = require_readable(run->ensemble, error) &&
             space_require(backlog, run->found == FOLDER_TO_CLEAR ? contents_bytes(folder->dataset) : 0,
                           error) &&
             settle_plan(run, error) && choose_devices(run, error) && enter_folder(run, error);
    run->startup_seconds = clock_now() - run->began;
    ok = ok && (!has_work || work(run, error));
    // A run that was killed after it wrote the manifest leaves claims and temporary files in a complete
    // dataset.
    Error ignored;
    if (ok && (folder->claims || ((backlog->temporaries || others_have_joined(run)) && join(run, &ignored))))
        (void)backlog_refresh(backlog, &ignored);
    claims_close(folder->claims);
    backlog_free(backlog);
    run->total_seconds = clock_now() - run->began;
    return ok;
}
