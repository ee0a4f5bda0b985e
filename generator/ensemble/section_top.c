// The top-level keys, and the grid.
#include "generator/ensemble/sections.h"
#include "generator/ensemble/survey.h"

#include <string.h>

enum { MOST_CELL_RATIO = 20 };

const char *const split_names[] = {"train", "valid", "test", NULL};

static bool check_name(Reader *reader, cJSON *node, void *object) {
    const char *name = ((Settings *)object)->ensemble.name;
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_");
    if (!name[length] && length <= MAX_NAME_LENGTH) return true;
    return reader_fail(reader, node, "it goes into file names; use at most 100 letters, digits, - and _");
}

static const Key split_keys[] = {
    {"train", &key_int64, 0, "0", "Samples to train on.", 0, MAX_SAMPLES},
    {"valid", &key_int64, sizeof(int64_t), "0", "Samples for validation.", 0, MAX_SAMPLES},
    {"test", &key_int64, 2 * sizeof(int64_t), "0", "Samples for the final test.", 0, MAX_SAMPLES},
    {0},
};

static bool read_samples(Reader *reader, const Key *key, cJSON *node, void *field) {
    (void)key;
    bool read = cJSON_IsObject(node) ? read_object(reader, node, &(Binding){split_keys, field}, 1)
                                     : key_int64.read(reader, split_keys, node, field);
    return read && (ensemble_total_samples(reader->ensemble) > 0 ||
                    reader_fail(reader, node, "there are none; ask for at least 1"));
}

static const KeyType key_samples = {read_samples, "'anyOf': [{'type': 'integer', 'minimum': 1}, {<keys>}]",
                                    .keys = split_keys};

static bool check_shape(Reader *reader, cJSON *node, void *object) {
    Problem *problem = &((Settings *)object)->ensemble.problem;
    problem->dims = cJSON_GetArraySize(node);
    double cells = 1;
    for (int a = 0; a < problem->dims; a++) cells *= problem->shape[a];
    return cells <= MAX_CELLS ||
           reader_fail(reader, node, "%.3g cells are past the limit of 2^32; use a smaller grid", cells);
}

static bool read_lengths(Reader *reader, const Key *key, cJSON *node, double *lengths) {
    if (!cJSON_IsArray(node) || cJSON_GetArraySize(node) != reader->problem->dims)
        return reader_expected(reader, node, "a list with a length for each axis of the grid");
    for (cJSON *item = node->child; item; item = item->next)
        if (!read_number(reader, key, item, lengths++)) return false;
    return true;
}

static bool check_cell_shape(Reader *reader, const cJSON *node) {
    double ratio = problem_widest_cell(reader->problem) / problem_narrowest_cell(reader->problem);
    return ratio <= MOST_CELL_RATIO ||
           reader_fail(reader, node,
                       "a cell would be %.3g times as long as it is wide, and the limit is %d; give all axes "
                       "the same unit, or change grid.shape",
                       ratio, MOST_CELL_RATIO);
}

static bool read_size(Reader *reader, const Key *key, cJSON *node, void *field) {
    double *spacing = field;
    if (!read_lengths(reader, key, node, spacing)) return false;
    for (int a = 0; a < reader->problem->dims; a++) {
        spacing[a] /= reader->problem->shape[a];
        if (fabs(spacing[a] - spacing[0]) <= 1e-6 * spacing[0]) spacing[a] = spacing[0]; // but for rounding
    }
    return check_cell_shape(reader, node);
}

static bool read_spacing(Reader *reader, const Key *key, cJSON *node, void *field) {
    double *spacing = field;
    if (cJSON_IsArray(node))
        return read_lengths(reader, key, node, spacing) && check_cell_shape(reader, node);
    if (!key_number.read(reader, key, node, spacing)) return false;
    for (int a = 1; a < reader->problem->dims; a++) spacing[a] = spacing[0];
    return true;
}

static const KeyType key_spacing = {read_spacing,
                                    "'anyOf': [{<number>}, {" LIST_SCHEMA(2, 3, "<number>") "}]"};

static void derive_spacing(const Reader *reader, const void *object, Text *fallback) {
    (void)object;
    text_add_number(fallback, 1.0 / reader->problem->shape[0]);
}

