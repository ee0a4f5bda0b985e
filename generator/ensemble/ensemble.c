#include "generator/base/hash.h"
#include "generator/config/source.h"
#include "generator/ensemble/files/file.h"
#include "generator/ensemble/plan_json.h"
#include "generator/ensemble/sections.h"
#include "generator/ensemble/splits.h"
#include "generator/ensemble/survey.h"
#include "generator/version.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The absolute folder of the config file, or the working directory for a config that has none.
static const char *find_folder(Reader *reader) {
    const char *path = reader->source->path, *slash = reader->source->text ? NULL : strrchr(path, '/');
    bool is_pipe = slash && (strncmp(path, "/dev/fd/", 8) == 0 || strcmp(path, "/dev/stdin") == 0);
    Text folder = {0};
    if (slash && !is_pipe) text_add_bytes(&folder, path, (size_t)(slash - path) + 1);
    text_add(&folder, ".");
    char *absolute = realpath(text_get(&folder), NULL);
    if (absolute) {
        text_cut(&folder, 0);
        text_add(&folder, absolute);
    }
    free(absolute);
    return reader_keep(reader, &folder);
}

static bool set_if_printable(Reader *reader, cJSON *node, const char *string) {
    // A file name need not be text, but JSON must be, and a config's paths hold no control characters.
    if (!text_is_utf8(string, strlen(string)) || strpbrk(string, "\b\f\n\r\t")) return true;
    return json_set_string(node, string) || error_no_memory(reader->error);
}

static bool make_paths_absolute(Reader *reader, cJSON *node) {
    if (json_marked(node, MARK_PATH)) {
        const char *path = reader_input_path(reader, node->valuestring);
        return path && set_if_printable(reader, node, path);
    }
    for (cJSON *child = node->child; child; child = child->next)
        if (!make_paths_absolute(reader, child)) return false;
    return true;
}

static bool replace_directory(Reader *reader, cJSON *root) {
    Text directory = {0};
    if (!reader->source->directory) return true;
    if (!reader->source->directory[0])
        return error_set(reader->error, ERROR_USAGE, "--output is empty; name a folder");
    text_add(&directory, reader->source->directory);
    reader->ensemble->directory = reader_keep(reader, &directory);
    return reader->ensemble->directory &&
           set_if_printable(reader, cJSON_GetObjectItem(cJSON_GetObjectItem(root, "output"), "directory"),
                            reader->ensemble->directory);
}

// Frees the text.
static bool hash_text(Text *text, Fingerprint digits, Error *error) {
    uint64_t hash = hash_bytes(HASH_START, text_get(text), text->length);
    bool ok = !text->failed && snprintf(digits, sizeof(Fingerprint), "%016" PRIx64, hash) > 0;
    text_free(text);
    return ok || error_no_memory(error);
}

