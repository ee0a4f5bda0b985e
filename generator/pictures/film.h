// One sample's field at evenly spaced steps, solved as it is asked for, so that memory stays flat.
#ifndef WAVEGEN_FILM_H
#define WAVEGEN_FILM_H

#include "generator/pictures/plane.h"
#include "generator/run/hardware.h"

typedef struct {
    Split split;
    int64_t index;
    int64_t every; // steps between frames
    Slice slice;
} Clip;

typedef struct Film Film;

Film *film_create(const Ensemble *ensemble, const HardwareOptions *options, Clip clip, Error *error);
void film_destroy(Film *film);
const Hardware *film_hardware(const Film *film);

// Frame 0 starts afresh, and any other follows the latest. The plane has every cell of the grid, and lasts
// until the next call.
bool film_frame(Film *film, int64_t frame, Plane *plane, Error *error);

#endif