const Key grid_keys[] = {
    {"shape", &key_sizes, IN_PROBLEM(shape), "[501, 501]", "Cells along x, y and, in 3D, z.", 8,
     MAX_AXIS_CELLS, .check = check_shape},
    {"size", &(const KeyType){read_size, LIST_SCHEMA(2, 3, "<number>")}, IN_PROBLEM(spacing), NULL,
     "The domain's length along each axis, in place of spacing.", 1e-7, 1e15},
    {"spacing", &key_spacing, IN_PROBLEM(spacing), NULL,
     "The cell size, or a list with one for each axis. By default x spans [0, 1).", 1e-15, 1e15,
     .derive = derive_spacing, .replaced_by = "size"},
    {0},
};

static const char *unless_families(Reader *reader, const cJSON *parent) {
    bool needs_none = reader->source->takes_arrays || reader->problem->shots;
    return needs_none && !cJSON_GetObjectItem(parent, "families") ? "there are shots, or arrays are given"
                                                                  : NULL;
}

const Key ensemble_keys[] = {
    {"$schema", &key_text, SETTING(schema), NULL, "For editors; changes nothing.",
     .flags = MARK_COSMETIC | MARK_PER_RUN},
    {"description", &key_text, IN_ENSEMBLE(description), NULL, "Goes into the data card; changes nothing.",
     .flags = MARK_COSMETIC | MARK_PER_RUN},
    {"license", &key_text, IN_ENSEMBLE(credits.license), NULL,
     "For the data card: the licence of the data, such as cc-by-4.0.", .flags = MARK_COSMETIC | MARK_PER_RUN},
    {"authors", &key_texts, IN_ENSEMBLE(credits.authors), NULL,
     "For the data card: a name, or a list of names.", .flags = MARK_COSMETIC | MARK_PER_RUN},
    {"citation", &key_text, IN_ENSEMBLE(credits.citation), NULL,
     "For the data card: how to cite the data, as a sentence or in BibTeX.",
     .flags = MARK_COSMETIC | MARK_PER_RUN},
    {"name", &key_text, IN_ENSEMBLE(name), "\"waves\"", "Names the shards: letters, digits, - and _.", 1,
     .check = check_name},
    {"seed", &key_int64, IN_ENSEMBLE(seed), "0", "Another seed gives other samples.", 0, 9007199254740991.0},
    {"samples", &key_samples, IN_ENSEMBLE(samples), NULL,
     "A count, all for training; or counts for train, valid and test.",
     .flags = KEY_REQUIRED | MARK_COSMETIC | MARK_PER_RUN},
    {"grid", &key_section, 0, "{}", "The cells on which samples are drawn and stored.", .keys = grid_keys},
    {"equation", &key_equation, 0, "\"acoustic\"", "Its name; or an object with that type and its numbers."},
    {"boundary", &key_boundary, IN_PROBLEM(sides), NULL,
     "One word for all sides; or for each axis a word, or the words of its low and high side. By default "
     "periodic, or open with shots or receivers.",
     .derive = derive_boundary},
    {"medium", &key_medium, 0, "{}", "What the waves travel through.", .excluded = unless_materials},
    {"solver", &key_section, 0, "{}", "How accurate the labels must be, or how the equation is solved.",
     .keys = solver_keys, .check = check_solver},
    {"time", &key_section, 0, "{}", "How far, in what steps, and which moments are stored.",
     .keys = time_keys, .excluded = unless_times, .check = check_time},
    {"receivers", &key_section, 0, NULL, "Points that record the field over time, as traces.",
     .keys = receiver_keys, .excluded = unless_surveys, .check = check_receivers},
    {"shots", &key_section, 0, NULL,
     "In place of a start: each sample is one medium, solved from rest once for each shot.",
     .flags = KEY_REQUIRED, .keys = shot_keys, .excluded = unless_shots, .check = check_shots},
    {"families", &key_families, 0, NULL,
     "The kinds of initial condition, such as [{\"type\": \"point\"}]. Each sample picks one. With shots "
     "they have no type, and give kinds of medium.",
     .flags = KEY_REQUIRED, .excluded = unless_families},
    {"output", &key_section, 0, "{}", "What is stored, and where.", .keys = output_keys},
    {"divide_among", &key_word_set, IN_ENSEMBLE(divide_among), NULL,
     "Where few distinct samples can be drawn: the splits that each get a share of them. gen fills it in.",
     .words = split_names},
    {0},
};
