// Laying out and drawing the contact sheet.
#ifndef WAVEGEN_SHEET_H
#define WAVEGEN_SHEET_H

#include "generator/ensemble/ensemble.h"
#include "generator/pictures/canvas.h"
#include "generator/pictures/plane.h"
#include "kernels/core/recipe.h"

enum { SHEET_FAMILIES = 12, FAMILY_SAMPLES = 6, SHEET_PANELS = MAX_MAPS + 4 };

// The picture of one output of one sample.
typedef struct {
    Label title;
    Slice slice;
    const Range *medium; // the range of a medium's values; NULL for any other output
} Panel;

typedef struct {
    int family;
    Split split;
    int64_t index;
    int left, top; // of its place
} Pick;

typedef struct {
    const Ensemble *ensemble;
    Output outputs[MAX_OUTPUTS];
    Panel panels[SHEET_PANELS]; // the same for every sample, except for where each is cut
    int panel_count;
    const Output *solid;   // the mask, or NULL
    const Slice *recorded; // that of the panel which shows receivers' values, or NULL
    int map_panel;         // on which sources and receivers are marked

    // From sheet_lay_out.
    int columns; // how many of a sample's panels lie side by side
    int across;  // samples side by side
    int panel_width, panel_height;
    int picture_width; // of the domain, within a panel

    Pick picks[SHEET_FAMILIES * FAMILY_SAMPLES]; // in the order of their families
    int pick_count;
    Picture canvas;
} Sheet;

void sheet_lay_out(Sheet *sheet);
// Gives the picks their places, and draws all that surrounds them. The caller frees the canvas's pixels.
bool sheet_create(Sheet *sheet, Error *error);
// Samples do not overlap, so several threads may draw at once. `values` are those of each output, and `book`
// has the sample's emitters and receivers, if it has any.
bool sheet_draw_sample(const Sheet *sheet, const Pick *pick, const Panel *panels, const void *const *values,
                       const RecipeBook *book, Error *error);

#endif
