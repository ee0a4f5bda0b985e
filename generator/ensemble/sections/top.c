// The top-level keys, the grid and its sides.
#include "generator/ensemble/sections/sections.h"
#include "generator/ensemble/survey/emitters.h"

enum { MOST_CELL_RATIO = 20 };

// ---- The grid

static void check_shape(Reader *reader, cJSON *node) {
    Problem *problem = reader->problem;
    problem->dims = cJSON_GetArraySize(node);
    double cells = 1;
    for (int a = 0; a < problem->dims; a++) cells *= problem->shape[a];
    if (cells > MAX_CELLS)
        reader_fail(reader, node, "%.3g cells are past the limit of 2^32; use a smaller grid", cells);
}

static const KeyType key_lengths = {
    LIST_OF(key_number, 2, FOR_EACH_AXIS, "a list with a length for each axis of the grid")};

static void read_spacing(Reader *reader, const Key *key, cJSON *node, void *field) {
    double *spacing = field;
    read_as(reader, cJSON_IsArray(node) ? &key_lengths : &key_number, key, node, spacing);
    for (int a = 1; !cJSON_IsArray(node) && a < reader->problem->dims; a++) spacing[a] = spacing[0];
}

static const KeyType key_spacing = {read_spacing, "'anyOf': [{<number>}, {<items>}]", .item = &key_number, 2,
                                    FOR_EACH_AXIS};

static void check_cells(Reader *reader, cJSON *node) {
    double ratio = problem_widest_cell(reader->problem) / problem_narrowest_cell(reader->problem);
    if (ratio > MOST_CELL_RATIO)
        reader_fail(reader, node,
                    "a cell would be %.3g times as long as it is wide, and the limit is %d; give all axes "
                    "the same unit, or change grid.shape",
                    ratio, MOST_CELL_RATIO);
}

static void divide_size(Reader *reader, cJSON *node) {
    double *spacing = reader->problem->spacing;
    for (int a = 0; a < reader->problem->dims; a++) {
        spacing[a] /= reader->problem->shape[a];
        // Equal but for rounding.
        if (fabs(spacing[a] - spacing[0]) <= 1e-6 * spacing[0]) spacing[a] = spacing[0];
    }
    check_cells(reader, node);
}

static double usual_spacing(const Reader *reader) {
    return 1.0 / reader->problem->shape[0];
}

static const Key grid_keys[] = {
    {"shape", &key_sizes, offsetof(Problem, shape), "[501, 501]", "Cells along x, y and, in 3D, z.", 8,
     MAX_AXIS_CELLS, .check = check_shape},
    {"size", &key_lengths, offsetof(Problem, spacing), NULL,
     "The domain's length along each axis, in place of spacing.", 1e-7, 1e15, .check = divide_size},
    {"spacing", &key_spacing, offsetof(Problem, spacing), NULL,
     "The cell size, or a list with one for each axis. By default x spans [0, 1).", 1e-15, 1e15,
     .usual = usual_spacing, .replaced_by = "size", .check = check_cells},
    {0},
};

// ---- Its sides

static void read_side(Reader *reader, const Key *key, cJSON *node, void *field) {
    const Equation *equation = reader->problem->equation;
    Side side = *(Side *)field = (Side)read_word(reader, node, key->type->words);
    if (equation->sides >> side & 1) return;
    const char *allowed = NULL;
    for (int s = 0; side_names[s]; s++)
        if (equation->sides >> s & 1)
            allowed = allowed ? reader_printf(reader, equation->sides >> s > 1 ? "%s, %s" : "%s or %s",
                                              allowed, side_names[s])
                              : side_names[s];
    reader_fail(reader, node, "the %s equation has no \"%s\" boundary; use %s", equation->name,
                side_names[side], allowed);
}

static const KeyType key_side = {read_side, "<words>", sizeof(Side), .words = side_names};

