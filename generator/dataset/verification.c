#include "generator/dataset/verification.h"

#include "generator/dataset/summaries.h"

#include <stdlib.h>

static void verification_free(Verification *check) {
    for (int64_t position = 0; check->findings && position < check->catalog.dataset.shard_count; position++)
        text_free(&check->findings[position].trouble);
    free(check->findings);
    free(check->seals);
    free(check->keys);
    text_free(&check->duplicates);
    text_free(&check->leaks);
    ensemble_free(check->with_inputs);
    catalog_free(&check->catalog);
}

static bool open_inputs(Verification *check, Error *error) {
    const Ensemble *ensemble = check->folder.dataset->ensemble;
    if (!ensemble || !ensemble->reads_files || !(check->options->repairs || check->options->to_resolve))
        return true;
    stage_begin(check->folder.stage, "reading the input files", 0);
    check->with_inputs =
        ensemble_load(&(ConfigSource){dataset_file(check->folder.dataset, CONFIG_FILE).text}, error);
    return check->with_inputs &&
           (strcmp(check->with_inputs->config_hash, ensemble->config_hash) == 0 ||
            error_set(error, ERROR_RUN, "an input file has changed")) &&
           ensemble_adopt_plan(check->with_inputs, &ensemble->problem.plan, &ensemble->label_error, error);
}

// Removes or renames a file, unless it has changed since it was read: another run may have made it again.
static bool take_away(Verification *check, const char *name, uint64_t stamp, bool renames, Error *error) {
    Path path = dataset_file(check->folder.dataset, name), kept;
    if (disk_stamp(path.text) != stamp)
        return error_set(error, ERROR_RUN,
                         "%.1500s changed while it was being checked; run `gen verify` again", path.text);
    if (!folder_remove(&check->folder, name, renames ? &kept : NULL, error)) return false;
    text_add(check->lines, renames ? path_printf(" (kept as %s)", kept.text).text : " (removed)");
    return true;
}

// `name` is relative to the dataset. --repair touches a file only if this gen can make its shard again.
static bool report(Verification *check, const char *name, const char *trouble, Remedy remedy, uint64_t stamp,
                   Error *error) {
    bool acts = check->options->repairs && check->folder.dataset->ensemble &&
                check->inputs.kind == ERROR_NONE && (remedy == MEND_BY_REMOVAL || remedy == MEND_BY_RENAMING);
    check->problems++;
    check->left[remedy] += !acts;
    text_printf(check->lines, "%s: %s", dataset_file(check->folder.dataset, name).text, trouble);
    bool ok = !acts || take_away(check, name, stamp, remedy == MEND_BY_RENAMING, error);
    text_add(check->lines, "\n");
    return ok;
}

// A file that is plainly someone's work stays where it is, and one that may be is only renamed. A whole shard
// with bad samples is just as gen wrote it.
static Remedy remedy_for(ShardState state) {
    if (state == SHARD_MISSING) return MEND_BY_RERUN;
    if (shard_is_replaceable(state)) return MEND_BY_REMOVAL;
    return state == SHARD_CHANGED || state == SHARD_FOREIGN ? MEND_BY_RENAMING : MEND_BY_HAND;
}

// Loaders that take every HDF5 file in a split's folder would read these too.
static bool report_if_stray(Verification *check, const char *name, Error *error) {
    const Dataset *dataset = check->folder.dataset;
    const char *slash = strrchr(name, '/'), *suffix = strrchr(name, '.');
    Shard shard = shard_named(dataset, name);
    if (!slash || shard.count || slash[1] == '.' || !suffix ||
        (strcmp(suffix, ".h5") != 0 && strcmp(suffix, ".hdf5") != 0))
        return true;
    uint64_t stamp = disk_stamp(dataset_file(dataset, name).text);
    ShardStatus status = {SHARD_CHANGED};
    if (shard.number >= 0 && !shard_inspect(dataset, shard, READ_SEAL, &status, error)) return false;
    bool is_ours = strcmp(status.seal.fingerprint, dataset->fingerprint) == 0;
    return report(check, name,
                  is_ours ? "misnumbered: the dataset has no shard of this name"
                          : "foreign: not a shard of this dataset",
                  status.seal.bytes ? remedy_for(status.state) : MEND_BY_HAND, stamp, error);
}

static bool report_files(Verification *check, Error *error) {
    const Dataset *dataset = check->folder.dataset;
    SCOPED(text_free) Text names = {0};
    FOR_SHARDS (shard, dataset) {
        const Finding *finding = &check->findings[shard.position];
        if (finding->trouble.length &&
            !report(check, shard_name(dataset, shard).text, text_get(&finding->trouble),
                    remedy_for(finding->state), finding->stamp, error))
            return false;
    }
    bool shards_are_sound = !check->problems;
    if (!dataset_list(dataset, &names, error)) return false;
    FOR_NAMES (name, &names)
        if (!report_if_stray(check, name, error)) return false;
    if (check->wrong_file && !report(check, check->wrong_file, check->wrong.message, MEND_BY_RERUN, 0, error))
        return false;
    const char *fault = manifest_fault(dataset, check->seals);
    if (fault) return report(check, MANIFEST_FILE, fault, MEND_BY_RERUN, 0, error);
    return !shards_are_sound || stats_are_current(dataset, check->seals) ||
           report(check, STATS_FILE, "does not agree with the shards; move it away", MEND_BY_RERUN, 0, error);
}

