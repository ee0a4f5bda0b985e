// What media share. A medium may hold others, as a background, a half or a choice.
#ifndef WAVEGEN_MEDIUM_H
#define WAVEGEN_MEDIUM_H

#include "generator/ensemble/part.h"

// ---- Reading: section_medium.c and section_material.c

// Where the reader is within a `medium`.
typedef struct MediumScope {
    Part *materials;     // all materials of this `medium`, by MapNumber
    Part *part;          // being read; NULL between materials
    double *inner_range; // the bounds of the media within it that are read so far
    bool is_inner;       // it lies within another
    int halvings;        // how many `halves` it lies within
} MediumScope;

// The materials of the `medium`, or of the family, that is being read.
const Part *reader_materials(const Reader *reader);

// These read a Part within a medium, in any form that a material has. key_half_medium is for `halves`.
extern const KeyType key_inner_medium, key_half_medium;
#define MATERIAL_SCHEMA "'$ref': '#/$defs/material'"
// clang-format off
#define BACKGROUND_KEY(offset)                                                                               \
    {"background", &key_inner_medium, offset, NULL,                                                          \
     "What lies around them: a number, a distribution or a typed medium. By default a value in the range.",  \
     0, MEDIUM_MAX, KEY_BOUNDED}
#define SMOOTH_KEY(offset)                                                                                   \
    {"smooth", &key_boolean, offset, "false",                                                                \
     "true: the values are points of a field with no jumps. Otherwise each one fills its cell."}
// clang-format on

extern const PartType given_medium, maze_medium, power_law_medium;

// Whether cell means give these materials a speed of their own wherever an interface of the density lies.
bool density_changes_speed(const Problem *problem, const Part *materials);
// The lowest speed that such means can give, over the lowest at any point.
double slowing_by_means(Range density);

extern const char *const axis_words[];                      // x, y and z
bool check_axis(Reader *reader, cJSON *node, void *object); // for the key itself

// ---- Drawing: medium.c

// Draws all materials into the latest recipe, and records them as one object.
bool draw_medium(Draw draw, const Ensemble *ensemble, const Part *materials);
// Leaves a material of the latest recipe to the caller's array.
void take_as_given(const Draw *draw, MapNumber number);
// Sets the initial field to zero in the obstacles. The medium and then the sources must have been drawn.
bool clear_obstacles(Draw *draw);

// A medium within the one being drawn. Each `number`, from 1, has random numbers of its own.
bool draw_inner(Draw draw, const char *key, const Part *inner, uint32_t number);
// Draws a background, which is a value in the range if it is absent, and then so many shapes over it. Each
// call of `draw_one` has a `number`, from 1, and an object of the record with this `type`.
bool draw_shapes(Draw *draw, const Part *part, const Part *background, uint32_t count, const char *type,
                 bool (*draw_one)(Draw *draw, const Part *part, uint32_t number));
bool draw_fill(Draw *draw, double value);
// Adds a shape with a table of zeros that has `count` entries along each axis. NULL with the error set.
double *draw_table(Draw *draw, ShapeKind kind, int count, Shape **shape);

// Whether a shape is sure to show: it has another value than its background, and no cut hides it.
bool is_visible(const Draw *draw, const Shape *shape);

double shortest_side(const Problem *problem);
void sort_rising(double *values, size_t count);

#endif
