#include "generator/base/hash.h"
#include "generator/ensemble/files/file.h"
#include "generator/ensemble/media/medium.h"
#include "generator/ensemble/sections/sections.h"
#include "generator/ensemble/splits.h"
#include "generator/ensemble/survey/emitters.h"
#include "generator/version.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

// ---- Fingerprints

static bool hash_text(const Text *text, Fingerprint digits, Error *error) {
    uint64_t hash = hash_bytes(HASH_START, text_get(text), text->length);
    return (!text->failed && snprintf(digits, sizeof(Fingerprint), "%016" PRIx64, hash) > 0) ||
           error_no_memory(error);
}

bool fingerprint_make(const Fingerprint config_hash, const Plan *plan, Fingerprint fingerprint,
                      Error *error) {
    SCOPED(text_free) Text text = {0};
    text_add(&text, config_hash);
    plan_write(plan, &(JsonWriter){&text}, NULL);
    return hash_text(&text, fingerprint, error);
}

bool ensemble_adopt_plan(Ensemble *ensemble, const Plan *plan, const LabelError *label_error, Error *error) {
    ensemble->problem.plan = *plan;
    ensemble->label_error = *label_error;
    ensemble->has_plan = true;
    return fingerprint_make(ensemble->config_hash, plan, ensemble->fingerprint, error);
}

// ---- Loading

// The absolute folder of the config file, or the working directory for a config that has none.
static const char *find_folder(Reader *reader) {
    const char *path = reader->source->path, *slash = reader->source->text ? NULL : strrchr(path, '/');
    bool is_pipe = slash && (strncmp(path, "/dev/fd/", 8) == 0 || strcmp(path, "/dev/stdin") == 0);
    const char *folder =
        reader_printf(reader, "%.*s.", slash && !is_pipe ? (int)(slash - path) + 1 : 0, path);
    const char *absolute = realpath(folder, reader_allocate(reader, PATH_MAX, 1, NULL));
    return absolute ? absolute : folder;
}

// Leaves the node alone if the path is not UTF-8 or has control characters: config.json could not be read
// back.
static void set_if_printable(Reader *reader, cJSON *node, const char *path) {
    if (text_is_utf8(path, strlen(path)) && !strpbrk(path, "\b\f\n\r\t"))
        need_memory(reader, json_set_string(node, path));
}

static void make_paths_absolute(Reader *reader, cJSON *node) {
    if (json_marked(node, MARK_PATH))
        set_if_printable(reader, node, reader_input_path(reader, node->valuestring));
    for (cJSON *child = node->child; child; child = child->next) make_paths_absolute(reader, child);
}

static void print_resolved(Reader *reader) {
    Ensemble *ensemble = reader->ensemble;
    Text *hashed = reader_text(reader), *for_shards = reader_text(reader), *whole = reader_text(reader);
    text_printf(hashed, "revision %d ", NUMERICS_REVISION);
    json_print(hashed, reader->root, MARK_COSMETIC);
    need_memory(reader, hash_text(hashed, ensemble->config_hash, reader->error) &&
                            fingerprint_make(ensemble->config_hash, &ensemble->problem.plan,
                                             ensemble->fingerprint, reader->error));
    text_free(hashed);
    json_print(for_shards, reader->root, MARK_PER_RUN);
    ensemble->shard_config_json = reader_string(reader, for_shards);

    if (reader->source->directory) {
        ensemble->directory = reader_printf(reader, "%s", reader->source->directory);
        set_if_printable(reader, json_get(reader->root, "output.directory"), ensemble->directory);
    }
    make_paths_absolute(reader, reader->root);
    cJSON_DeleteItemFromObject(reader->root, "$schema"); // a relative one would point nowhere
    json_print_file(whole, reader->root, 0);
    ensemble->config_json = reader_string(reader, whole);
}

static void read_config(Reader *reader) {
    Ensemble *ensemble = reader->ensemble;
    reader->folder = find_folder(reader);
    // A caller who brings arrays needs no count of samples, and no family.
    bool lacks_count =
        ensemble->takes_arrays && cJSON_IsObject(reader->root) && !json_get(reader->root, "samples");
    if (lacks_count) reader_supply(reader, reader->root, "samples", "1");
    read_object(reader, reader->root, ensemble_keys, ensemble);
    if (lacks_count) cJSON_DeleteItemFromObject(reader->root, "samples");
    if (!ensemble->family_count) { // it gets one, which serves all splits
        ensemble->families = reader_allocate(reader, 1, sizeof(Family), NULL);
        ensemble->families[ensemble->family_count++] = untyped_family(ensemble);
    }
    // No side cuts a generated source, so such a start does not jump where it is mirrored.
    ensemble->problem.is_start_generated = ensemble->families->part_count && !ensemble->reads_files;
    survey_finish(reader);
    files_divide_entries(reader);
    splits_divide(reader);
    files_check_counts(reader);
    print_resolved(reader);
}

