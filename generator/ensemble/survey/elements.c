// Emitters and receivers of finite size: segments in 2D, and rectangles or discs in 3D.
#include "generator/ensemble/survey/emitters.h"

#define ONLY_IN_3D .dims = 3, .reason = "in 2D an element has only a width"

static const Key face_keys[] = {
    {NAMED("diameter", Face, size[0]), NULL, "In 3D, of a disc.", 1e-6, 2, KEY_LENGTH, ONLY_IN_3D},
    {NAMED("width", Face, size[0]), NULL, "Its size along the line or circle of positions.", 1e-6, 2,
     KEY_LENGTH | KEY_REQUIRED, .replaced_by = "diameter"},
    {NAMED("height", Face, size[1]), NULL, "In 3D, a rectangle's size across that.", 1e-6, 2,
     KEY_LENGTH | KEY_REQUIRED, ONLY_IN_3D, .replaced_by = "diameter"},
    {KEY(Face, normal), NULL, "Which way it faces. By default it lies along the line or circle of positions.",
     -1e6, 1e6},
    {0},
};

bool unit_across(const double vector[MAX_DIMS], const double across[MAX_DIMS], double unit[MAX_DIMS]) {
    double rest[MAX_DIMS];
    for (int a = 0; a < MAX_DIMS; a++) rest[a] = vector[a] - vector_dot(vector, across) * across[a];
    if (vector_dot(rest, rest) <= 1e-12 * vector_dot(vector, vector)) return false;
    for (int a = 0; a < MAX_DIMS; a++) unit[a] = rest[a] / sqrt(vector_dot(rest, rest));
    return true;
}

static bool find_normal(const Face *face, double normal[MAX_DIMS]) {
    const double given[] = {face->normal[0].low, face->normal[1].low, face->normal[2].low};
    return unit_across(given, (const double[MAX_DIMS]){0}, normal);
}

static void read_element(Reader *reader, const Key *key, cJSON *node, void *field) {
    Face *face = field;
    read_object(reader, node, key->keys, face);
    face->is_disc = json_get(node, "diameter");
    if (face->is_disc) face->size[1] = face->size[0];
    if (face->normal->kind &&
        (distributions_vary(face->normal, MAX_DIMS) || !find_normal(face, (double[MAX_DIMS]){0})))
        reader_expected(reader, json_get(node, "normal"), "a direction of plain numbers, not all 0");
}

const Key element_keys[] = {
    {"element", &(const KeyType){read_element, "<keys>"}, offsetof(Positions, face), NULL,
     "Gives each a finite size, such as {\"width\": 0.01}.", .keys = face_keys},
    {0},
};

double face_radius(const Face *face) {
    const double *size = face->size;
    return (face->is_disc ? size[0] : sqrt(size[0] * size[0] + size[1] * size[1])) / 2;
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
