// The user's own arrays or images, as a source and as a medium.
#include "generator/ensemble/files/group.h"
#include "generator/ensemble/media/medium.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool check_content(Reader *reader, cJSON *node, const File *file) {
    uint64_t hash = file->summary.content;
    if (!file->content)
        return reader_supply(reader, node, "content", label_printf("\"%016" PRIx64 "\"", hash).text) != NULL;
    return strcmp(file->content, label_printf("%016" PRIx64, hash).text) == 0 ||
           reader_fail(reader, cJSON_GetObjectItem(node, "content"),
                       "%s has changed since this config was written, or now reads as other values; restore "
                       "it, or remove this key to use it as it is",
                       file->path);
}

static bool same_text(const char *a, const char *b) {
    return a == b || (a && b && strcmp(a, b) == 0);
}

static bool same_array(const File *a, const File *b) {
    return same_text(a->full_path, b->full_path) && same_text(a->dataset, b->dataset);
}

static bool same_reading(const File *a, const File *b) {
    return same_array(a, b) && same_text(a->dtype, b->dtype) && a->shape.rank == b->shape.rank &&
           memcmp(a->shape.sizes, b->shape.sizes, sizeof a->shape.sizes) == 0 &&
           a->transpose == b->transpose && a->multiply == b->multiply && a->missing == b->missing &&
           a->crop == b->crop && (a->map == MAP_INITIAL) == (b->map == MAP_INITIAL);
}

static void close_input(void *input) {
    input_close(*(Input **)input);
}

bool file_open(Reader *reader, cJSON *node, File *file, InputRequest request) {
    reader->ensemble->reads_files = true;
    if (file->dtype && !file->shape.rank)
        return reader_fail(reader, node, "raw binary needs both \"dtype\" and \"shape\"; add \"shape\"");
    if (reader->source->skip_inputs) return true;
    request.path = file->full_path = reader_input_path(reader, file->path);
    Input **owner = (Input **)reader_allocate(reader, sizeof(Input *), close_input);
    if (!request.path || !owner) return false;
    FOR_FILES (earlier, reader)
        if (request.dims > 1 && same_reading(file, earlier)) {
            file->input = earlier->input;
            file->summary = earlier->summary;
            return check_content(reader, node, file);
        }
    request.dataset = file->dataset;
    request.dtype = file->dtype;
    request.file_shape = file->shape;
    request.multiply = file->multiply;
    request.keep_missing = file->missing == MISSING_KEEP;
    request.stop = reader->source->stop;
    Error cause;
    file->input = *owner = input_open(&request, &file->summary, &cause);
    if (file->input) return check_content(reader, node, file);
    reader_report(reader, cJSON_GetObjectItem(node, "path"), "%s", cause.message);
    reader->error->kind = cause.kind;
    return false;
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
    if (part->is_mask)
        return (summary->lowest < 0.5 && summary->highest >= 0.5) ||
               reader_fail(reader, cJSON_GetObjectItem(node, "path"),
                           "its values run from %g to %g, so %s cell would be solid; a mask is at least 0.5 "
                           "in solids, and less elsewhere",
                           summary->lowest, summary->highest, summary->lowest < 0.5 ? "no" : "every");
    double least = reader->problem->equation->materials[part->map].may_vanish ? 0 : MEDIUM_MIN;
    if (summary->lowest < least || summary->highest > MEDIUM_MAX)
        return reader_fail(
            reader, cJSON_GetObjectItem(node, "path"),
            "its values run from %g, in entry %lld, to %g; a medium must be positive, from %g to %g",
            summary->lowest, (long long)summary->lowest_entry, summary->highest, least, MEDIUM_MAX);
    if (!cJSON_HasObjectItem(node, "range")) return supply_range(reader, node, part, summary);
    // A float32 file holds a typed bound only to its own precision.
    if (summary->lowest >= part->range[0] * (1 - 1e-7) && summary->highest <= part->range[1] * (1 + 1e-7))
        return true;
    return reader_fail(reader, cJSON_GetObjectItem(node, "range"),
                       "the file's values run from %.9g to %.9g; widen the range, or leave it out",
                       summary->lowest, summary->highest);
}