static bool try_reading(Reader *reader) {
    if (setjmp(reader->escape)) return false;
    read_config(reader);
    return true;
}

Ensemble *ensemble_load(const ConfigSource *source, Error *error) {
    if (source->directory && !source->directory[0])
        return error_write(error, ERROR_USAGE, "--output is empty; name a folder"), NULL;
    Ensemble *ensemble = calloc(1, sizeof *ensemble);
    if (!ensemble) return error_write_no_memory(error), NULL;
    ensemble->takes_arrays = source->takes_arrays;
    Reader reader = {ensemble, &ensemble->problem, &ensemble->storage, source, error, .family = -1};
    reader.root = ensemble->storage.root = source_parse(source, error);
    bool read = reader.root != NULL;
    for (int s = 0; read && cJSON_IsObject(reader.root) && s < source->setting_count; s++)
        read = json_apply_setting(reader.root, source->settings[s], error);
    read = read && try_reading(&reader);
    for (size_t at = 0; read && at < reader.warnings.length; at += strlen(reader.warnings.bytes + at) + 1)
        listener_tell(source->listener, NOTICE_WARNING, "%s", reader.warnings.bytes + at);
    text_free(&reader.warnings);
    if (!read) ensemble_free(ensemble);
    return read ? ensemble : NULL;
}

void ensemble_free(Ensemble *ensemble) {
    if (ensemble) storage_free(&ensemble->storage);
    free(ensemble);
}

// ---- What follows from an ensemble

const Part *ensemble_materials(const Ensemble *ensemble, int family) {
    const Part *own = ensemble->family_materials && family >= 0 ? ensemble->family_materials[family] : NULL;
    return own ? own : ensemble->materials;
}

int64_t samples_total(const int64_t samples[SPLIT_COUNT]) {
    return samples[SPLIT_TRAIN] + samples[SPLIT_VALID] + samples[SPLIT_TEST];
}

Split first_split(const int64_t samples[SPLIT_COUNT]) {
    return samples[SPLIT_TRAIN] ? SPLIT_TRAIN : samples[SPLIT_VALID] ? SPLIT_VALID : SPLIT_TEST;
}

bool sides_are_alike(const Problem *problem) {
    for (int side = 1; side < 2 * problem->dims; side++)
        if (problem->sides[side / 2][side % 2] != problem->sides[0][0]) return false;
    return true;
}

void ensemble_schema(Text *text) {
    schema_write(
        ensemble_keys, material_definitions,
        "'title': 'wavegen ensemble', 'anyOf': [{'required': ['shots']}, {'required': ['families']}], ",
        text);
}

void ensemble_difference(const Ensemble *here, const Ensemble *there, Text *text) {
    json_describe_difference(text, here->storage.root, there->storage.root);
}

void ensemble_print_tuned(const Ensemble *ensemble, double tolerance, Text *text) {
    const Problem *problem = &ensemble->problem;
    cJSON *root = cJSON_Duplicate(ensemble->storage.root, true);
    // The default Courant number follows the scheme and the order, and the stored times follow that.
    bool moves_times = !problem->frequency_count &&
                       (problem->scheme == SCHEME_CHEBYSHEV || problem->order > 2) &&
                       !json_get(root, "time.dt");
    SCOPED(text_free) Text courant = {0}, solver = {0};
    text_add(&courant, "time.courant=");
    text_add_number(&courant, ensemble->courant);
    text_add(&solver, "solver={\"tolerance\": ");
    text_add_number(&solver, tolerance);
    text_add(&solver, problem->precision == FLOAT64 ? ", \"precision\": \"float64\"}" : "}");
    text->failed |= !root || courant.failed || solver.failed ||
                    (moves_times && !json_apply_setting(root, courant.bytes, &(Error){0})) ||
                    !json_apply_setting(root, solver.bytes, &(Error){0});
    if (!text->failed) json_print_file(text, root, MARK_SUPPLIED);
    cJSON_Delete(root);
}
