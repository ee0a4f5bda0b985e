// Where shots, receivers and sources lie: a list, a line or a circle of points within the domain.
#ifndef WAVEGEN_POSITIONS_H
#define WAVEGEN_POSITIONS_H

#include "generator/ensemble/part.h"

#define LENGTH_SLACK 1e-9 // relative; for lengths that were rounded on their way through text

extern const KeyType key_positions; // Positions; its key's `max` is the most that a list may have

// What is asked of a position, besides that it cannot lie beyond a side.
enum {
    PLACE_INSIDE = 1,         // on a periodic axis too, where it may otherwise lie up to a period outside
    PLACE_OFF_ZERO_SIDES = 2, // not right on a free or fixed side, where its mirror image would cancel it
};
bool position_check(Reader *reader, const cJSON *node, const Distribution vector[MAX_DIMS], unsigned rules);
// These two take the object with the keys "positions" and "element". The first holds them to both rules, but
// a line or a circle of receivers may touch a free side. Those that are relative count from each of the
// ensemble's shots. It includes the second, which keeps their elements within the sides.
bool positions_check(Reader *reader, const cJSON *parent, const Positions *positions);
bool elements_check(Reader *reader, const cJSON *parent, const Positions *positions);
// No two lie further apart.
double positions_span(const Positions *positions, int dims);

// One sample's positions.
typedef struct {
    const Positions *positions;
    Random random;
    int dims;
    Position origin, span; // a circle's centre; or a line's first point, and the way to its last
    double radius;
    Element element; // at the first position
    double turn;     // about z, from each element to the next
} Placement;

Placement positions_place(const Positions *positions, Random random, int dims);
void placement_get(Placement *placement, int number, Position *position); // `number` counts through all sets
// Adds an emitter at each, with no wavelet yet.
bool draw_emitters(Draw *draw, const Positions *positions, bool records);

#endif
