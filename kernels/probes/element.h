// An element is an emitter or a receiver of finite size: a line segment in 2D, and a rectangle or a disc in
// 3D. It sends out, or records, the mean over its face of what a point would.
//
// The mesh's field is smooth, so Gauss's quadrature gives that mean from a few points. Their number grows
// with the mesh, so a comparison with a finer mesh also measures the quadrature's error.
#ifndef WAVEGEN_ELEMENT_H
#define WAVEGEN_ELEMENT_H

#include "kernels/core/recipe.h"

#define HEAT_FAINT 20 // in a heat kernel, exp(-HEAT_FAINT) counts as 0

typedef struct {
    Position position;
    double weight; // those of an element sum to 1
} ElementPoint;

double narrowest_mesh_cell(const Problem *problem);
// How many points serve for a mesh whose narrowest cells are so wide.
int element_point_count(const Element *element, double cell);
ElementPoint element_point(const Element *element, Position centre, double cell, int number);

// How far it reaches from its centre along an axis.
double element_extent(const Element *element, int axis);
// The same element, turned about z from x toward y.
Element element_turned(Element element, double turns);
Element receiver_element(const Problem *problem, const Recipe *recipe, int receiver);

// The half-length in time of the receivers' band-pass filter (traces.c), or 0 without one. A trace's value
// depends on the field so long before and after its own time.
double traces_filter_reach(const Problem *problem);

// The mean over the element of the heat kernel, exp(-r^2 / 4 s) / (4 pi s)^(dims / 2), at a place that
// lies at `offset` from its centre; or that mean's slope along an axis, unless `axis` is -1.
double element_heat(const Element *element, int dims, const double offset[MAX_DIMS], int axis, double s);

#endif