static bool advise(const Verification *check, Error *error) {
    const char *directory = check->folder.dataset->directory;
    const Catalog *catalog = &check->catalog;
    Label problems = label_count(check->problems, "problem");
    if (catalog_is_of_other_revision(catalog))
        return error_set(error, ERROR_RUN,
                         "%s. This gen cannot mend %.1000s: %.300s; repair it with that version, or make it "
                         "anew with --overwrite",
                         problems.text, directory, catalog_maker(catalog).text);
    SCOPED(text_free) Text steps = {0};
    if (check->wrong_file)
        text_printf(&steps, "check that %s is this dataset's, and remove it if it is not; then ",
                    check->wrong_file);
    else if (check->left[MEND_BY_HAND])
        text_add(&steps, "check that " CONFIG_FILE " is this dataset's, and move away the files that gen did "
                         "not write, cannot read, or that were edited; then ");
    if (check->inputs.kind != ERROR_NONE)
        text_printf(&steps,
                    "put back the input files, since no shard can be made without them (%.400s); then ",
                    check->inputs.message);
    if (check->left[MEND_BY_REMOVAL] || check->left[MEND_BY_RENAMING])
        text_add(&steps, "remove the damaged shards with `gen verify --repair`, then ");
    return error_set(error, ERROR_RUN,
                     "%s in %.350s. To repair it, %srun gen again: the same command as before, or with "
                     "--config %.350s/" CONFIG_FILE " --output %.350s",
                     problems.text, directory, text_get(&steps), directory, directory);
}

static bool is_same_folder(const Verification *check, Error *error) {
    return !check->folder.dataset->ensemble || folder_check(&check->folder, SAME_COUNTS, error);
}

static bool restarts_entries(const cJSON *node) {
    for (const cJSON *child = node ? node->child : NULL; child; child = child->next)
        if (restarts_entries(child)) return true;
    return has_string(node, "entries", "restart");
}

static bool check_all(Verification *check, Error *error) {
    const Dataset *dataset = check->folder.dataset;
    Listener listener = check->folder.listener;
    if (!verify_shards(check, error)) return false;
    if (check->duplicates.length)
        listener_tell(listener, NOTICE_WARNING,
                      "%s; if that is not meant, let the config draw more at random",
                      text_get(&check->duplicates));
    // Splits may share samples if the config asks for that. Version 1 did not promise to keep them apart.
    bool may_leak = check->catalog.made.revision == 1 || restarts_entries(check->catalog.config);
    if (check->leaks.length && may_leak)
        listener_tell(listener, NOTICE_WARNING, "%s, so a score on those says nothing of new data",
                      text_get(&check->leaks));
    if (open_inputs(check, &check->inputs)) check->inputs.kind = ERROR_NONE;
    // Whatever keeps samples from being solved again must not hide the damage that was found.
    Error unresolved;
    bool resolved = verify_labels(check, &unresolved);
    if (!is_same_folder(check, error) || !report_files(check, error) || !is_same_folder(check, error))
        return false;
    if (!resolved && !check->problems) return *error = unresolved, false;
    if (!resolved) listener_tell(listener, NOTICE_WARNING, "%s", unresolved.message);
    if (check->problems) return advise(check, error);
    if (check->leaks.length && !may_leak)
        return error_set(error, ERROR_RUN,
                         "the splits of %.1000s share samples: %.800s; let the config draw more at random, "
                         "and make the dataset anew with --overwrite",
                         dataset->directory, text_get(&check->leaks));
    if (!check->options->is_quiet)
        text_printf(check->lines, "%s is complete and intact: %s in %s\n", dataset->directory,
                    label_count(samples_total(dataset->samples), "sample").text,
                    label_count(dataset->shard_count, "shard").text);
    return true;
}

bool verify_dataset(const char *directory, const VerifyOptions *options, Text *lines, Error *error) {
    SCOPED(verification_free) Verification check = {options, lines};
    check.folder = (Folder){&check.catalog.dataset, options->hardware.listener, options->stage};
    if (!catalog_read(&check.catalog, directory, error)) return false;
    // Only the revision that made a dataset can make its samples again.
    if (!catalog_is_of_other_revision(&check.catalog))
        check.wrong_file = catalog_adopt_config(&check.catalog, &check.wrong);
    else if (options->repairs || options->to_resolve)
        return error_set(
            error, ERROR_USAGE,
            "%s %.1000s: %.300s; use that version, or leave the option out to check the files alone",
            options->repairs ? "--repair cannot mend" : "--resolve cannot solve the samples of", directory,
            catalog_maker(&check.catalog).text);
    return check_all(&check, error);
}
