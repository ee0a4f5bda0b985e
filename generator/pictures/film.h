// One sample's main field at evenly spaced steps, as images. Each frame is saved as soon as it is solved, so
// that memory stays flat.
#ifndef WAVEGEN_FILM_H
#define WAVEGEN_FILM_H

#include "generator/pictures/series.h"
#include "generator/run/hardware.h"

typedef struct {
    const Ensemble *ensemble;
    const char *folder;
    bool is_verbose; // tell the options' listener which device and kernel solve it
    Split split;
    int64_t index;
    int64_t every, frames; // the steps between frames, and the number of frames
    Slice slice;           // film_write sets its output
    ImageStyle style;
} Film;

Path film_path(const Film *film, int64_t frame);
// Replaces any earlier film in the folder.
bool film_write(Film *film, HardwareOptions options, Stage *stage, Error *error);

#endif
