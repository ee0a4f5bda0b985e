// Laying out and drawing the contact sheet.
#ifndef WAVEGEN_SHEET_H
#define WAVEGEN_SHEET_H

#include "generator/ensemble/ensemble.h"
#include "generator/pictures/canvas.h"
#include "generator/pictures/plane.h"
#include "kernels/core/recipe.h"

enum { SHEET_FAMILIES = 12, SHEET_PANELS = MAX_MAPS + 4 };

typedef enum {
    PANEL_FIELD,
    PANEL_MEDIUM,
    PANEL_SPECTRUM, // the real part of a field, which is infinite at its source
    PANEL_GATHER,   // its rows are times, and its columns receivers
    PANEL_MATRIX,   // its rows are shots
} PanelKind;

// The picture of one array of one sample.
typedef struct {
    PanelKind kind;
    Label title;
    Plane plane;
    Slice slice;
    Plane solid;         // of a panel on the grid, if it has a `first`
    const Range *medium; // what a medium lies within
    bool shows_survey;
} Panel;

typedef struct {
    const Ensemble *ensemble;
    Canvas canvas;
    int panels;  // of a sample
    int columns; // of those, how many lie side by side
    int across;  // samples side by side
    int panel_width, panel_height;
    int picture_width;       // of the domain, within a panel
    int top;                 // of the present row of samples
    int column;              // of the next sample in it
    double *values, *solids; // of one panel
} Sheet;

// Decides the sizes, and allocates nothing.
Sheet sheet_lay_out(const Ensemble *ensemble, int panels);
// Makes room for this many families and rows of samples, which are then added from the top.
bool sheet_create(Sheet *sheet, int families, int rows, Error *error);
void sheet_free(Sheet *sheet);

void sheet_add_family(Sheet *sheet, int family);
// `book` has the sample's emitters and receivers, if it has any.
void sheet_add_sample(Sheet *sheet, Split split, int64_t index, const Panel *panels, const RecipeBook *book);
// Adds the colour bars, says so if only some families were shown, and appends the PNG file.
bool sheet_finish(Sheet *sheet, int families, Text *png, Error *error);

#endif
