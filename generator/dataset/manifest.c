#include "generator/dataset/manifest.h"

#include "generator/ensemble/plan_json.h"
#include "generator/version.h"

#include <stdio.h>
#include <string.h>

// The names of the first `count` channels, or of those among them that belong to `only`.
static void write_channels(JsonWriter *json, const char *key, const Layout *layout, int count,
                           const Output *only) {
    json_begin_list(json, key, JSON_INLINE);
    for (int c = 0; c < count; c++)
        if (!only || &layout->fields[layout->channels[c].field] == only)
            json_write_string(json, NULL, layout->channels[c].name);
    json_end(json);
}

static void write_outputs(JsonWriter *json, const Layout *layout) {
    const char *names[MAX_OUTPUTS], *axes[MAX_OUTPUT_RANK];
    for (int f = 0; f < layout->field_count; f++) names[f] = layout->fields[f].name;
    json_write_strings(json, "fields", names, layout->field_count);
    json_begin_list(json, "outputs", JSON_INDENTED);
    for (const Output *output = layout->fields; output < layout->fields + layout->field_count; output++) {
        for (int a = 0; a < output->rank; a++) axes[a] = axis_names[output->axes[a]];
        json_begin_object(json, NULL, JSON_INLINE);
        json_write_string(json, "name", output->name);
        json_write_string(json, "path", output_path(output).text);
        json_write_string(json, "role", role_names[output->role]);
        json_write_strings(json, "axes", axes, output->rank);
        json_write_ints(json, "shape", output->shape, output->rank);
        write_channels(json, "channels", layout, layout->channel_count, output);
        json_end(json);
    }
    json_end(json);
    const Output *target = layout_target(layout);
    write_channels(json, "input_channels", layout, layout->input_count, NULL);
    write_channels(json, "target_channels", layout, target ? layout->channel_count : layout->target_count,
                   target);
}

void manifest_write_problem(JsonWriter *json, const Ensemble *ensemble, NumberType dtype) {
    const Problem *problem = &ensemble->problem;
    json_write_ints(json, "shape", problem->stored_shape, problem->dims);
    json_write_integer(json, "frames", problem->shots ? 0 : problem->frames);
    json_write_string(json, "dtype", number_type_names[dtype]);
    json_write_string(json, "compression", ensemble->compression == COMPRESSION_GZIP ? "gzip" : "none");
    json_write_number(json, "dt", problem->dt);
    if (problem_spacings(problem) > 1)
        json_write_numbers(json, "spacing", problem->spacing, problem->dims);
    else
        json_write_number(json, "spacing", problem->spacing[0]);
    json_write_integer(json, "steps", problem->steps);
    if (problem_trace_rows(problem)) json_write_number(json, "trace_dt", problem_trace_time(problem, 1));
    if (problem->frequency_count)
        json_write_numbers(json, "frequencies", problem->frequencies, problem->frequency_count);
    json_write_integer(json, "source_rows", ensemble->source_rows);
    if (problem_is_vector(problem)) json_write_integer(json, "force_columns", problem->dims);
    json_write_integer(json, "receiver_rows", ensemble->receivers.are_drawn ? ensemble->receivers.count : 0);
}

static void write_shards(JsonWriter *json, const Layout *layout, const Seal *seals) {
    json_begin_list(json, "shards", JSON_INDENTED);
    for (int64_t position = 0; position < layout->shard_count; position++) {
        Shard shard = layout_shard(layout, position);
        json_begin_object(json, NULL, JSON_INLINE);
        json_write_string(json, "path", layout_shard_name(layout, shard).text);
        json_write_string(json, "split", split_names[shard.split]);
        json_write_integer(json, "first", shard.first);
        json_write_integer(json, "count", shard.count);
        json_write_integer(json, "bytes", seals[position].bytes);
        json_write_integer(json, "crc32", seals[position].file_crc);
        json_end(json);
    }
    json_end(json);
}

