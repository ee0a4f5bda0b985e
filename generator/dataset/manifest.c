#include "generator/dataset/manifest.h"

#include "generator/ensemble/plan_json.h"
#include "generator/ensemble/survey/survey.h"
#include "generator/version.h"

#include <stdio.h>

// ---- Writing

// Opens either file's object, with the members that both have.
static JsonWriter begin_file(const Ensemble *ensemble, Text *text) {
    JsonWriter json = {text};
    json_begin_object(&json, NULL, JSON_INDENTED);
    json_write_integer(&json, "revision", NUMERICS_REVISION);
    json_write_string(&json, "generator_version", WAVEGEN_VERSION);
    json_write_string(&json, "name", ensemble->name);
    json_write_string(&json, "fingerprint", ensemble->fingerprint);
    plan_write(&ensemble->problem.plan, &json, "plan");
    label_error_write(&ensemble->label_error, &json);
    return json;
}

void plan_file_render(const Ensemble *ensemble, Text *text) {
    JsonWriter json = begin_file(ensemble, text);
    json_write_string(&json, "config_hash", ensemble->config_hash);
    json_end(&json);
    text_add(text, "\n");
}

// The names of the first `count` channels, or of those among them that belong to `only`.
static void write_channels(JsonWriter *json, const char *key, const Dataset *dataset, int count,
                           const Output *only) {
    json_begin_list(json, key, JSON_INLINE);
    for (const Channel *channel = dataset->channels; channel < dataset->channels + count; channel++)
        if (!only || &dataset->outputs[channel->field] == only) json_write_string(json, NULL, channel->name);
    json_end(json);
}

static void write_outputs(JsonWriter *json, const Dataset *dataset) {
    const char *names[MAX_OUTPUTS], *axes[MAX_OUTPUT_RANK];
    const Output *target = dataset_target(dataset);
    json_begin_list(json, "outputs", JSON_INDENTED);
    for (int o = 0; o < dataset->output_count; o++) {
        const Output *output = &dataset->outputs[o];
        for (int a = 0; a < output->rank; a++) axes[a] = axis_names[output->axes[a]];
        json_begin_object(json, NULL, JSON_INLINE);
        json_write_string(json, "name", names[o] = output->name);
        json_write_string(json, "path", output_path(output).text);
        json_write_string(json, "role", role_names[output->role]);
        json_write_strings(json, "axes", axes, output->rank);
        json_write_ints(json, "shape", output->shape, output->rank);
        write_channels(json, "channels", dataset, dataset->channel_count, output);
        json_end(json);
    }
    json_end(json);
    json_write_strings(json, "fields", names, dataset->output_count);
    write_channels(json, "input_channels", dataset, dataset->input_count, NULL);
    write_channels(json, "target_channels", dataset, target ? dataset->channel_count : dataset->target_count,
                   target);
}

void manifest_write_problem(JsonWriter *json, const Ensemble *ensemble, NumberType dtype) {
    const Problem *problem = &ensemble->problem;
    json_write_ints(json, "shape", problem->stored_shape, problem->dims);
    json_write_integer(json, "frames", dataset_of(ensemble).outputs[0].time_varying ? problem->frames : 0);
    json_write_string(json, "dtype", number_type_names[dtype]);
    json_write_string(json, "compression", ensemble->compression == COMPRESSION_GZIP ? "gzip" : "none");
    json_write_number(json, "dt", problem->dt);
    if (problem_spacings(problem) > 1)
        json_write_numbers(json, "spacing", problem->spacing, problem->dims);
    else
        json_write_number(json, "spacing", problem->spacing[0]);
    json_write_integer(json, "steps", problem->steps);
    survey_write_json(json, ensemble);
    if (problem_is_vector(problem)) json_write_integer(json, "force_columns", problem->dims);
}