static void read_axis_sides(Reader *reader, const Key *key, cJSON *node, void *field) {
    Side *sides = field;
    if (cJSON_IsArray(node)) read_list(reader, key, node, sides);
    for (int end = 0; end < 2 && !cJSON_IsArray(node); end++) read_side(reader, key, node, &sides[end]);
    if ((sides[0] == SIDE_PERIODIC) != (sides[1] == SIDE_PERIODIC))
        reader_fail(reader, node, "only one side is periodic; make both so, or neither");
    if (sides[0] == sides[1]) need_memory(reader, json_set_string(node, side_names[sides[0]]));
}

static const KeyType key_axis_sides = {read_axis_sides,
                                       "'anyOf': [{<words>}, {<items>}]",
                                       .words = side_names,
                                       .item = &key_side,
                                       2,
                                       2,
                                       "one word, or two: the low and the high side"};

typedef struct {
    Side all[2], axes[MAX_DIMS][2];
} Boundary;

// A survey's sides are open by default, or its waves would wrap round and come back.
static void derive_boundary(const Reader *reader, Text *fallback) {
    bool is_survey = json_get(reader->root, "shots") || json_get(reader->root, "receivers");
    bool is_open = is_survey && reader->problem->equation->sides >> SIDE_OPEN & 1;
    text_add_quoted(fallback, side_names[is_open ? SIDE_OPEN : SIDE_PERIODIC]);
}

static const Key boundary_keys[] = {
    {"all", &key_axis_sides, offsetof(Boundary, all), NULL,
     "For the axes that are not named; by default periodic, or open with shots or receivers.",
     .derive = derive_boundary},
    {"x", &key_axis_sides, offsetof(Boundary, axes[0]), NULL, "The sides across x.", .copies = "all"},
    {"y", &key_axis_sides, offsetof(Boundary, axes[1]), NULL, "The sides across y.", .copies = "all"},
    {"z", &key_axis_sides, offsetof(Boundary, axes[2]), NULL, "The sides across z.", .copies = "all",
     .dims = 3, .reason = "a 2D grid has no z axis"},
    {0},
};

// Resolves to one word if all sides are alike, and else to an object that names every axis.
static void read_boundary(Reader *reader, const Key *key, cJSON *node, void *field) {
    Boundary boundary = {0};
    if (!cJSON_IsObject(node)) {
        read_side(reader, key, node, boundary.all);
        need_memory(reader, json_wrap(node, "all"));
    }
    read_object(reader, node, boundary_keys, &boundary);
    memcpy(field, boundary.axes, sizeof boundary.axes);
    cJSON_DeleteItemFromObject(node, "all");
    if (sides_are_alike(reader->problem))
        need_memory(reader, json_set_string(node, side_names[boundary.axes[0][0]]));
    else
        json_place(node, json_line(node), 0); // without "all", the axes must count as typed
}

static const KeyType key_boundary = {read_boundary, "'anyOf': [{<words>}, {<keys>}]", .words = side_names,
                                     .keys = boundary_keys};

// ---- The top level

const char *const split_names[] = {"train", "valid", "test", NULL};

