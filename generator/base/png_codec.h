// PNG in and out. libpng reads; writing is simple enough to do with libdeflate, which is faster than its
// zlib.
#ifndef WAVEGEN_PNG_CODEC_H
#define WAVEGEN_PNG_CODEC_H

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

// Reads a PNG file of exactly this size as brightness, from 0 to 1, row after row. Stored values are taken
// as they are, whatever gamma or profile the file names. Fingerprints rest on the result: it cannot change.
bool picture_read_brightness(const char *path, int rows, int columns, double *values, Error *error);

#endif
