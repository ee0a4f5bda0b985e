// Opening the user's own arrays or images, as a source and as a medium.
#include "generator/ensemble/files/file.h"

#include "generator/ensemble/media/medium.h"
#include "generator/ensemble/survey/emitters.h"

#include <inttypes.h>

static bool same_text(const char *a, const char *b) {
    return a == b || (a && b && strcmp(a, b) == 0);
}

static bool same_array(const InputRequest *a, const InputRequest *b) {
    return same_text(a->path, b->path) && same_text(a->dataset, b->dataset);
}

static bool same_reading(const InputRequest *a, const InputRequest *b) {
    return same_array(a, b) && same_text(a->dtype, b->dtype) && a->dims == b->dims && a->crop == b->crop &&
           memcmp(a->file_shape.sizes, b->file_shape.sizes, sizeof a->file_shape.sizes) == 0 &&
           memcmp(a->is_zero_beyond, b->is_zero_beyond, sizeof a->is_zero_beyond) == 0 &&
           a->transpose == b->transpose && a->multiply == b->multiply && a->keep_missing == b->keep_missing;
}

static void close_input(void *input) {
    input_close(*(Input **)input);
}

bool file_open(Reader *reader, cJSON *node, File *file) {
    InputRequest *request = &file->request;
    reader->ensemble->reads_files = true;
    if (request->dtype && !request->file_shape.rank)
        reader_fail(reader, node, "raw binary needs both \"dtype\" and \"shape\"; add \"shape\"");
    if (reader->source->skip_inputs) return false;
    request->path = reader_input_path(reader, file->path);
    request->stop = reader->source->stop;
    FOR_FILES (earlier, reader)
        if (same_reading(request, &earlier->request))
            file->input = earlier->input, file->summary = earlier->summary;
    if (!file->input) {
        Input **owner = (Input **)reader_allocate(reader, 1, sizeof(Input *), close_input);
        file->input = *owner = input_open(request, &file->summary, reader->error);
        if (!file->input) reader_escape_at(reader, json_get(node, "path"));
    }
    Label hash = label_printf("%016" PRIx64, file->summary.content);
    if (!file->content)
        reader_supply(reader, node, "content", label_printf("'%s'", hash.text).text);
    else if (strcmp(file->content, hash.text) != 0)
        reader_fail(reader, json_get(node, "content"),
                    "%s has changed since this config was written, or now reads as other values; restore it, "
                    "or remove this key to use it as it is",
                    file->path);
    return true;
}

// Puts the file's own range right after the type, as if it had been typed.
static void supply_range(Reader *reader, cJSON *node, Part *part, const InputSummary *summary) {
    part->own_range = (Range){summary->lowest, summary->highest};
    Text *json = reader_text(reader);
    text_add_numbers(json, (const double[]){summary->lowest, summary->highest}, 2);
    const cJSON *range = reader_supply(reader, node, "range", reader_string(reader, json));
    while (node->child->next != range) json_move_last(node, node->child->next);
}

static void check_medium_values(Reader *reader, cJSON *node, Part *part, const File *file) {
    double lowest = file->summary.lowest, highest = file->summary.highest,
           least = material_least(reader, part->map);
    if (file->summary.is_image) { // its brightness is spread over the range
        if (file->request.multiply != 1)
            reader_fail(reader, json_get(node, "multiply"),
                        "an image's black and white are the ends of \"range\"; change that instead");
    } else if (part->is_mask) {
        if (lowest >= 0.5 || highest < 0.5)
            reader_fail(reader, json_get(node, "path"),
                        "its values run from %g to %g, so %s cell would be solid; a mask is at least 0.5 in "
                        "solids, and less elsewhere",
                        lowest, highest, lowest < 0.5 ? "no" : "every");
    } else if (lowest < least || highest > MEDIUM_MAX) {
        reader_fail(reader, json_get(node, "path"),
                    "its values run from %g, in entry %lld, to %g; a medium must be positive, from %g to %g",
                    lowest, (long long)file->summary.lowest_entry, highest, least, MEDIUM_MAX);
    } else if (!json_get(node, "range")) {
        supply_range(reader, node, part, &file->summary);
    } else if (lowest < part->own_range.low * (1 - 1e-7) || highest > part->own_range.high * (1 + 1e-7)) {
        // The factors allow for a float32 file, which holds a typed bound only to its own precision.
        reader_fail(reader, json_get(node, "range"),
                    "the file's values run from %.9g to %.9g; widen the range, or leave it out", lowest,
                    highest);
    }
}