// Space that was set aside in one piece and then filled only in part reads as zeros.
static bool check_source_values(Reader *reader, const cJSON *node, const File *file) {
    const InputSummary *summary = &file->summary;
    if (summary->zero_entry >= 0 && file->missing != MISSING_KEEP)
        return reader_fail(reader, cJSON_GetObjectItem(node, "path"),
                           "entry %lld of %s is all zero, as if it was never written; complete the file, or "
                           "set \"missing\" to \"keep\" if that is meant",
                           (long long)summary->zero_entry, file->path);
    // A Gaussian of width w has the roughness 3 (h / w)^2, and its shortest wave that counts is 1.7 w long.
    return summary->roughness == 0 ||
           check_start_band(reader, node,
                            1.7 * sqrt(3 / summary->roughness) * problem_narrowest_cell(reader->problem));
}

static void add_to_list(Reader *reader, cJSON *node, File *file) {
    file->node = node;
    file->family = reader->ensemble->family_count - 1;
    file->material = file->map == MAP_INITIAL ? NULL : reader_materials(reader)[file->map].settings;
    file->origin = file->summary.content;
    File **end = &reader->files;
    for (; *end; end = &(*end)->next, file->number++)
        if ((*end)->summary.content == file->summary.content ||
            (same_array(file, *end) && (*end)->summary.entries == file->summary.entries))
            file->origin = (*end)->origin;
    *end = file;
}

static bool check_file(Reader *reader, cJSON *node, Part *part) {
    File *file = part->settings;
    const Problem *problem = reader->problem;
    // A window does not join up across a periodic seam.
    bool has_seam = file->crop == CROP_RANDOM && problem_has_side(problem, SIDE_PERIODIC);
    part->is_sharp = !file->is_smooth || has_seam;
    InputRequest request = {.transpose = file->transpose,
                            .crop = file->crop == CROP_RANDOM,
                            .dims = problem->dims,
                            .shape = problem->shape};
    file->map = part->map;
    for (int side = 0; part->map == MAP_INITIAL && !request.crop && side < 2 * problem->dims; side++)
        request.is_zero_beyond[side / 2][side % 2] = problem->sides[side / 2][side % 2] == SIDE_OPEN;
    if (!file_open(reader, node, file, request)) return false;
    if (!file->input) return true;
    // It stays last, also after a `content` that was not typed.
    cJSON *first_entry = cJSON_DetachItemFromObject(node, "first_entry");
    if (first_entry && !cJSON_AddItemToArray(node, first_entry)) return error_no_memory(reader->error);
    if (file->index.drawn.kind && file->index.drawn.high >= (double)file->summary.entries)
        return reader_fail(reader, cJSON_GetObjectItem(node, "index"),
                           "there are only %lld entries; use 0 to %lld", (long long)file->summary.entries,
                           (long long)file->summary.entries - 1);
    add_to_list(reader, node, file);
    return part->map == MAP_INITIAL ? check_source_values(reader, node, file)
                                    : check_medium_range(reader, node, part, &file->summary);
}

static bool draw_file(Draw *draw, const Part *part) {
    const File *file = part->settings;
    if (!file->input)
        return error_set(draw->error, ERROR_RUN, "%s was not opened, so its samples cannot be drawn",
                         file->path);
    double scale = 1, offset = 0;
    if (draw->map == MAP_INITIAL) {
        scale = draw_value(draw, "amplitude", &file->amplitude);
    } else if (file->summary.is_image) {
        offset = part->range[0];
        scale = part->range[1] - offset;
    }
    // Sources are placed by a mask, so even a trial needs it.
    if (!draw_file_entry(draw, file_shared_values(draw, file), scale) && !part->is_mask) return true;
    int64_t entry = 0, corner[MAX_DIMS] = {0};
    if (!file_draw_window(draw, file, &entry, corner)) return false;
    draw_record(draw, "index", (double)entry);
    double recorded[MAX_DIMS];
    for (int a = 0; a < MAX_DIMS; a++) recorded[a] = (double)corner[a];
    if (file->crop == CROP_RANDOM) draw_record_list(draw, "crop", recorded, draw->problem->dims);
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
    "file",           "Arrays from files, or PNG images with black as 0 and white as 1.",
    file_source_keys, sizeof(File),
    draw_file,        check_file};
const PartType file_medium = {
    "file",           "Arrays from files, or PNG images whose black and white are the range's ends.",
    file_medium_keys, sizeof(File),
    draw_file,        check_file};
