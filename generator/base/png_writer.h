// Writes PNG files. That is simple enough to do with libdeflate, which is faster than libpng's zlib.
#ifndef WAVEGEN_PNG_WRITER_H
#define WAVEGEN_PNG_WRITER_H

#include "generator/base/text.h"

#include <stdint.h>

// Each is the number of bytes in a pixel. Of two, the high one comes first.
typedef enum { PIXELS_GREY = 1, PIXELS_GREY16, PIXELS_RGB } PixelFormat;

typedef struct {
    int rows, columns;
    PixelFormat format;
    uint8_t *pixels; // row after row
} Picture;

// Appends the bytes of a PNG file. `comment` is optional ASCII, which is kept in the file.
bool picture_encode(const Picture *picture, const char *comment, Text *png, Error *error);
// Appends a chunk of a PNG file that gives a keyword's text.
void picture_add_text(Text *png, const char *keyword, const char *text);

#endif