static void check_source_values(Reader *reader, const cJSON *node, const File *file) {
    const InputSummary *summary = &file->summary;
    // A file that was allocated whole, and then written only in part, reads as zeros from there on.
    if (summary->zero_entry >= 0 && !file->request.keep_missing)
        reader_fail(reader, json_get(node, "path"),
                    "entry %lld of %s is all zero, as if it was never written; complete the file, or set "
                    "\"missing\" to \"keep\" if that is meant",
                    (long long)summary->zero_entry, file->path);
    // A Gaussian of width w has the roughness 3 (h / w)^2, and its shortest wave that counts is 1.7 w long.
    if (summary->roughness > 0)
        check_start_band(reader, node,
                         1.7 * sqrt(3 / summary->roughness) * problem_narrowest_cell(reader->problem));
}

static void add_to_list(Reader *reader, cJSON *node, const Part *part) {
    File *file = part->settings;
    while (part->outer) part = part->outer;
    file->node = node;
    file->family = reader->family;
    file->material = part->settings;
    file->origin = file->summary.content;
    File **end = &reader->files;
    for (; *end; end = &(*end)->next, file->number++)
        if ((*end)->summary.content == file->summary.content ||
            (same_array(&file->request, &(*end)->request) &&
             (*end)->summary.entries == file->summary.entries))
            file->origin = (*end)->origin;
    *end = file;
}

static void check_file(Reader *reader, cJSON *node, Part *part) {
    File *file = part->settings;
    const Problem *problem = reader->problem;
    InputRequest *request = &file->request;
    if (file->entries == ENTRIES_CONTINUE && file->index.kind)
        reader_fail(reader, json_get(node, "entries"),
                    "\"index\" already chooses the entries; remove one of the two keys");
    if (file->entries == ENTRIES_RESTART)
        reader_refuse(reader, json_get(node, "first_entry"),
                      "with \"entries\": \"restart\" every split starts at entry 0");
    request->dims = problem->dims;
    request->shape = problem->shape;
    file->map = part->map;
    // A window does not join up across a periodic seam.
    part->is_sharp = !file->is_smooth || (request->crop && problem_has_side(problem, SIDE_PERIODIC));
    for (int side = 0; part->map == MAP_INITIAL && !request->crop && side < 2 * problem->dims; side++)
        request->is_zero_beyond[side / 2][side % 2] = problem->sides[side / 2][side % 2] == SIDE_OPEN;
    if (!file_open(reader, node, file)) return;
    // `content` may have just been added, and must come before this in the resolved config.
    if (json_get(node, "first_entry")) json_move_last(node, json_get(node, "first_entry"));
    long long entries = file->summary.entries;
    if (file->index.high >= (double)entries)
        reader_fail(reader, json_get(node, "index"), "there are only %lld entries; use 0 to %lld", entries,
                    entries - 1);
    add_to_list(reader, node, part);
    if (part->map == MAP_INITIAL)
        check_source_values(reader, node, file);
    else
        check_medium_values(reader, node, part, file);
}

const PartType file_source = {
    "file",           "Arrays from files, or PNG images with black as 0 and white as 1.",
    file_source_keys, sizeof(File),
    draw_from_file,   check_file};
const PartType file_medium = {"file",
                              "Arrays from files, or PNG images whose black and white are the range's ends.",
                              file_medium_keys,
                              sizeof(File),
                              draw_from_file,
                              check_file,
                              .fills_cells = true,
                              .why_no_scale = "a file's values are not drawn"};
