// Laying out and drawing the contact sheet.
#ifndef WAVEGEN_SHEET_H
#define WAVEGEN_SHEET_H

#include "generator/ensemble/ensemble.h"
#include "generator/pictures/canvas.h"
#include "generator/pictures/plane.h"
#include "kernels/core/recipe.h"

enum { SHEET_FAMILIES = 12, SHEET_PANELS = MAX_MAPS + 4 };

// The picture of one output of one sample.
typedef struct {
    Label title;
    Plane plane;
    Slice slice;
    Plane solid;         // of a panel on the grid, if it has a `first`
    const Range *medium; // what a medium lies within; NULL for any other output
    bool is_clipped;     // values beside a source would leave the rest blank, so the scale is cut short
    bool shows_survey;
} Panel;

// A sample that the sheet shows.
typedef struct {
    int family;
    Split split;
    int64_t index;
    int left, top; // of its place
} Pick;

typedef struct {
    const Ensemble *ensemble;
    Picture canvas;
    int panels;  // of a sample
    int columns; // how many of a sample's panels lie side by side
    int across;  // samples side by side
    int panel_width, panel_height;
    int picture_width; // of the domain, within a panel
} Sheet;

// Decides the sizes, and allocates nothing.
Sheet sheet_lay_out(const Ensemble *ensemble, int panels);
// Gives the picks, which are in the order of their families, their places, and draws all that surrounds them.
// The caller frees the canvas's pixels.
bool sheet_create(Sheet *sheet, Pick *picks, int count, Error *error);
// Samples do not overlap, so several threads may draw at once. `book` has the sample's emitters and
// receivers, if it has any.
bool sheet_draw_sample(const Sheet *sheet, const Pick *pick, const Panel *panels, const RecipeBook *book,
                       Error *error);

#endif
