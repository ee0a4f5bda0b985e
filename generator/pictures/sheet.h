// Laying out and drawing the contact sheet.
#ifndef WAVEGEN_SHEET_H
#define WAVEGEN_SHEET_H

#include "generator/ensemble/ensemble.h"
#include "generator/pictures/canvas.h"
#include "generator/pictures/plane.h"

enum { SHEET_FAMILIES = 12, SHEET_PANELS = MAX_MAPS + 2 };

// The picture of one field of one sample.
typedef struct {
    Label title;
    const Range *medium; // what it lies within; NULL for the solved field
    Plane plane;
    Slice slice;
    bool is_gather; // its rows are times, and its columns receivers
} Panel;

typedef struct {
    const Ensemble *ensemble;
    Canvas canvas;
    int panels, across; // panels of a sample, and samples side by side
    int panel_width, panel_height;
    int top;        // of the present row of samples
    int column;     // of the next sample in it
    double *values; // of one panel
} Sheet;

// How many samples fit side by side.
int sheet_samples_across(const Problem *problem);

// Has room for this many families and rows of samples, which are then added from the top.
bool sheet_create(Sheet *sheet, const Ensemble *ensemble, int families, int rows, Error *error);
void sheet_free(Sheet *sheet);

void sheet_add_family(Sheet *sheet, int family);
void sheet_add_sample(Sheet *sheet, Split split, int64_t index, const Panel *panels);
// Adds the colour bars, says so if only some families were shown, and appends the PNG file.
bool sheet_finish(Sheet *sheet, int families, Text *png, Error *error);

#endif