static void write_shards(JsonWriter *json, const Dataset *dataset, const Seal *seals) {
    int64_t bytes = 0;
    json_begin_list(json, "shards", JSON_INDENTED);
    FOR_SHARDS (shard, dataset) {
        json_begin_object(json, NULL, JSON_INLINE);
        json_write_string(json, "path", shard_name(dataset, shard).text);
        json_write_string(json, "split", split_names[shard.split]);
        json_write_integer(json, "first", shard.first);
        json_write_integer(json, "count", shard.count);
        json_write_integer(json, "bytes", seals[shard.position].bytes);
        json_write_integer(json, "crc32", seals[shard.position].file_crc);
        json_end(json);
        bytes += seals[shard.position].bytes;
    }
    json_end(json);
    json_write_integer(json, "bytes", bytes);
}

void manifest_render(const Dataset *dataset, const Seal *seals, bool has_preview, Text *text) {
    const Ensemble *ensemble = dataset->ensemble;
    const char *files[] = {CONFIG_FILE, PLAN_FILE, dataset->samples[SPLIT_TRAIN] ? STATS_FILE : NULL,
                           has_preview ? PREVIEW_FILE : NULL, CARD_FILE};
    JsonWriter json = begin_file(ensemble, text);
    json_write_number(&json, "tolerance", ensemble->problem.tolerance);
    json_write_integer(&json, "format_version", dataset->format_version);
    samples_write(&json, dataset->samples);
    json_write_integer(&json, "samples_per_shard", dataset->samples_per_shard);
    manifest_write_problem(&json, ensemble, dataset->dtype);
    json_write_bool(&json, "frame_checksums", dataset->checked_frames > 0);
    write_outputs(&json, dataset);
    json_begin_list(&json, "families", JSON_INLINE);
    for (int f = 0; f < ensemble->family_count; f++)
        json_write_string(&json, NULL, ensemble->families[f].name);
    json_end(&json);
    json_begin_list(&json, "files", JSON_INLINE);
    for (int f = 0; f < COUNT_OF(files); f++)
        if (files[f]) json_write_string(&json, NULL, files[f]);
    json_end(&json);
    write_shards(&json, dataset, seals);
    json_end(&json);
    text_add(text, "\n");
}

// ---- Reading

bool provenance_read_name(const cJSON *root, Provenance *made) {
    const char *name = lookup_string(root, "name");
    return name && name[0] && !strchr(name, '/') &&
           node_phrase(lookup(root, "name"), made->name, sizeof made->name);
}

// Versions 1.0 and 1.1 name no revision. Version 1.0 has no largest label error, and its mean could be far
// too low. Version 1.1 may have only a lower bound.
static bool provenance_read(const cJSON *root, Provenance *made) {
    const cJSON *revision = lookup(root, "revision");
    double least = lookup_number(root, "label_error_at_least");
    Provenance read = {.revision = 1};
    if (!label_error_read(root, &read.label_error)) {
        read.label_error = (LabelError){.method = "the manifest has no reliable figure"};
        if (least >= 0)
            (void)snprintf(read.label_error.method, sizeof read.label_error.method, "it is at least %.3g%%",
                           100 * least);
    }
    (void)provenance_read_name(root, &read); // or it stays empty
    bool ok = (!revision || node_int(revision, 1, INT_MAX, &read.revision)) &&
              node_phrase(lookup(root, "generator_version"), read.version, sizeof read.version) &&
              node_phrase(lookup(root, "fingerprint"), read.fingerprint, sizeof read.fingerprint);
    if (ok) *made = read;
    return ok;
}