bool fingerprint_make(const Fingerprint config_hash, const Plan *plan, Fingerprint fingerprint,
                      Error *error) {
    Text text = {0};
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

static bool record(Reader *reader, cJSON *root) {
    Ensemble *ensemble = reader->ensemble;
    Text text = {0};
    text_printf(&text, "revision %d ", NUMERICS_REVISION);
    json_print(&text, root, MARK_COSMETIC);
    if (!hash_text(&text, ensemble->config_hash, reader->error) ||
        !fingerprint_make(ensemble->config_hash, &ensemble->problem.plan, ensemble->fingerprint,
                          reader->error))
        return false;

    json_print(&text, root, MARK_PER_RUN);
    ensemble->shard_config_json = reader_keep(reader, &text);
    if (!ensemble->shard_config_json || !replace_directory(reader, root) ||
        !make_paths_absolute(reader, root))
        return false;

    cJSON_DeleteItemFromObjectCaseSensitive(root, "$schema"); // a relative one would point nowhere
    json_print_indented(&text, root, 0);
    text_add(&text, "\n");
    ensemble->config_json = reader_keep(reader, &text);
    return ensemble->config_json != NULL;
}

// A caller who brings arrays needs no count of samples, and no family.
static bool read_keys(Reader *reader, cJSON *root, Settings *settings) {
    bool lacks_count =
        reader->source->takes_arrays && cJSON_IsObject(root) && !cJSON_GetObjectItem(root, "samples");
    if ((lacks_count && !reader_supply(reader, root, "samples", "1")) ||
        !read_object(reader, root, &(Binding){ensemble_keys, settings}, 1))
        return false;
    if (lacks_count) cJSON_DeleteItemFromObject(root, "samples");
    Ensemble *ensemble = reader->ensemble;
    // No side cuts a generated source, so such a start does not jump where it is mirrored.
    ensemble->problem.is_start_generated = ensemble->family_count && !ensemble->reads_files;
    if (!ensemble->family_count && !add_only_family(reader, "given")) return false;
    ensemble->source_rows = count_source_rows(ensemble);
    return files_divide_entries(reader) && splits_divide(reader) && files_check_counts(reader);
}

static bool read_all(Reader *reader, Settings *settings) {
    const ConfigSource *source = reader->source;
    cJSON *root = settings->storage.root = source_parse(source, reader->error);
    if (!root) return false;
    for (int s = 0; cJSON_IsObject(root) && s < source->setting_count; s++)
        if (!json_apply_setting(root, source->settings[s], reader->error)) return false;
    reader->folder = find_folder(reader);
    return reader->folder && read_keys(reader, root, settings) && record(reader, root);
}

Ensemble *ensemble_load(const ConfigSource *source, Error *error) {
    Settings *settings = calloc(1, sizeof *settings);
    if (!settings) {
        (void)error_no_memory(error);
        return NULL;
    }
    Ensemble *ensemble = &settings->ensemble;
    ensemble->storage = &settings->storage;
    Reader reader = {ensemble, &ensemble->problem, &settings->storage, source, .error = error};
    bool read = read_all(&reader, settings);
    for (size_t at = 0; read && at < reader.warnings.length; at += strlen(reader.warnings.bytes + at) + 1)
        listener_tell(source->listener, NOTICE_WARNING, "%s", reader.warnings.bytes + at);
    text_free(&reader.warnings);
    if (read) return ensemble;
    ensemble_free(ensemble);
    return NULL;
}

void ensemble_free(Ensemble *ensemble) {
    if (ensemble) storage_free(ensemble->storage);
    free(ensemble); // the start of its Settings
}

int64_t ensemble_total_samples(const Ensemble *ensemble) {
    return ensemble->samples[SPLIT_TRAIN] + ensemble->samples[SPLIT_VALID] + ensemble->samples[SPLIT_TEST];
}

Split ensemble_first_split(const Ensemble *ensemble) {
    return ensemble->samples[SPLIT_TRAIN]   ? SPLIT_TRAIN
           : ensemble->samples[SPLIT_VALID] ? SPLIT_VALID
                                            : SPLIT_TEST;
}

int64_t ensemble_shards(const Ensemble *ensemble, Split split) {
    return (ensemble->samples[split] + ensemble->samples_per_shard - 1) / ensemble->samples_per_shard;
}

void ensemble_schema(Text *text) {
    schema_write(ensemble_keys, &material_definition, "wavegen ensemble", text);
}

// ---- Differences

static bool is_ignored(const cJSON *node) {
    return !node || json_marked(node, MARK_COSMETIC);
}

static bool same_in_fingerprint(const cJSON *here, const cJSON *there) {
    if (is_ignored(here) || is_ignored(there)) return is_ignored(here) && is_ignored(there);
    Text a = {0}, b = {0};
    json_print(&a, here, MARK_COSMETIC);
    json_print(&b, there, MARK_COSMETIC);
    bool same = strcmp(text_get(&a), text_get(&b)) == 0;
    text_free(&a);
    text_free(&b);
    return same;
}

// Moves the pair down to their first members that differ, if they are made of comparable ones.
static bool descend(const cJSON **here, const cJSON **there) {
    const cJSON *a = *here, *b = *there;
    bool objects = cJSON_IsObject(a) && cJSON_IsObject(b);
    bool lists = cJSON_IsArray(a) && cJSON_IsArray(b) && cJSON_IsObject(a->child) &&
                 cJSON_GetArraySize(a) == cJSON_GetArraySize(b);
    for (int side = 0; side < (objects ? 2 : lists); side++) {
        const cJSON *twin = b->child;
        for (const cJSON *member = (side ? b : a)->child; member;
             member = member->next, twin = twin ? twin->next : NULL) {
            if (objects) twin = cJSON_GetObjectItemCaseSensitive(side ? a : b, member->string);
            if (same_in_fingerprint(member, twin)) continue;
            *here = side ? twin : member;
            *there = side ? member : twin;
            return true;
        }
    }
    return false;
}

static void add_value(Text *text, const cJSON *node) {
    size_t start = text->length;
    if (node) json_print(text, node, 0);
    if (node && text->length - start <= 120) return;
    text_cut(text, start);
    if (node)
        text_printf(text, "a value of %d items", cJSON_GetArraySize(node));
    else
        text_add(text, "absent");
}

void ensemble_difference(const Ensemble *here, const Ensemble *there, Text *text) {
    const cJSON *a = here->storage->root, *b = there->storage->root;
    if (!descend(&a, &b)) return;
    while (descend(&a, &b)) {
    }
    Text path = {0};
    json_path(&path, (a ? here : there)->storage->root, a ? a : b);
    text_printf(text, "%s is ", text_get(&path));
    add_value(text, a);
    text_add(text, " here but ");
    add_value(text, b);
    text_add(text, " there");
    text_free(&path);
}
