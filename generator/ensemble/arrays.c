#include "generator/ensemble/arrays.h"

#include "generator/ensemble/media/medium.h"
#include "generator/ensemble/wavelets/wavelet.h"

#include <stdlib.h>

#define MOST_ELEMENTS 1e6            // of all of an array's firings together
#define BRANCH_OF_FOCI (1ULL << 50)  // of the random numbers, so that foci are drawn apart from positions
#define BRANCH_OF_ARRAY (1ULL << 32) // likewise for each further array of a sample

// ---- Elements

static const char *unless_3d(Reader *reader, const cJSON *parent) {
    (void)parent;
    return reader->problem->dims == 3 ? NULL : "in 2D an element has only a width";
}

// clang-format off
#define SIZE_KEY(name, side, help, ...) {name, &key_number, offsetof(Face, size[side]), NULL, help, 1e-6, 2, __VA_ARGS__}
// clang-format on

static const Key element_keys[] = {
    SIZE_KEY("diameter", 0, "In 3D, of a disc.", KEY_LENGTH, .excluded = unless_3d),
    SIZE_KEY("width", 0, "Its size along the line or circle of positions.", KEY_LENGTH | KEY_REQUIRED,
             .replaced_by = "diameter"),
    SIZE_KEY("height", 1, "In 3D, a rectangle's size across that.", KEY_LENGTH | KEY_REQUIRED,
             .excluded = unless_3d, .replaced_by = "diameter"),
    {"normal", &key_vector, offsetof(Face, normal), NULL,
     "Which way it faces. By default it lies along the line or circle of positions.", -1e6, 1e6},
    {0},
};

static double dot(const double one[MAX_DIMS], const double other[MAX_DIMS]) {
    return one[0] * other[0] + one[1] * other[1] + one[2] * other[2];
}

// Makes `unit` the part of a vector that lies across a unit vector, at length 1. False if it has none.
static bool unit_across(const double vector[MAX_DIMS], const double across[MAX_DIMS], double unit[MAX_DIMS]) {
    double rest[MAX_DIMS];
    for (int a = 0; a < MAX_DIMS; a++) rest[a] = vector[a] - dot(vector, across) * across[a];
    if (dot(rest, rest) <= 1e-12 * dot(vector, vector)) return false;
    for (int a = 0; a < MAX_DIMS; a++) unit[a] = rest[a] / sqrt(dot(rest, rest));
    return true;
}

static bool find_normal(const Face *face, double normal[MAX_DIMS]) {
    const double given[] = {face->normal[0].low, face->normal[1].low, face->normal[2].low};
    return unit_across(given, (const double[MAX_DIMS]){0}, normal);
}

static bool read_element(Reader *reader, const Key *key, cJSON *node, void *field) {
    (void)key;
    Face *face = field;
    if (!read_object(reader, node, &(Binding){element_keys, face}, 1)) return false;
    face->is_disc = cJSON_HasObjectItem(node, "diameter");
    if (face->is_disc) face->size[1] = face->size[0];
    const cJSON *normal = cJSON_GetObjectItem(node, "normal");
    return !normal ||
           (!distributions_vary(face->normal, MAX_DIMS) && find_normal(face, (double[MAX_DIMS]){0})) ||
           reader_expected(reader, normal, "a direction of plain numbers, not all 0");
}

const KeyType key_element = {read_element, "<keys>", .keys = element_keys};

double face_radius(const Face *face) {
    return (face->is_disc ? face->size[0]
                          : sqrt(face->size[0] * face->size[0] + face->size[1] * face->size[1])) /
           2;
}

// Without a heading the width lies across z, or else along x. Without a normal the height lies along z, or y.
Element face_element(const Face *face, int dims, Position heading) {
    static const double x[MAX_DIMS] = {1}, y[MAX_DIMS] = {0, 1}, z[MAX_DIMS] = {0, 0, 1};
    Element element = {{face->size[0], face->size[1]}, face->is_disc};
    if (face->size[0] == 0) return element;
    double normal[MAX_DIMS] = {0}, *width = element.axes[0], *height = element.axes[1];
    bool has_normal = find_normal(face, normal);
    if (!unit_across(heading.along, normal, width) &&
        !unit_across((const double[]){-normal[1], normal[0], 0}, normal, width))
        memcpy(width, x, sizeof x);
    for (int a = 0; a < MAX_DIMS; a++)
        height[a] = normal[(a + 1) % 3] * width[(a + 2) % 3] - normal[(a + 2) % 3] * width[(a + 1) % 3];
    if (!has_normal && !unit_across(z, width, height)) memcpy(height, y, sizeof y);
    if (dims == 2) height[2] = 0;
    return element;
}

// ---- Reading an array

const char *const apodisation_names[] = {"none", "hann", NULL};

static bool read_angles(Reader *reader, const Key *key, cJSON *node, void *field) {
    Array *array = field;
    if (!cJSON_IsArray(node) || !node->child)
        return reader_expected(reader, node, "a list with an angle for each shot, such as [-10, 0, 10]");
    array->angles = reader_allocate(reader, sizeof *array->angles * (size_t)cJSON_GetArraySize(node), NULL);
    for (cJSON *item = node->child; array->angles && item; item = item->next)
        if (!key_distribution.read(reader, key, item, &array->angles[array->firings++])) return false;
    return array->angles != NULL;
}

