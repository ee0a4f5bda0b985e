#include "generator/dataset/verification.h"

#include "generator/dataset/finish.h"
#include "generator/dataset/inspection.h"
#include "generator/dataset/resolve.h"
#include "kernels/cpu/host.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef enum { MEND_BY_RERUN, MEND_BY_REMOVAL, MEND_BY_RENAMING, MEND_BY_HAND, MEND_COUNT } Remedy;

typedef struct {
    const VerifyOptions *options;
    Inspection *inspection;
    Folder folder; // its layout has an ensemble only if this gen could add to it
    Text *lines;
    // In a folder of this revision: the one of config.json and plan.json that is wrong, if any, and how.
    const char *wrong_file;
    Error wrong;
    const Ensemble *with_inputs;        // the layout's ensemble with its input files open, or NULL
    Error inputs;                       // unless its kind is ERROR_NONE, how those are gone or changed
    int64_t problems, left[MEND_COUNT]; // the second counts those that --repair has not dealt with
} Verification;

// Returns an ensemble for the caller to free, or NULL.
static Ensemble *open_inputs(Verification *check) {
    const Ensemble *ensemble = check->with_inputs = check->folder.layout.ensemble;
    if (!ensemble || !ensemble->reads_files || !(check->options->repairs || check->options->to_resolve))
        return NULL;
    stage_begin(check->folder.stage, "reading the input files", 0);
    Error error;
    Ensemble *opened =
        ensemble_load(&(ConfigSource){layout_file(&check->folder.layout, CONFIG_FILE).text}, &error);
    bool ok = opened &&
              (strcmp(opened->config_hash, ensemble->config_hash) == 0 ||
               error_set(&error, ERROR_RUN, "an input file has changed")) &&
              ensemble_adopt_plan(opened, &ensemble->problem.plan, &ensemble->label_error, &error);
    check->with_inputs = ok ? opened : NULL;
    if (!ok) check->inputs = error;
    return opened;
}

// A shard that was made again since it was read must stay.
static bool take_away(Verification *check, const char *name, uint64_t stamp, bool renames, Error *error) {
    Path path = layout_file(&check->folder.layout, name), kept;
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
    bool acts = check->options->repairs && check->with_inputs &&
                (remedy == MEND_BY_REMOVAL || remedy == MEND_BY_RENAMING);
    check->problems++;
    check->left[remedy] += !acts;
    text_printf(check->lines, "%s: %s", layout_file(&check->folder.layout, name).text, trouble);
    bool ok = !acts || take_away(check, name, stamp, remedy == MEND_BY_RENAMING, error);
    text_add(check->lines, "\n");
    return ok;
}

// A file that is plainly someone's work stays where it is, and one that may be is only renamed. A whole shard
// with bad samples is just as gen wrote it.
static Remedy remedy_for(ShardState state) {
    if (state == SHARD_MISSING) return MEND_BY_RERUN;
    if (state == SHARD_WHOLE || shard_is_replaceable(state)) return MEND_BY_REMOVAL;
    return state == SHARD_CHANGED || state == SHARD_FOREIGN ? MEND_BY_RENAMING : MEND_BY_HAND;
}

// Loaders that take every HDF5 file in a split's folder would read these too.
static bool report_if_stray(Verification *check, const char *name, Error *error) {
    const Layout *layout = &check->folder.layout;
    const char *slash = strrchr(name, '/'), *suffix = strrchr(name, '.');
    Shard shard = layout_shard_named(layout, name);
    if (!slash || shard.count || slash[1] == '.' || !suffix ||
        (strcmp(suffix, ".h5") != 0 && strcmp(suffix, ".hdf5") != 0))
        return true;
    uint64_t stamp = disk_stamp(layout_file(layout, name).text);
    ShardStatus status = {SHARD_CHANGED};
    if (shard.number >= 0 && !shard_inspect(layout, shard, READ_SEAL, &status, error)) return false;
    bool is_ours = strcmp(status.seal.fingerprint, layout->fingerprint) == 0;
    return report(check, name,
                  is_ours ? "misnumbered: the dataset has no shard of this name"
                          : "foreign: not a shard of this dataset",
                  status.seal.bytes ? remedy_for(status.state) : MEND_BY_HAND, stamp, error);
}

