#include "generator/dataset/verification.h"

#include "generator/config/lookup.h"
#include "generator/dataset/catalog.h"
#include "generator/dataset/finish.h"
#include "generator/dataset/identity.h"
#include "generator/dataset/inspection.h"
#include "generator/dataset/resolve.h"
#include "kernels/cpu/host.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef enum { MEND_BY_RERUN, MEND_BY_REMOVAL, MEND_BY_RENAMING, MEND_BY_HAND, MEND_COUNT } Remedy;

typedef struct {
    const Catalog *catalog;
    Layout layout; // has an ensemble only if this gen could add to the folder
    VerifyOptions options;
    Text *lines;
    // In a folder of this revision: the one of config.json and plan.json that is wrong, if any, and how.
    const char *wrong_file;
    Error wrong;
    Ensemble *with_inputs; // the layout's ensemble with its input files open, if it has any
    bool lacks_inputs;     // they are gone or changed, and `inputs` says how
    Error inputs;
    Inspection inspection;
    int64_t problems, left[MEND_COUNT]; // the second counts those that --repair has not dealt with
    Text leaks;                         // names samples that two splits share
} Verification;

static void open_inputs(Verification *check) {
    const Ensemble *ensemble = check->layout.ensemble;
    if (!ensemble || !ensemble->reads_files) return;
    Path path = layout_file(&check->layout, CONFIG_FILE);
    Ensemble *opened = check->with_inputs = ensemble_load(&(ConfigSource){.path = path.text}, &check->inputs);
    check->lacks_inputs =
        !opened ||
        (strcmp(opened->config_hash, ensemble->config_hash) != 0 &&
         !error_set(&check->inputs, ERROR_RUN, "an input file has changed")) ||
        !ensemble_adopt_plan(opened, &ensemble->problem.plan, &ensemble->label_error, &check->inputs);
}

// The manifest goes first, as the dataset is then incomplete. A shard that was made again since it was read
// must stay.
static bool take_away(Verification *check, const char *name, uint64_t stamp, Remedy remedy, Error *error) {
    Path path = layout_file(&check->layout, name), kept;
    if (disk_stamp(path.text) != stamp)
        return error_set(error, ERROR_RUN,
                         "%.1500s changed while it was being checked; run `gen verify` again", path.text);
    bool renames = remedy == MEND_BY_RENAMING;
    if (!identity_remove(&check->layout, name, renames ? &kept : NULL, check->options.hardware.listener,
                         error))
        return false;
    text_add(check->lines, renames ? path_printf(" (kept as %s)", kept.text).text : " (removed)");
    return true;
}