// The fingerprint hashes the plan, and so shows any change to one of its numbers.
bool plan_file_read(OpenFolder folder, PlanFile *file, Error *error) {
    enum { MOST_BYTES = 1 << 16 };
    SCOPED(text_free) Text text = {0};
    *file = (PlanFile){PLAN_ABSENT};
    if (!disk_read_in(folder, PLAN_FILE, MOST_BYTES, &text)) {
        int cause = errno;
        return disk_is_gone(cause) || cause == ENOTDIR ||
               disk_fail_with(error, "read", path_printf("%s/" PLAN_FILE, folder.path).text, cause);
    }
    if (text.failed) return error_no_memory(error);
    SCOPED(json_release) cJSON *root = cJSON_Parse(text_get(&text));
    bool is_gens = lookup(root, "revision") && provenance_read(root, &file->made);
    file->state = is_gens && file->made.revision != NUMERICS_REVISION ? PLAN_OF_OTHER_REVISION : PLAN_DAMAGED;
    if (file->made.revision != NUMERICS_REVISION || !file->made.name[0] ||
        !node_phrase(lookup(root, "config_hash"), file->config_hash, sizeof file->config_hash) ||
        !plan_read(lookup(root, "plan"), &file->plan) || !label_error_read(root, &file->made.label_error))
        return true;
    Fingerprint expected;
    if (!fingerprint_make(file->config_hash, &file->plan, expected, error)) return false;
    if (strcmp(expected, file->made.fingerprint) == 0) file->state = PLAN_SOUND;
    return true;
}

bool plan_file_serves(const PlanFile *file, const Ensemble *ensemble) {
    return file->state == PLAN_SOUND && strcmp(file->config_hash, ensemble->config_hash) == 0;
}

bool plan_file_adopt(const PlanFile *file, Ensemble *ensemble, Error *error) {
    if (!plan_file_serves(file, ensemble)) return true;
    const char *fault = plan_check(&file->plan, &ensemble->problem);
    if (fault)
        return error_set(error, ERROR_RUN, PLAN_FILE " is damaged; remove it and run again (%s)", fault);
    return ensemble_adopt_plan(ensemble, &file->plan, &file->made.label_error, error);
}

bool manifest_read(const cJSON *manifest, Provenance *made) {
    return cJSON_IsArray(lookup(manifest, "shards")) && provenance_read(manifest, made);
}

static bool has_number(const cJSON *object, const char *key, int64_t value) {
    return lookup_number(object, key) == (double)value;
}

bool manifest_lists_shards(const cJSON *manifest, const Dataset *dataset, const Seal *seals) {
    const cJSON *entry = cJSON_GetArrayItem(lookup(manifest, "shards"), 0);
    FOR_SHARDS (shard, dataset) {
        Seal seal = seals ? seals[shard.position] : (Seal){0};
        if (!entry || !has_string(entry, "path", shard_name(dataset, shard).text) ||
            !has_string(entry, "split", split_names[shard.split]) ||
            !has_number(entry, "first", shard.first) || !has_number(entry, "count", shard.count) ||
            (seal.bytes &&
             !(has_number(entry, "bytes", seal.bytes) && has_number(entry, "crc32", seal.file_crc))))
            return false;
        entry = entry->next;
    }
    return !entry;
}

const char *manifest_fault(const Dataset *dataset, const Seal *seals) {
    Path path = dataset_file(dataset, MANIFEST_FILE);
    if (!disk_exists(path.text)) return "missing, so the dataset is not finished";
    SCOPED(json_release) cJSON *manifest = json_read_file(path.text);
    const cJSON *files = lookup(manifest, "files"), *file = NULL;
    int64_t samples[SPLIT_COUNT];
    if (!manifest_read(manifest, &(Provenance){0})) return "corrupt";
    if (!has_string(manifest, "fingerprint", dataset->fingerprint) || !samples_read(manifest, samples) ||
        memcmp(samples, dataset->samples, sizeof samples) != 0)
        return "does not agree with " CONFIG_FILE " on the fingerprint or the samples";
    if (seals && !manifest_lists_shards(manifest, dataset, seals)) return "does not agree with the shards";
    cJSON_ArrayForEach (file, files)
        if (!cJSON_IsString(file) || !disk_exists(dataset_file(dataset, file->valuestring).text))
            return "one of the files that it lists (such as " STATS_FILE ", " PREVIEW_FILE " or " CARD_FILE
                   ") is missing";
    return NULL;
}
