#include "generator/dataset/verification.h"

#include "generator/dataset/catalog.h"
#include "generator/dataset/diagnosis.h"
#include "generator/dataset/finish.h"
#include "generator/dataset/identity.h"
#include "generator/dataset/inspection.h"
#include "generator/dataset/readme.h"
#include "generator/dataset/resolve.h"
#include "kernels/cpu/host.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct {
    Layout layout; // has an ensemble only if this gen could add to the folder
    VerifyOptions options;
    const Provenance *provenance;
    // In a folder of this revision: the one of config.json and plan.json that is wrong, if any, and how.
    const char *wrong_file;
    Error wrong;
    Inspection inspection;
    // Whether the layout can be believed against a shard that says otherwise.
    bool trusts_config;
    bool trusts_counts; // likewise for its `samples`, which only a manifest can confirm
    int64_t problems, removable, removed, by_hand;
    Split split; // being listed
    Text lines;
} Verification;

static bool print_lines(Verification *check, Error *error) {
    bool ok = check->options.print(check->options.context, &check->lines, error);
    check->lines = (Text){0};
    return ok;
}

typedef enum { REPAIR_BY_RERUN, REPAIR_BY_REMOVAL, REPAIR_BY_HAND } Repair;

static bool is_to_remove(const Verification *check, Repair repair) {
    return check->options.repairs && check->layout.ensemble && repair == REPAIR_BY_REMOVAL;
}

// `name` is relative to the dataset. Removing a file removes the manifest first, as the dataset is then
// incomplete.
static bool report(Verification *check, const char *name, const char *trouble, Repair repair, Error *error) {
    bool removes = is_to_remove(check, repair);
    Path path = layout_file(&check->layout, name);
    check->problems++;
    check->removable += repair == REPAIR_BY_REMOVAL;
    check->by_hand += repair == REPAIR_BY_HAND;
    check->removed += removes;
    if (removes && !identity_remove(&check->layout, name, error)) return false;
    text_printf(&check->lines, "%s: %s%s\n", path.text, trouble, removes ? " (removed)" : "");
    return print_lines(check, error);
}

static Repair repair_for(const Verification *check, ShardState state) {
    if (state == SHARD_MISSING) return REPAIR_BY_RERUN;
    if (state == SHARD_WHOLE) return REPAIR_BY_HAND; // it could not be read
    if (state == SHARD_LONG && !check->trusts_counts) return REPAIR_BY_HAND;
    return state == SHARD_FOREIGN && !check->trusts_config ? REPAIR_BY_HAND : REPAIR_BY_REMOVAL;
}

// A shard that was made again since it was read must not be removed.
static bool require_unchanged(const Verification *check, int64_t position, Error *error) {
    Path path = layout_shard_path(&check->layout, layout_shard(&check->layout, position));
    return disk_stamp(path.text) == check->inspection.stamps[position] ||
           error_set(
               error, ERROR_RUN,
               "%.1500s changed while it was being checked; run `gen verify` again once nothing writes there",
               path.text);
}

static bool report_shards(Verification *check, Error *error) {
    for (int64_t position = 0; position < check->layout.shard_count; position++) {
        Finding *finding = &check->inspection.findings[position];
        Shard shard = layout_shard(&check->layout, position);
        if (!finding->trouble.length) continue;
        if (finding->state == SHARD_CORRUPT && !finding->names_samples)
            diagnose_shard(&check->layout, shard, &finding->trouble);
        if (is_to_remove(check, repair_for(check, finding->state)) &&
            !require_unchanged(check, position, error))
            return false;
        if (!report(check, layout_shard_name(&check->layout, shard).text, text_get(&finding->trouble),
                    repair_for(check, finding->state), error))
            return false;
    }
    return true;
}

