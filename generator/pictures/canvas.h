// A small RGB picture to draw on. Whatever falls outside it is dropped.
#ifndef WAVEGEN_CANVAS_H
#define WAVEGEN_CANVAS_H

#include "generator/base/text.h"
#include "generator/pictures/colormap.h"

enum { LINE_HEIGHT = 18 };

typedef struct {
    int width, height;
    Colour *pixels;
} Canvas;

typedef struct {
    int left, top, width, height;
} Box;

typedef enum { ALIGN_LEFT, ALIGN_CENTRE, ALIGN_RIGHT } Alignment;

typedef struct {
    Colour colour;
    Alignment alignment;
    bool bold;
} Pen;

bool canvas_create(Canvas *canvas, int width, int height, Colour paper, Error *error);
void canvas_free(Canvas *canvas);
bool canvas_encode(const Canvas *canvas, Text *png, Error *error);

void canvas_fill(Canvas *canvas, Box box, Colour colour);
// Writes UTF-8 in as many lines as the box holds, and ends in an ellipsis what does not fit. Returns the
// height that it used.
int canvas_write(Canvas *canvas, Box box, Pen pen, const char *text);

#endif