// `name` is relative to the dataset. --repair touches a file only if this gen can make its shard again.
static bool report(Verification *check, const char *name, const char *trouble, Remedy remedy, uint64_t stamp,
                   Error *error) {
    bool acts = check->options.repairs && check->layout.ensemble && !check->lacks_inputs &&
                (remedy == MEND_BY_REMOVAL || remedy == MEND_BY_RENAMING);
    check->problems++;
    check->left[remedy] += !acts;
    text_printf(check->lines, "%s: %s", layout_file(&check->layout, name).text, trouble);
    bool ok = !acts || take_away(check, name, stamp, remedy, error);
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

static bool report_shards(Verification *check, Error *error) {
    const Layout *layout = &check->layout;
    for (int64_t position = 0; position < layout->shard_count; position++) {
        const Finding *finding = &check->inspection.findings[position];
        if (finding->trouble.length &&
            !report(check, layout_shard_name(layout, layout_shard(layout, position)).text,
                    text_get(&finding->trouble), remedy_for(finding->state), finding->stamp, error))
            return false;
    }
    return true;
}

// Loaders that take every HDF5 file in a split's folder would read these too.
static bool report_stray(void *context, const FolderEntry *entry, Error *error) {
    Verification *check = context;
    const Layout *layout = &check->layout;
    const char *suffix = strrchr(entry->name, '.');
    if (entry->split == SPLIT_COUNT || entry->position >= 0 || entry->name[0] == '.' || !suffix ||
        (strcmp(suffix, ".h5") != 0 && strcmp(suffix, ".hdf5") != 0))
        return true;
    uint64_t stamp = disk_stamp(entry->path.text);
    ShardStatus status = {SHARD_CHANGED};
    if (entry->number >= 0 && !shard_inspect(layout, layout_shard_of(layout, entry->split, entry->number),
                                             READ_SEAL, &status, error))
        return false;
    bool is_ours = strcmp(status.seal.fingerprint, layout->fingerprint) == 0;
    return report(check, entry->relative.text,
                  is_ours ? "misnumbered: the dataset has no shard of this name"
                          : "foreign: not a shard of this dataset",
                  status.seal.bytes ? remedy_for(status.state) : MEND_BY_HAND, stamp, error);
}

static bool report_summaries(Verification *check, Error *error) {
    static const char *const troubles[] = {
        [MANIFEST_MISSING] = "missing, so the dataset is not finished",
        [MANIFEST_UNREADABLE] = "corrupt",
        [MANIFEST_OTHER] = "does not agree with " CONFIG_FILE " on the fingerprint or the samples",
        [MANIFEST_LACKS_FILE] = "one of the files that it lists (such as " STATS_FILE ", " PREVIEW_FILE
                                " or " CARD_FILE ") is missing",
        [MANIFEST_STALE] = "does not agree with the shards",
    };
    const Inspection *inspection = &check->inspection;
    if (check->wrong_file && !report(check, check->wrong_file, check->wrong.message, MEND_BY_RERUN, 0, error))
        return false;
    ManifestState manifest = manifest_check(&check->layout, inspection->seals);
    if (manifest != MANIFEST_CURRENT)
        return report(check, MANIFEST_FILE, troubles[manifest], MEND_BY_RERUN, 0, error);
    return inspection->sound_shards < check->layout.shard_count ||
           finish_stats_are_current(&check->layout, inspection->seals) ||
           report(check, STATS_FILE, "does not agree with the shards; move it away", MEND_BY_RERUN, 0, error);
}

// A shard that fails is no longer sound, and is reported with the others.
static bool resolve_sample(Verification *check, Resolver *resolver, int64_t number, double *worst,
                           int64_t *done, Error *error) {
    const Layout *layout = &check->layout;
    Split split = samples_locate(layout->samples, &number);
    Finding *finding =
        &check->inspection.findings[layout_position(layout, split, number / layout->samples_per_shard)];
    Verdict verdict;
    if (finding->trouble.length) return true;
    if (!resolver_judge(resolver, split, number, &verdict, error)) return false;
    if (!(verdict.distance <= *worst)) *worst = verdict.distance;
    ++*done;
    if (verdict.is_right) return true;
    if (check->lacks_inputs)
        return error_set(
            error, ERROR_RUN,
            "%s sample %" PRId64
            " is %.2e from the solution of its stored start, which may only be coarser than the true one; "
            "--resolve needs the input files to judge it: %.1500s",
            split_names[split], number, verdict.distance, check->inputs.message);
    check->inspection.sound_shards--;
    text_printf(&finding->trouble,
                "wrong: %s sample %" PRId64
                " is %.2e from its float64 solution, and rounding does not explain it",
                split_names[split], number, verdict.distance);
    return !finding->trouble.failed || error_no_memory(error);
}

// The samples are spread evenly over the dataset.
static bool resolve(Verification *check, Error *error) {
    int64_t total = samples_total(check->layout.samples), done = 0;
    int64_t count = check->options.to_resolve < total ? check->options.to_resolve : total;
    if (!count || !check->inspection.sound_shards) return true;
    if (!check->layout.ensemble)
        return error_set(error, ERROR_RUN,
                         "--resolve needs the dataset's own " CONFIG_FILE " and " PLAN_FILE);
    double worst = 0, stride = (double)(total - 1) / fmax((double)count - 1, 1);
    stage_begin(check->options.stage, "solving again in float64", count);
    Resolver *resolver = resolver_open(
        &check->layout,
        check->with_inputs && !check->lacks_inputs ? check->with_inputs : check->layout.ensemble,
        check->lacks_inputs ? &check->inputs : NULL, &check->options.hardware, error);
    bool ok = resolver != NULL;
    for (int64_t k = 0; ok && k < count; k++) {
        ok = resolve_sample(check, resolver, llround((double)k * stride), &worst, &done, error);
        stage_advance(check->options.stage, 1);
    }
    if (ok)
        text_printf(check->lines,
                    "re-solved %" PRId64 " sample%s in float64: the largest relative error is %.2e\n", done,
                    done == 1 ? "" : "s", worst);
    resolver_close(resolver);
    return ok;
}

static bool conclude(Verification *check, Error *error) {
    const char *directory = check->layout.directory, *plural = check->problems == 1 ? "" : "s";
    int64_t samples = samples_total(check->layout.samples), shards = check->layout.shard_count;
    if (!check->problems && check->leaks.length)
        return error_set(error, ERROR_RUN,
                         "the splits of %.1000s share samples: %.800s; let the config draw more at random, "
                         "and make the dataset anew with --overwrite",
                         directory, text_get(&check->leaks));
    if (!check->problems && !check->options.is_quiet)
        text_printf(check->lines, "%s is complete and intact: %" PRId64 " sample%s in %" PRId64 " shard%s\n",
                    directory, samples, samples == 1 ? "" : "s", shards, shards == 1 ? "" : "s");
    if (!check->problems) return true;
    if (catalog_is_of_other_revision(check->catalog))
        return error_set(error, ERROR_RUN,
                         "%" PRId64 " problem%s. This gen cannot mend %.1000s: %.300s; repair it with that "
                         "version, or make it anew with --overwrite",
                         check->problems, plural, directory, catalog_maker(check->catalog).text);
    Text steps = {0};
    if (check->wrong_file)
        text_printf(&steps, "check that %s is this dataset's, and remove it if it is not; then ",
                    check->wrong_file);
    else if (check->left[MEND_BY_HAND])
        text_add(&steps, "check that " CONFIG_FILE " is this dataset's, and move away the files that gen did "
                         "not write, cannot read, or that were edited; then ");
    if (check->lacks_inputs)
        text_printf(&steps,
                    "put back the input files, since no shard can be made without them (%.400s); then ",
                    check->inputs.message);
    if (check->left[MEND_BY_REMOVAL] || check->left[MEND_BY_RENAMING])
        text_add(&steps, "remove the damaged shards with `gen verify --repair`, then ");
    error_write(error, ERROR_RUN,
                "%" PRId64
                " problem%s in %.350s. To repair it, %srun gen again: the same command as before, or with "
                "--config %.350s/" CONFIG_FILE " --output %.350s",
                check->problems, plural, directory, text_get(&steps), directory, directory);
    text_free(&steps);
    return false;
}

static bool is_same_folder(const Verification *check, Error *error) {
    return !check->layout.ensemble || identity_check(&check->layout, SAME_COUNTS, error);
}

static bool restarts_entries(const cJSON *node) {
    const char *entries = lookup_string(node, "entries");
    for (const cJSON *child = node ? node->child : NULL; child; child = child->next)
        if (restarts_entries(child)) return true;
    return entries && strcmp(entries, "restart") == 0;
}

// Splits may share samples if the config asks for that. Version 1 did not promise to keep them apart.
static bool find_duplicates(Verification *check, Error *error) {
    Listener listener = check->options.hardware.listener;
    Text within = {0};
    stage_begin(check->options.stage, "looking for equal samples", 0);
    bool ok = inspection_find_duplicates(&check->inspection, &within, &check->leaks, error);
    if (within.length)
        listener_tell(listener, NOTICE_WARNING,
                      "%s; if that is not meant, let the config draw more at random", text_get(&within));
    if (check->leaks.length &&
        (check->catalog->provenance.revision == 1 || restarts_entries(check->catalog->config))) {
        listener_tell(listener, NOTICE_WARNING, "%s, so a score on those says nothing of new data",
                      text_get(&check->leaks));
        text_free(&check->leaks);
    }
    text_free(&within);
    return ok;
}

static bool check_all(Verification *check, Error *error) {
    const VerifyOptions *options = &check->options;
    int threads = options->hardware.threads ? options->hardware.threads : host_processors();
    if (!inspection_run(&check->inspection, &check->layout, threads, options->stage, error)) return false;
    if (!find_duplicates(check, error)) return false;
    stage_begin(options->stage, "reading the input files", 0);
    if (options->repairs || options->to_resolve) open_inputs(check);
    // Whatever keeps samples from being solved again must not hide the damage that was found.
    Error unresolved;
    bool resolved = resolve(check, &unresolved);
    if (!is_same_folder(check, error) || !report_shards(check, error) ||
        !layout_list(&check->layout, report_stray, check, error) || !report_summaries(check, error) ||
        !is_same_folder(check, error))
        return false;
    if (!resolved && check->problems)
        listener_tell(options->hardware.listener, NOTICE_WARNING, "%s", unresolved.message);
    if (!resolved && !check->problems) *error = unresolved;
    return (resolved || check->problems) && conclude(check, error);
}

// Only the revision that made a dataset can make its samples again.
static bool verify_catalog(Catalog *catalog, const VerifyOptions *options, Text *lines, Error *error) {
    bool is_other = catalog_is_of_other_revision(catalog);
    if (is_other && (options->repairs || options->to_resolve))
        return error_set(
            error, ERROR_USAGE,
            "%s %.1000s: %.300s; use that version, or leave the option out to check the files alone",
            options->repairs ? "--repair cannot mend" : "--resolve cannot solve the samples of",
            catalog->layout.directory, catalog_maker(catalog).text);
    if (!catalog_describe(catalog, error)) return false;
    Verification check = {catalog, catalog->layout, *options, lines};
    Ensemble *ensemble = is_other ? NULL : catalog_ensemble(catalog, &check.wrong_file, &check.wrong);
    if (ensemble) check.layout = layout_make(ensemble, catalog->layout.directory);
    bool ok = check_all(&check, error);
    text_free(&check.leaks);
    inspection_free(&check.inspection);
    ensemble_free(check.with_inputs);
    ensemble_free(ensemble);
    return ok;
}

bool verify_dataset(const char *directory, const VerifyOptions *options, Text *lines, Error *error) {
    Catalog *catalog = catalog_read(directory, error);
    bool ok = catalog && verify_catalog(catalog, options, lines, error);
    catalog_free(catalog);
    return ok;
}