static bool report_files(Verification *check, Error *error) {
    const Layout *layout = &check->folder.layout;
    SCOPED(text_free) Text names = {0};
    for (int64_t position = 0; position < layout->shard_count; position++) {
        const Finding *finding = &check->inspection->findings[position];
        if (finding->trouble.length &&
            !report(check, layout_shard_name(layout, layout_shard(layout, position)).text,
                    text_get(&finding->trouble), remedy_for(finding->state), finding->stamp, error))
            return false;
    }
    bool shards_are_sound = !check->problems;
    if (!layout_list(layout, &names, error)) return false;
    FOR_NAMES (name, &names)
        if (!report_if_stray(check, name, error)) return false;
    if (check->wrong_file && !report(check, check->wrong_file, check->wrong.message, MEND_BY_RERUN, 0, error))
        return false;
    const char *fault = manifest_fault(layout, check->inspection->seals);
    if (fault) return report(check, MANIFEST_FILE, fault, MEND_BY_RERUN, 0, error);
    return !shards_are_sound || finish_stats_are_current(layout, check->inspection->seals) ||
           report(check, STATS_FILE, "does not agree with the shards; move it away", MEND_BY_RERUN, 0, error);
}

// A shard with a wrong sample is no longer sound, and is reported with the others.
static bool take_verdicts(Verification *check, const Verdict *verdicts, int64_t count, Error *error) {
    double worst = 0;
    for (const Verdict *verdict = verdicts; verdict < verdicts + count; verdict++) {
        Text *trouble = &check->inspection->findings[verdict->shard.position].trouble;
        if (!(verdict->distance <= worst)) worst = verdict->distance;
        if (verdict->is_right || trouble->length) continue;
        Path sample = path_printf("%s sample %" PRId64 " is %.2e", split_names[verdict->shard.split],
                                  verdict->index, verdict->distance);
        if (!check->with_inputs)
            return error_set(
                error, ERROR_RUN,
                "%.100s from the solution of its stored start, which may only be coarser than the true one; "
                "--resolve needs the input files to judge it: %.1500s",
                sample.text, check->inputs.message);
        text_printf(trouble, "wrong: %s from its float64 solution, and rounding does not explain it",
                    sample.text);
        if (trouble->failed) return error_no_memory(error);
    }
    text_printf(check->lines, "re-solved %s in float64: the largest relative error is %.2e\n",
                label_count(count, "sample").text, worst);
    return true;
}

// The samples are spread evenly over the dataset, and those of damaged shards are left out.
static bool resolve(Verification *check, Error *error) {
    const Layout *layout = &check->folder.layout;
    int64_t total = samples_total(layout->samples), count = 0;
    int64_t wanted = check->options->to_resolve < total ? check->options->to_resolve : total;
    Verdict *verdicts = calloc((size_t)wanted + 1, sizeof *verdicts);
    if (!verdicts) return error_no_memory(error);
    for (int64_t k = 0; k < wanted; k++) {
        int64_t index = llround((double)k * (double)(total - 1) / fmax((double)wanted - 1, 1));
        Split split = SPLIT_TRAIN;
        while (split + 1 < SPLIT_COUNT && index >= layout->samples[split]) index -= layout->samples[split++];
        Shard shard = layout_shard_of(layout, split, index / layout->samples_per_shard);
        if (!check->inspection->findings[shard.position].trouble.length)
            verdicts[count++] = (Verdict){shard, index};
    }
    bool ok =
        !count ||
        ((layout->ensemble ||
          error_set(error, ERROR_RUN, "--resolve needs the dataset's own " CONFIG_FILE " and " PLAN_FILE)) &&
         resolve_samples(&check->folder, check->with_inputs, &check->inputs, check->options->hardware,
                         verdicts, count, error) &&
         take_verdicts(check, verdicts, count, error));
    free(verdicts);
    return ok;
}