static void check_name(Reader *reader, cJSON *node) {
    size_t length =
        strspn(node->valuestring, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_");
    if (node->valuestring[length] || length > MAX_NAME_LENGTH)
        reader_fail(reader, node, "it goes into file names; use at most 100 letters, digits, - and _");
}

static const Key split_keys[] = {
    {"train", &key_int64, 0, "0", "Samples to train on.", 0, MAX_SAMPLES},
    {"valid", &key_int64, sizeof(int64_t), "0", "Samples for validation.", 0, MAX_SAMPLES},
    {"test", &key_int64, 2 * sizeof(int64_t), "0", "Samples for the final test.", 0, MAX_SAMPLES},
    {0},
};

static void read_samples(Reader *reader, const Key *key, cJSON *node, void *field) {
    if (cJSON_IsObject(node))
        read_object(reader, node, key->type->keys, field);
    else
        read_as(reader, &key_int64, split_keys, node, field);
    if (!samples_total(reader->ensemble->samples))
        reader_fail(reader, node, "there are none; ask for at least 1");
}

static const KeyType key_samples = {read_samples, "'anyOf': [{'type': 'integer', 'minimum': 1}, {<keys>}]",
                                    .keys = split_keys};

// With output.frequencies the user may not give `time`, but its defaults are still read. They give a named
// scheme its step, and the plan a first guess at a run's length.
static const char *unless_times(Reader *reader) {
    return json_get(reader->root, "time") ? unless_in_time(reader) : NULL;
}

static const char *unless_families(Reader *reader) {
    bool needs_none = reader->source->takes_arrays || untyped_family(reader->ensemble).part_count;
    return needs_none && !json_get(reader->root, "families") ? "there are shots, or arrays are given" : NULL;
}

// A text, or a list of them, that fills nothing: the data card takes it from the resolved config.
static void read_remark(Reader *reader, const Key *key, cJSON *node, void *field) {
    if (!key->type->item || !cJSON_IsArray(node)) key_text.read(reader, key, node, &(const char *){0});
    for (cJSON *item = node->child; item; item = item->next)
        read_as(reader, key->type->item, key, item, field);
}

static const KeyType key_remark = {read_remark, "'type': 'string'"};
static const KeyType key_remarks = {read_remark, "'anyOf': [{'type': 'string'}, {<items>}]",
                                    .item = &key_remark, 0, ANY_LENGTH};

enum { NO_DATA = MARK_COSMETIC | MARK_PER_RUN }; // for a key that changes no sample

const Key ensemble_keys[] = {
    {"$schema", &key_remark, 0, NULL, "For editors; changes nothing.", .flags = NO_DATA},
    {"description", &key_remark, 0, NULL, "Goes into the data card; changes nothing.", .flags = NO_DATA},
    {"license", &key_remark, 0, NULL, "For the data card: the licence of the data, such as cc-by-4.0.",
     .flags = NO_DATA},
    {"authors", &key_remarks, 0, NULL, "For the data card: a name, or a list of names.", .flags = NO_DATA},
    {"citation", &key_remark, 0, NULL, "For the data card: how to cite the data, as a sentence or in BibTeX.",
     .flags = NO_DATA},
    {KEY(Ensemble, name), "'waves'", "Names the shards: letters, digits, - and _.", 1, .check = check_name},
    {KEY(Ensemble, seed), "0", "Another seed gives other samples.", 0, 9007199254740991.0},
    {"samples", &key_samples, offsetof(Ensemble, samples), NULL,
     "A count, all for training; or counts for train, valid and test.", .flags = KEY_REQUIRED | NO_DATA},
    {"grid", &key_section, offsetof(Ensemble, problem), "{}",
     "The cells on which samples are drawn and stored.", .keys = grid_keys},
    {"equation", &key_equation, 0, "'acoustic'", "Its name; or an object with that type and its numbers."},
    {"boundary", &key_boundary, offsetof(Ensemble, problem.sides), NULL,
     "One word for all sides; or for each axis a word, or the words of its low and high side. By default "
     "periodic, or open with shots or receivers.",
     .derive = derive_boundary},
    {"medium", &key_medium, 0, "{}", "What the waves travel through.", .excluded = unless_materials},
    {"solver", &key_section, offsetof(Ensemble, problem), "{}",
     "How accurate the labels must be, or how the equation is solved.", .keys = solver_keys,
     .check = check_solver},
    {"time", &key_section, 0, "{}", "How far, in what steps, and which moments are stored.",
     .keys = time_keys, .excluded = unless_times, .check = check_time},
    {INCLUDE(survey_keys), .check = check_survey},
    {"families", &key_families, 0, NULL,
     "The kinds of initial condition, such as [{\"type\": \"point\"}]. Each sample picks one. With shots "
     "they have no type, and give kinds of medium.",
     .flags = KEY_REQUIRED, .excluded = unless_families},
    {"output", &key_section, 0, "{}", "What is stored, and where.", .keys = output_keys},
    {"divide_among", &key_word_set, offsetof(Ensemble, divide_among), NULL,
     "Where few distinct samples can be drawn: the splits that each get a share of them. gen fills it in.",
     .words = split_names},
    {REFUSED("absorbing_layer", "this key is gone, since gen now chooses the layer")},
    {0},
};