// Loaders that take every HDF5 file in a split's folder would read these too.
static bool report_stray(void *context, const char *name, Error *error) {
    Verification *check = context;
    const Layout *layout = &check->layout;
    const char *suffix = strrchr(name, '.');
    if (name[0] == '.' || !suffix || (strcmp(suffix, ".h5") != 0 && strcmp(suffix, ".hdf5") != 0) ||
        layout_position(layout, check->split, layout_shard_number(layout, name)) >= 0)
        return true;
    Path relative = path_printf("data/%s/%s", split_names[check->split], name);
    Seal seal = {0};
    bool is_gens = seal_marks_own_file(layout_file(layout, relative.text).text, &seal);
    bool is_ours = is_gens && strcmp(seal.fingerprint, layout->fingerprint) == 0;
    bool lies_beyond = is_ours && seal.first == layout_shard_number(layout, name) * layout->samples_per_shard;
    bool is_trusted = lies_beyond ? check->trusts_counts : check->trusts_config;
    return report(check, relative.text,
                  is_ours ? "misnumbered: the dataset has no shard of this name"
                          : "foreign: not a shard of this dataset",
                  is_gens && is_trusted ? REPAIR_BY_REMOVAL : REPAIR_BY_HAND, error);
}

static bool report_strays(Verification *check, Error *error) {
    for (check->split = 0; check->split < SPLIT_COUNT; check->split++)
        if (!disk_list(layout_folder(&check->layout, check->split).text, report_stray, check, error))
            return false;
    return true;
}

static bool report_summaries(Verification *check, ManifestState manifest, Error *error) {
    static const char *const troubles[] = {
        [MANIFEST_MISSING] = "missing, so the dataset is not finished",
        [MANIFEST_UNREADABLE] = "corrupt",
        [MANIFEST_OTHER] = "does not agree with " CONFIG_FILE " on the fingerprint or the samples",
        [MANIFEST_LACKS_FILE] = "one of the files that it lists (such as " STATS_FILE ", " PREVIEW_FILE
                                " or " CARD_FILE ") is missing",
        [MANIFEST_STALE] = "does not agree with the shards",
    };
    const Inspection *inspection = &check->inspection;
    if (check->wrong_file && !report(check, check->wrong_file, check->wrong.message, REPAIR_BY_RERUN, error))
        return false;
    if (manifest != MANIFEST_CURRENT)
        return report(check, MANIFEST_FILE, troubles[manifest], REPAIR_BY_RERUN, error);
    if (inspection->sound_shards < check->layout.shard_count ||
        finish_stats_are_current(&check->layout, inspection->seals))
        return true;
    return report(check, STATS_FILE, "does not agree with the shards", REPAIR_BY_RERUN, error);
}

static bool warn_of_duplicates(const Verification *check, Error *error) {
    Text warning = {0};
    bool ok = inspection_find_duplicates(&check->inspection, &warning, error);
    if (ok && warning.length)
        listener_tell(check->options.fleet.listener, NOTICE_WARNING, "%s", text_get(&warning));
    text_free(&warning);
    return ok;
}

static void warn_of_edited_card(const Verification *check) {
    if (disk_exists(layout_file(&check->layout, SPARE_CARD_FILE).text))
        listener_tell(check->options.fleet.listener, NOTICE_WARNING,
                      "%s/" CARD_FILE
                      " was edited, and its facts may be out of date; take them from " SPARE_CARD_FILE
                      ", then remove that file",
                      check->layout.directory);
}

// A shard that fails is no longer sound, and is reported with the others.
static bool resolve_sample(Verification *check, Resolver *resolver, SamplePlace place, double *distance,
                           Error *error) {
    if (!resolver_distance(resolver, place.shard, place.row, distance, error)) return false;
    if (*distance <= resolver->tolerance) return true;
    Finding *finding = &check->inspection.findings[place.position];
    *finding = (Finding){SHARD_CORRUPT, .names_samples = true};
    text_printf(&finding->trouble,
                "wrong: %s sample %" PRId64 " is %.2e from its float64 solution, and rounding explains %.1e",
                split_names[place.shard.split], place.shard.first + place.row, *distance,
                resolver->tolerance);
    check->inspection.sound_shards--;
    return !finding->trouble.failed || error_no_memory(error);
}

