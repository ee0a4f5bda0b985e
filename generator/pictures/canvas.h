// Drawing on an RGB picture. Whatever falls outside it is dropped.
#ifndef WAVEGEN_CANVAS_H
#define WAVEGEN_CANVAS_H

#include "generator/base/png_writer.h"
#include "generator/pictures/colormap.h"

enum { LINE_HEIGHT = 18 };

typedef struct {
    int left, top, width, height;
} Box;

typedef enum { ALIGN_LEFT, ALIGN_CENTRE, ALIGN_RIGHT } Alignment;

typedef struct {
    Colour colour;
    Alignment alignment;
    bool bold;
} Pen;

// The pixel must lie within the canvas.
static inline Colour *canvas_pixel(const Picture *canvas, int x, int y) {
    _Static_assert(sizeof(Colour) == PIXELS_RGB, "a colour is a pixel");
    return (Colour *)canvas->pixels + y * canvas->columns + x;
}

void canvas_fill(const Picture *canvas, Box box, Colour colour);
// Writes UTF-8 in as many lines as the box holds, and ends in an ellipsis what does not fit. Returns the
// height that it used.
int canvas_write(const Picture *canvas, Box box, Pen pen, const char *format, ...) PRINTF_LIKE(4, 5);

#endif