const KeyType key_angles = {read_angles, ANY_LIST_SCHEMA("<distribution>")};

void derive_array_speed(const Reader *reader, const void *object, Text *fallback) {
    (void)object;
    const double *range = reader_materials(reader)[FIRST_MATERIAL].range;
    text_add_number(fallback, (range[0] + range[1]) / 2);
}

bool array_check(Reader *reader, const cJSON *node, const Array *array) {
    const Positions *positions = &array->positions;
    if (positions->sets > 1 || array->foci.sets > 1)
        return reader_fail(reader, node, "it has a list of lists of positions; give one list");
    if ((double)positions->count * array->firings > MOST_ELEMENTS)
        return reader_fail(reader, node, "it would fire %.0f elements in all; use at most a million",
                           (double)positions->count * array->firings);
    for (int n = 0; array->angles && n < array->firings; n++)
        if ((array->angles[n].low != 0 || array->angles[n].high != 0) &&
            (positions->kind == POSITIONS_CIRCLE || positions->count == 1))
            return reader_fail(reader, node,
                               "only a row of two or more positions can send a plane wave at an angle; use a "
                               "line, or a focus");
    return positions_check(reader, node, positions);
}

bool array_varies(const Array *array) {
    return array->positions.are_drawn || array->foci.are_drawn ||
           (array->angles && distributions_vary(array->angles, array->firings));
}

double array_longest_delay(const Array *array, int dims) {
    double sine = !array->angles;
    for (int n = 0; array->angles && n < array->firings; n++)
        sine = fmax(sine, sin_turns(fmax(-array->angles[n].low, array->angles[n].high) / 360));
    return array->firings ? sine * positions_span(&array->positions, dims) / array->speed : 0;
}

// ---- Drawing an array

static double weight_of(const Array *array, int element) {
    double sine = sin_turns((element + 1.0) / (array->positions.count + 1) / 2);
    return array->apodisation ? sine * sine : 1;
}

static Position from_to(Position from, Position to) {
    for (int a = 0; a < MAX_DIMS; a++) to.along[a] -= from.along[a];
    return to;
}

// Draws and records a firing's angle or focus, and gives each element its delay.
static void draw_delays(Draw draw, const Array *array, int firing, const Emitter *elements, double *delays) {
    int count = array->positions.count, dims = draw.problem->dims;
    double direction[MAX_DIMS] = {0}, sine = 0, least = INFINITY;
    Position origin = elements[0].position;
    if (array->angles) {
        double angle = random_from(draw.random, "angle", (uint32_t)firing, &array->angles[firing]);
        draw_record(&draw, "angle", angle);
        if (count > 1 && unit_across(from_to(origin, elements[1].position).along, direction, direction))
            sine = sin_turns(angle / 360);
    } else {
        draw.random.branch += BRANCH_OF_FOCI;
        Placement foci = positions_place(&array->foci, draw.random, dims);
        placement_get(&foci, firing, &origin);
        draw_record_list(&draw, "focus", origin.along, dims);
    }
    for (int n = 0; n < count; n++) {
        Position offset = from_to(origin, elements[n].position);
        delays[n] =
            (array->angles ? sine * dot(offset.along, direction) : -sqrt(dot(offset.along, offset.along))) /
            array->speed;
        least = fmin(least, delays[n]);
    }
    for (int n = 0; n < count; n++) delays[n] -= least;
    draw_record_list(&draw, "delays", delays, count);
}

// `elements` are those of the first firing, and have only their places.
static bool draw_firings(Draw draw, const Array *array, Emitter sent, Emitter *elements) {
    int count = array->positions.count;
    double *weights = calloc((size_t)count, 2 * sizeof *weights), *delays = weights + count;
    if (!weights) return error_no_memory(draw.error);
    for (int n = 0; n < count; n++) weights[n] = weight_of(array, n);
    draw_record_list(&draw, "weights", weights, count);
    json_begin_list(draw.record, "firings", JSON_INLINE);
    for (int firing = 0; firing < array->firings; firing++) {
        json_begin_object(draw.record, NULL, JSON_INLINE);
        draw_delays(draw, array, firing, elements, delays);
        json_end(draw.record);
        for (int n = 0; n < count; n++)
            elements[(int64_t)firing * count + n] = (Emitter){elements[n].position,
                                                              sent.amplitude * weights[n],
                                                              wavelet_delayed(sent.wavelet, delays[n]),
                                                              elements[n].element,
                                                              {sent.force[0], sent.force[1], sent.force[2]}};
    }
    json_end(draw.record);
    free(weights);
    return true;
}

bool draw_array(Draw draw, const Array *array, const Signature *signature) {
    RecipeBook *book = draw.book;
    int64_t first = book->emitter_count;
    draw.random.branch += BRANCH_OF_ARRAY * draw.random.item;
    if (!draw_emitters(&draw, &array->positions, true)) return false;
    for (int n = array->positions.count; n < array->positions.count * array->firings; n++)
        if (!recipe_add_emitter(book)) return error_no_memory(draw.error);
    return draw_signature(&draw, signature) &&
           draw_firings(draw, array, book->emitters[book->emitter_count - 1], book->emitters + first);
}