// The samples are spread evenly over the dataset.
static bool resolve(Verification *check, int64_t wanted, Error *error) {
    int64_t total = layout_total_samples(&check->layout), count = wanted < total ? wanted : total, done = 0;
    if (!count || !check->inspection.sound_shards) return true;
    if (!check->layout.ensemble)
        return error_set(error, ERROR_RUN,
                         "--resolve needs the dataset's own " CONFIG_FILE " and " PLAN_FILE);
    Resolver resolver;
    double worst = 0;
    stage_begin(check->options.stage, "solving again in float64", count);
    bool ok = resolver_open(&resolver, &check->layout, &check->options.fleet, error);
    for (int64_t k = 0; ok && k < count; k++) {
        int64_t number = llround((double)k * (double)(total - 1) / fmax((double)count - 1, 1));
        SamplePlace place = inspection_place(&check->inspection, number);
        if (!inspection_is_sound(&check->inspection, place.position)) continue;
        double distance = 0;
        ok = resolve_sample(check, &resolver, place, &distance, error);
        if (isnan(distance) || distance > worst) worst = distance;
        done++;
        stage_advance(check->options.stage, 1);
    }
    if (ok)
        text_printf(&check->lines,
                    "re-solved %" PRId64 " sample%s in float64: the largest relative error is %.2e\n", done,
                    done == 1 ? "" : "s", worst);
    resolver_close(&resolver);
    return ok;
}

// Only the version that made a dataset can make its samples again.
static bool fail_for_revision(const Verification *check, ErrorKind kind, const char *what, const char *remedy,
                              Error *error) {
    Text maker = {0};
    provenance_describe(check->provenance, &maker);
    error_write(error, kind, "%s %.1000s: %s; %s", what, check->layout.directory, text_get(&maker), remedy);
    text_free(&maker);
    return false;
}

static bool conclude(Verification *check, Error *error) {
    const char *directory = check->layout.directory;
    int64_t samples = layout_total_samples(&check->layout), shards = check->layout.shard_count;
    if (!check->problems && !check->options.is_quiet)
        text_printf(&check->lines, "%s is complete and intact: %" PRId64 " sample%s in %" PRId64 " shard%s\n",
                    directory, samples, samples == 1 ? "" : "s", shards, shards == 1 ? "" : "s");
    if (!check->problems) return print_lines(check, error);
    if (provenance_is_other(check->provenance))
        return fail_for_revision(check, ERROR_RUN,
                                 path_printf("%" PRId64 " problem%s. This gen cannot mend", check->problems,
                                             check->problems == 1 ? "" : "s")
                                     .text,
                                 "repair it with that version, or make it anew with --overwrite", error);
    Text steps = {0};
    if (check->wrong_file)
        text_printf(&steps, "check that %s is this dataset's, and remove it if it is not; then ",
                    check->wrong_file);
    else if (check->by_hand)
        text_add(&steps, check->trusts_counts
                             ? "move away the files that gen did not write or cannot read, then "
                             : "check that " CONFIG_FILE
                               " is this dataset's, and move away what is not; then ");
    if (check->removable > check->removed)
        text_add(&steps, "remove the damaged shards with `gen verify --repair`, then ");
    error_write(
        error, ERROR_RUN,
        "%" PRId64 " problem%s in %.500s. To repair it, %srun gen again: the same command as before, or with "
        "--config %.500s/" CONFIG_FILE " --output %.500s",
        check->problems, check->problems == 1 ? "" : "s", directory, text_get(&steps), directory, directory);
    text_free(&steps);
    return false;
}

static bool is_same_folder(const Verification *check, Error *error) {
    return !check->layout.ensemble || identity_check(&check->layout, SAME_COUNTS, error);
}

