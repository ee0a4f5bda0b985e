// The user's own arrays or images, as a source and as a medium.
#include "generator/ensemble/files/file.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

bool file_check_content(Reader *reader, cJSON *node, const File *file) {
    Text hash = {0};
    text_printf(&hash, "\"%016" PRIx64 "\"", file->summary.content);
    bool good = !hash.failed || error_no_memory(reader->error);
    if (good && !file->content) good = reader_supply(reader, node, "content", hash.bytes) != NULL;
    if (good && file->content &&
        (strlen(file->content) != 16 || strncmp(file->content, hash.bytes + 1, 16) != 0))
        good = reader_fail(reader, cJSON_GetObjectItem(node, "content"),
                           "%s has changed since this config was written, or now reads as other values; "
                           "restore it, or remove "
                           "this key to use it as it is",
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
    if (summary->is_image) // its brightness is spread over the range
        return ((const File *)part->settings)->multiply == 1 ||
               reader_fail(reader, cJSON_GetObjectItem(node, "multiply"),
                           "an image's black and white are the ends of \"range\"; change that instead");
    if (summary->lowest < MEDIUM_MIN || summary->highest > MEDIUM_MAX)
        return reader_fail(
            reader, cJSON_GetObjectItem(node, "path"),
            "its values run from %g, in entry %lld, to %g; a medium must be positive, from %g to %g",
            summary->lowest, (long long)summary->lowest_entry, summary->highest, MEDIUM_MIN, MEDIUM_MAX);
    if (part->range[1] == 0) return supply_range(reader, node, part, summary);
    // A float32 file holds a typed bound only to its own precision.
    if (summary->lowest >= part->range[0] * (1 - 1e-7) && summary->highest <= part->range[1] * (1 + 1e-7))
        return true;
    return reader_fail(reader, cJSON_GetObjectItem(node, "range"),
                       "the file's values run from %.9g to %.9g; widen the range, or leave it out",
                       summary->lowest, summary->highest);
}

static bool open_file(Reader *reader, const cJSON *node, File *file) {
    const Problem *problem = &reader->ensemble->problem;
    InputRequest request = {.path = reader_input_path(reader, file->path),
                            .dataset = file->dataset,
                            .dtype = file->dtype,
                            .raw_shape = file->shape,
                            .dims = problem->dims,
                            .shape = problem->shape,
                            .multiply = file->multiply,
                            .transpose = file->transpose,
                            .crop = file->crop == CROP_RANDOM,
                            .keep_missing = file->missing == MISSING_KEEP};
    if (!request.path) return false;
    Error cause;
    file->input = input_open(&request, &file->summary, &cause);
    if (file->input) return true;
    reader_report(reader, cJSON_GetObjectItem(node, "path"), "%s", cause.message);
    reader->error->kind = cause.kind;
    return false;
}

static void warn_of_values(Reader *reader, const cJSON *node, const File *file) {
    const InputSummary *summary = &file->summary;
    const cJSON *path = cJSON_GetObjectItem(node, "path");
    if (summary->axes_doubt && !cJSON_IsFalse(cJSON_GetObjectItem(node, "transpose")))
        reader_warn(reader, path, "%s", summary->axes_doubt);
    if (summary->fill_doubt) reader_warn(reader, path, "%s", summary->fill_doubt);
    // Space that was set aside in one piece and then filled only in part leaves no other trace.
    if (summary->zero_entry >= 0 && summary->entries > 1 && !summary->is_image &&
        file->missing != MISSING_KEEP)
        reader_warn(reader, path,
                    "entry %lld of %s is all zero, as if it was never written; complete the file, or set "
                    "\"missing\" to \"keep\" if that is meant",
                    (long long)summary->zero_entry, file->path);
}

static bool check_file(Reader *reader, cJSON *node, Part *part, MapNumber map) {
    File *file = part->settings;
    reader->ensemble->reads_files = true;
    if (!file->dtype != !file->shape.rank)
        return reader_fail(reader, node, "raw binary needs both \"dtype\" and \"shape\"; add \"%s\"",
                           file->dtype ? "shape" : "dtype");
    // A window does not join up across a periodic seam.
    bool has_seam = file->crop == CROP_RANDOM && problem_has_side(reader->problem, SIDE_PERIODIC);
    part->is_sharp = !file->is_smooth || has_seam;
    if (reader->source->skip_inputs) return true;
    if (!open_file(reader, node, file)) return false;
    warn_of_values(reader, node, file);
    return file_check_entries(reader, node, part, map) &&
           (map == MAP_INITIAL || check_medium_range(reader, node, part, &file->summary)) &&
           file_check_content(reader, node, file);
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
    int64_t entry = file_draw_entry(draw, file), corner[MAX_DIMS] = {0};
    draw_record(draw, "index", (double)entry);
    if (file->crop == CROP_RANDOM) {
        double recorded[MAX_DIMS] = {0};
        for (int a = 0; a < draw->problem->dims; a++) {
            corner[a] = file_draw_corner(draw, file, entry, a);
            recorded[a] = (double)corner[a];
        }
        draw_record_list(draw, "crop", recorded, draw->problem->dims);
    }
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
    bool read = cells && values ? input_read(file->input, entry, corner, values, draw->error)
                                : error_no_memory(draw->error);
    for (int64_t i = 0; read && i < count; i++) cells[i] += scale * values[i] + offset;
    free(values);
    return read;
}

const PartType file_source = {
    "file",           "Arrays of .npy, HDF5 or raw files, or PNG images with black as 0 and white as 1.",
    file_source_keys, sizeof(File),
    draw_file,        check_file,
    release_file};
const PartType file_medium = {
    "file",
    "Arrays of .npy, HDF5 or raw files, or PNG images whose black and white are the range's ends.",
    file_medium_keys,
    sizeof(File),
    draw_file,
    check_file,
    release_file};
