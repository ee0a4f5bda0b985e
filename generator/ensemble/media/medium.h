// What media share. A medium may hold others, as a background, a half or a choice.
#ifndef WAVEGEN_MEDIUM_H
#define WAVEGEN_MEDIUM_H

#include "generator/ensemble/part.h"

// ---- Reading: material.c

// The keys of a whole material fill an array of Parts, by MapNumber.
extern const KeyType key_material;       // a Part, from a number, a distribution or a typed medium
extern const KeyType key_obstacles;      // a Part that is a mask
extern const Key material_definitions[]; // for the schema
extern const Key background_keys[];      // they fill a Part
extern const Key smooth_keys[];          // they fill a bool

extern const char *const axis_words[]; // x, y and z
void check_axis(Reader *reader, cJSON *node);

static inline double material_least(const Reader *reader, MapNumber map) {
    return reader->problem->equation->materials[map].may_vanish ? 0 : MEDIUM_MIN;
}

// ---- Drawing: draw.c

// Draws all materials into the latest recipe, and records them as one object.
void draw_medium(const Draw *draw);
// Leaves a material of the latest recipe to the caller's array.
void take_as_given(const Draw *draw, MapNumber number);
// Sets the initial field to zero in the obstacles. The medium and then the sources must have been drawn.
void clear_obstacles(const Draw *draw);

// A value in the medium's own range.
double draw_in_range(const Draw *draw, const Part *part, uint32_t item);
// Random numbers that all materials share, so that two media of one type and equal keys have the same
// interfaces.
Random draw_geometry(const Draw *draw, uint32_t item);
// A medium within the one being drawn. Each `number`, from 1, has random numbers of its own.
void draw_inner(Draw draw, const char *key, const Part *inner, uint32_t number);
// Draws a background, by default a value in the range, and then `count` shapes, numbered from 1.
void draw_shapes(const Draw *draw, const Part *part, const Part *background, uint32_t count,
                 void (*draw_one)(const Draw *draw, const Part *part, uint32_t number));
void draw_fill(const Draw *draw, double value);
// Gives the latest shape a table of zeros that has `count` entries along each axis.
double *draw_table(const Draw *draw, Shape *shape, int count);
// Whether a shape is sure to show: it has another value than its background, and no cut hides it.
bool is_visible(const Draw *draw, const Shape *shape);
void sort_rising(double *values, size_t count);

#endif