static bool advise(const Verification *check, Error *error) {
    const char *directory = check->folder.layout.directory;
    const Catalog *catalog = check->inspection->catalog;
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
    return !check->folder.layout.ensemble || folder_check(&check->folder, SAME_COUNTS, error);
}

static bool restarts_entries(const cJSON *node) {
    for (const cJSON *child = node ? node->child : NULL; child; child = child->next)
        if (restarts_entries(child)) return true;
    return has_string(node, "entries", "restart");
}

static bool check_all(Verification *check, Error *error) {
    const Layout *layout = &check->folder.layout;
    Inspection *inspection = check->inspection;
    Listener listener = check->folder.listener;
    int threads = check->options->hardware.threads;
    if (!inspection_run(inspection, threads ? threads : host_processors(), error)) return false;
    if (inspection->duplicates.length)
        listener_tell(listener, NOTICE_WARNING,
                      "%s; if that is not meant, let the config draw more at random",
                      text_get(&inspection->duplicates));
    // Splits may share samples if the config asks for that. Version 1 did not promise to keep them apart.
    bool may_leak =
        inspection->catalog->provenance.revision == 1 || restarts_entries(inspection->catalog->config);
    if (inspection->leaks.length && may_leak)
        listener_tell(listener, NOTICE_WARNING, "%s, so a score on those says nothing of new data",
                      text_get(&inspection->leaks));
    SCOPED(ensemble_release) Ensemble *opened = open_inputs(check);
    (void)opened; // it is only held, for as long as the check uses it
    // Whatever keeps samples from being solved again must not hide the damage that was found.
    Error unresolved;
    bool resolved = resolve(check, &unresolved);
    if (!is_same_folder(check, error) || !report_files(check, error) || !is_same_folder(check, error))
        return false;
    if (!resolved && !check->problems) return *error = unresolved, false;
    if (!resolved) listener_tell(listener, NOTICE_WARNING, "%s", unresolved.message);
    if (check->problems) return advise(check, error);
    if (inspection->leaks.length && !may_leak)
        return error_set(error, ERROR_RUN,
                         "the splits of %.1000s share samples: %.800s; let the config draw more at random, "
                         "and make the dataset anew with --overwrite",
                         layout->directory, text_get(&inspection->leaks));
    if (!check->options->is_quiet)
        text_printf(check->lines, "%s is complete and intact: %s in %s\n", layout->directory,
                    label_count(samples_total(layout->samples), "sample").text,
                    label_count(layout->shard_count, "shard").text);
    return true;
}

bool verify_dataset(const char *directory, const VerifyOptions *options, Text *lines, Error *error) {
    SCOPED(catalog_free) Catalog catalog = {0};
    if (!catalog_read(&catalog, directory, error)) return false;
    // Only the revision that made a dataset can make its samples again.
    bool is_other = catalog_is_of_other_revision(&catalog);
    if (is_other && (options->repairs || options->to_resolve))
        return error_set(
            error, ERROR_USAGE,
            "%s %.1000s: %.300s; use that version, or leave the option out to check the files alone",
            options->repairs ? "--repair cannot mend" : "--resolve cannot solve the samples of", directory,
            catalog_maker(&catalog).text);
    if (!catalog_describe(&catalog, error)) return false;
    SCOPED(inspection_free) Inspection inspection = {&catalog, options->stage};
    Verification check = {
        options, &inspection, {catalog.layout, options->hardware.listener, options->stage}, lines};
    SCOPED(ensemble_release)
    Ensemble *ensemble = is_other ? NULL : catalog_ensemble(&catalog, &check.wrong_file, &check.wrong);
    if (ensemble) catalog.layout = check.folder.layout = layout_make(ensemble);
    return check_all(&check, error);
}