void manifest_render(const Layout *layout, const Seal *seals, bool has_preview, Text *text) {
    const Ensemble *ensemble = layout->ensemble;
    const char *files[] = {CONFIG_FILE, PLAN_FILE, layout->samples[SPLIT_TRAIN] ? STATS_FILE : NULL,
                           has_preview ? PREVIEW_FILE : NULL, CARD_FILE};
    int64_t bytes = 0;
    for (int64_t position = 0; position < layout->shard_count; position++) bytes += seals[position].bytes;
    JsonWriter json = {text};
    json_begin_object(&json, NULL, JSON_INDENTED);
    json_write_integer(&json, "format_version", layout_format_version(layout));
    json_write_string(&json, "generator_version", WAVEGEN_VERSION);
    json_write_integer(&json, "revision", NUMERICS_REVISION);
    json_write_string(&json, "name", ensemble->name);
    json_write_string(&json, "fingerprint", ensemble->fingerprint);
    json_begin_object(&json, "samples", JSON_INLINE);
    for (Split split = 0; split < SPLIT_COUNT; split++)
        json_write_integer(&json, split_names[split], ensemble->samples[split]);
    json_end(&json);
    json_write_integer(&json, "samples_per_shard", ensemble->samples_per_shard);
    json_write_integer(&json, "bytes", bytes);
    manifest_write_problem(&json, ensemble, ensemble->problem.dtype);
    json_write_bool(&json, "frame_checksums", layout_checked_frames(layout) > 0);
    write_outputs(&json, layout);
    json_begin_list(&json, "families", JSON_INLINE);
    for (int f = 0; f < ensemble->family_count; f++)
        json_write_string(&json, NULL, ensemble->families[f].name);
    json_end(&json);
    plan_write(&ensemble->problem.plan, &json, "plan");
    json_write_number(&json, "tolerance", ensemble->problem.tolerance);
    label_error_write(&ensemble->label_error, &json);
    json_begin_list(&json, "files", JSON_INLINE);
    for (int f = 0; f < COUNT_OF(files); f++)
        if (files[f]) json_write_string(&json, NULL, files[f]);
    json_end(&json);
    write_shards(&json, layout, seals);
    json_end(&json);
    text_add(text, "\n");
}

static bool has_number(const cJSON *object, const char *key, int64_t value) {
    return lookup_number(object, key) == (double)value;
}

bool manifest_lists_shards(const cJSON *manifest, const Layout *layout, const Seal *seals) {
    int64_t position = 0;
    const cJSON *shards = lookup(manifest, "shards"), *entry = NULL;
    cJSON_ArrayForEach (entry, shards) {
        if (position == layout->shard_count) return false;
        Shard shard = layout_shard(layout, position);
        const Seal *seal = seals ? &seals[position] : NULL;
        position++;
        if (!has_string(entry, "path", layout_shard_name(layout, shard).text) ||
            !has_string(entry, "split", split_names[shard.split]) ||
            !has_number(entry, "first", shard.first) || !has_number(entry, "count", shard.count))
            return false;
        if (seal && seal->bytes &&
            (!has_number(entry, "bytes", seal->bytes) || !has_number(entry, "crc32", seal->file_crc)))
            return false;
    }
    return position == layout->shard_count;
}

const char *manifest_fault(const Layout *layout, const Seal *seals) {
    if (!disk_exists(layout_file(layout, MANIFEST_FILE).text))
        return "missing, so the dataset is not finished";
    SCOPED(json_release) cJSON *manifest = layout_read_json(layout->directory, MANIFEST_FILE);
    const cJSON *files = lookup(manifest, "files"), *file = NULL;
    int64_t samples[SPLIT_COUNT];
    if (!manifest_read_provenance(manifest, &(Provenance){0})) return "corrupt";
    if (!has_string(manifest, "fingerprint", layout->fingerprint) ||
        !layout_read_samples(manifest, samples) || memcmp(samples, layout->samples, sizeof samples) != 0)
        return "does not agree with " CONFIG_FILE " on the fingerprint or the samples";
    if (seals && !manifest_lists_shards(manifest, layout, seals)) return "does not agree with the shards";
    cJSON_ArrayForEach (file, files)
        if (!cJSON_IsString(file) || !disk_exists(layout_file(layout, file->valuestring).text))
            return "one of the files that it lists (such as " STATS_FILE ", " PREVIEW_FILE " or " CARD_FILE
                   ") is missing";
    return NULL;
}

// Version 1.0.0 has no maximum, and its mean could be far too low. Version 1.1 may have only a lower bound.
static LabelError without_figures(const cJSON *manifest) {
    LabelError none = {.method = "the manifest has no reliable figure"};
    double least = lookup_number(manifest, "label_error_at_least");
    if (least >= 0) (void)snprintf(none.method, sizeof none.method, "it is at least %.3g%%", 100 * least);
    return none;
}

bool manifest_read_provenance(const cJSON *manifest, Provenance *provenance) {
    const cJSON *revision = lookup(manifest, "revision");
    Provenance read = {.revision = 1};
    if (!label_error_read(manifest, &read.label_error)) read.label_error = without_figures(manifest);
    bool ok = cJSON_IsArray(lookup(manifest, "shards")) && lookup_string(manifest, "fingerprint") &&
              node_phrase(lookup(manifest, "generator_version"), read.version, sizeof read.version) &&
              (!revision || node_int(revision, 1, INT_MAX, &read.revision));
    if (ok) *provenance = read;
    return ok;
}
