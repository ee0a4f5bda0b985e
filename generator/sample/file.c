// The user's own arrays or images, as a source and as a medium.
#include "generator/sample/part.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *path, *dataset, *content;
    Distribution index, amplitude;
    Input *input;
    InputSummary summary;
} File;

// clang-format off
#define FILE_KEYS                                                                                            \
    {"path", &key_text, offsetof(File, path), NULL,                                                          \
     "An HDF5 file; or a PNG file, a folder of them or a pattern. Relative to the config.", 1,               \
     .flags = KEY_REQUIRED | MARK_COSMETIC | MARK_PATH},                                                     \
    {"dataset", &key_text, offsetof(File, dataset), NULL,                                                    \
     "The array in the HDF5 file: of the grid's shape, or a stack of such.", 1, .flags = MARK_COSMETIC},     \
    {"index", &key_distribution, offsetof(File, index), NULL,                                                \
     "Which entry, from 0. By default they are taken in order, and repeat.", 0, 1e12, KEY_WHOLE}
#define CONTENT_KEY                                                                                          \
    {"content", &key_text, offsetof(File, content), NULL,                                                    \
     "A hash of the values, which gen fills in. If it is given, the file must match it.", 1}
// clang-format on

static const Key source_keys[] = {
    FILE_KEYS, AMPLITUDE_KEY(offsetof(File, amplitude), "Multiplies the values."), CONTENT_KEY, {0}};
static const Key medium_keys[] = {FILE_KEYS, CONTENT_KEY, {0}};

static bool check_content(Reader *reader, cJSON *node, const File *file) {
    Text hash = {0};
    text_printf(&hash, "\"%016" PRIx64 "\"", file->summary.content);
    bool good = !hash.failed || error_no_memory(reader->error);
    if (good && !file->content) good = reader_supply(reader, node, "content", hash.bytes) != NULL;
    if (good && file->content &&
        (strlen(file->content) != 16 || strncmp(file->content, hash.bytes + 1, 16) != 0))
        good = reader_fail(
            reader, cJSON_GetObjectItem(node, "content"),
            "%s has changed since this config was written; restore it, or remove this key to use it as it is",
            file->path);
    text_free(&hash);
    return good;
}

// Puts the range in its place, right after the type, as if it had been typed.
static bool supply_range(Reader *reader, cJSON *node, Part *part, const InputSummary *summary) {
    part->range[0] = summary->lowest;
    part->range[1] = summary->highest;
    cJSON *range = cJSON_CreateDoubleArray(part->range, 2);
    if (!range || !cJSON_AddItemToObject(node, "range", range)) {
        cJSON_Delete(range);
        return error_no_memory(reader->error);
    }
    json_place(range, json_line(node), MARK_SUPPLIED);
    bool moved = true;
    while (moved && node->child->next != range)
        moved = cJSON_AddItemToArray(node, cJSON_DetachItemViaPointer(node, node->child->next));
    return moved || error_no_memory(reader->error);
}

static bool check_medium_range(Reader *reader, cJSON *node, Part *part, const InputSummary *summary) {
    if (summary->is_image) return true; // its brightness is spread over the range
    if (summary->lowest < MEDIUM_MIN || summary->highest > MEDIUM_MAX)
        return reader_fail(reader, cJSON_GetObjectItem(node, "path"),
                           "its values run from %g to %g; a medium must be positive, from %g to %g",
                           summary->lowest, summary->highest, MEDIUM_MIN, MEDIUM_MAX);
    if (part->range[1] == 0) return supply_range(reader, node, part, summary);
    // A float32 file holds a typed bound only to its own precision.
    if (summary->lowest >= part->range[0] * (1 - 1e-7) && summary->highest <= part->range[1] * (1 + 1e-7))
        return true;
    return reader_fail(reader, cJSON_GetObjectItem(node, "range"),
                       "the file's values run from %.9g to %.9g; widen the range, or leave it out",
                       summary->lowest, summary->highest);
}

static bool check_file(Reader *reader, cJSON *node, Part *part, MapKind map) {
    File *file = part->settings;
    const Problem *problem = &reader->ensemble->problem;
    reader->ensemble->reads_files = true;
    if (reader->source->skip_inputs) return true;
    const char *path = reader_input_path(reader, file->path);
    if (!path) return false;
    Error cause;
    file->input = input_open(path, file->dataset, problem->dims, problem->shape, &file->summary, &cause);
    if (!file->input) {
        reader_report(reader, cJSON_GetObjectItem(node, "path"), "%s", cause.message);
        reader->error->kind = cause.kind;
        return false;
    }
    if (file->index.kind && file->index.high >= (double)file->summary.entries)
        return reader_fail(reader, cJSON_GetObjectItem(node, "index"),
                           "there are only %lld entries; use 0 to %lld", (long long)file->summary.entries,
                           (long long)file->summary.entries - 1);
    return (map == MAP_INITIAL || check_medium_range(reader, node, part, &file->summary)) &&
           check_content(reader, node, file);
}

static void release_file(void *settings) {
    Input *input = ((File *)settings)->input;
    if (input) input_close(input);
}

static bool draw_file(Draw *draw, const Part *part) {
    const File *file = part->settings;
    if (!file->input)
        return error_set(draw->error, ERROR_RUN, "%s was not opened, so its samples cannot be drawn",
                         file->path);
    int64_t entry =
        file->index.kind
            ? (int64_t)random_from(draw->random, "index", 0, &file->index)
            : (int64_t)((draw->random.index + draw->random.item) % (uint64_t)file->summary.entries);
    draw_record(draw, "index", (double)entry);
    double scale = 1, offset = 0;
    if (draw->map == MAP_INITIAL) {
        scale = draw_value(draw, "amplitude", &file->amplitude);
    } else if (file->summary.is_image) {
        offset = part->range[0];
        scale = part->range[1] - offset;
    }
    int64_t count = problem_cells(draw->problem);
    double *cells = recipe_cells(draw->book, draw->problem, draw->map),
           *values = malloc(sizeof *values * (size_t)count);
    bool read =
        cells && values ? input_read(file->input, entry, values, draw->error) : error_no_memory(draw->error);
    for (int64_t i = 0; read && i < count; i++) cells[i] += scale * values[i] + offset;
    free(values);
    return read;
}

const PartType file_source = {
    "file",      "An array of an HDF5 file, or PNG images with black as 0 and white as 1.",
    source_keys, sizeof(File),
    draw_file,   check_file,
    release_file};
const PartType file_medium = {
    "file",      "An array of an HDF5 file, or PNG images whose black and white are the range's ends.",
    medium_keys, sizeof(File),
    draw_file,   check_file,
    release_file};