static bool check_all(Verification *check, Error *error) {
    const Inspection *inspection = &check->inspection;
    int threads = check->options.fleet.threads ? check->options.fleet.threads : host_processors();
    if (!inspection_run(&check->inspection, &check->layout, threads, check->options.stage, error))
        return false;
    ManifestState manifest = manifest_check(&check->layout, inspection->seals);
    check->trusts_counts = manifest > MANIFEST_OTHER;
    check->trusts_config =
        check->trusts_counts || (manifest != MANIFEST_OTHER && inspection->sound_shards > 0);
    stage_begin(check->options.stage, "looking for equal samples", 0);
    if (!warn_of_duplicates(check, error)) return false;
    warn_of_edited_card(check);
    // Whatever keeps samples from being solved again must not hide the damage that was found.
    Error unresolved;
    bool resolved = resolve(check, check->options.to_resolve, &unresolved);
    if (!is_same_folder(check, error) || !print_lines(check, error) || !report_shards(check, error) ||
        !report_strays(check, error) || !report_summaries(check, manifest, error) ||
        !is_same_folder(check, error))
        return false;
    if (!resolved && check->problems)
        listener_tell(check->options.fleet.listener, NOTICE_WARNING, "%s", unresolved.message);
    if (!resolved && !check->problems) *error = unresolved;
    return (resolved || check->problems) && conclude(check, error);
}

static Ensemble *load_ensemble(Verification *check) {
    const char *directory = check->layout.directory;
    PlanFile plan;
    check->wrong_file = PLAN_FILE;
    if (!plan_file_read(directory, &plan, &check->wrong)) return NULL;
    if (plan.state != PLAN_SOUND || strcmp(plan.fingerprint, check->layout.fingerprint) != 0) {
        error_write(&check->wrong, ERROR_RUN, "%s",
                    plan.state == PLAN_ABSENT ? "missing" : "damaged, or another dataset's");
        return NULL;
    }
    check->wrong_file = CONFIG_FILE;
    Ensemble *ensemble = identity_load_config(directory, &check->wrong);
    if (!ensemble) return NULL;
    error_write(&check->wrong, ERROR_RUN,
                "does not agree with " PLAN_FILE " and " MANIFEST_FILE " on the fingerprint or the samples");
    bool agrees = plan_file_serves(&plan, ensemble) &&
                  memcmp(ensemble->samples, check->layout.samples, sizeof ensemble->samples) == 0;
    if (agrees) check->wrong_file = PLAN_FILE;
    if (!agrees || !plan_file_adopt(&plan, ensemble, &check->wrong)) {
        ensemble_free(ensemble);
        return NULL;
    }
    check->wrong_file = NULL;
    return ensemble;
}

static bool verify_catalog(Catalog *catalog, const VerifyOptions *options, Error *error) {
    Verification check = {catalog->layout, *options, &catalog->provenance};
    bool is_other = provenance_is_other(&catalog->provenance);
    if (is_other && (options->repairs || options->to_resolve))
        return fail_for_revision(&check, ERROR_USAGE,
                                 options->repairs ? "--repair cannot mend"
                                                  : "--resolve cannot solve the samples of",
                                 "use that version, or leave the option out to check the files alone", error);
    if (!catalog_describe(catalog, error)) return false;
    Ensemble *ensemble = is_other ? NULL : load_ensemble(&check);
    check.layout = ensemble ? layout_make(ensemble, catalog->layout.directory) : catalog->layout;
    bool ok = check_all(&check, error);
    text_free(&check.lines);
    inspection_free(&check.inspection);
    ensemble_free(ensemble);
    return ok;
}

bool verify_dataset(const char *directory, const VerifyOptions *options, Error *error) {
    Catalog *catalog = catalog_read(directory, error);
    bool ok = catalog && verify_catalog(catalog, options, error);
    catalog_free(catalog);
    return ok;
}
