#include "generator/pictures/canvas.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int code, advance, left, top, width;
    const char *ink; // a hexadecimal digit for each pixel, row after row
} Glyph;

// In order of code. The last stands for every character that is missing.
static const Glyph glyphs[] = {
#include "generator/pictures/font.inc"
};

static uint8_t mix(uint8_t under, uint8_t over, int fifteenths) {
    return (uint8_t)((under * (15 - fifteenths) + over * fifteenths + 7) / 15);
}

static void blend(const Picture *canvas, int x, int y, Colour colour, int fifteenths) {
    if (x < 0 || y < 0 || x >= canvas->columns || y >= canvas->rows) return;
    Colour *pixel = canvas_pixel(canvas, x, y);
    *pixel = (Colour){mix(pixel->red, colour.red, fifteenths), mix(pixel->green, colour.green, fifteenths),
                      mix(pixel->blue, colour.blue, fifteenths)};
}

void canvas_fill(const Picture *canvas, Box box, Colour colour) {
    int right = box.left + box.width < canvas->columns ? box.left + box.width : canvas->columns;
    int bottom = box.top + box.height < canvas->rows ? box.top + box.height : canvas->rows;
    for (int y = box.top > 0 ? box.top : 0; y < bottom; y++)
        for (int x = box.left > 0 ? box.left : 0; x < right; x++) *canvas_pixel(canvas, x, y) = colour;
}

static int compare_code(const void *code, const void *glyph) {
    return *(const int *)code - ((const Glyph *)glyph)->code;
}

// Takes one character off the text. Control characters read as spaces.
static const Glyph *glyph_next(const char **text) {
    int code = utf8_next(text, NULL);
    if (code != NOT_UTF8 && code < ' ') code = ' ';
    const Glyph *glyph = bsearch(&code, glyphs, COUNT_OF(glyphs), sizeof *glyphs, compare_code);
    return glyph ? glyph : &glyphs[COUNT_OF(glyphs) - 1];
}

static int run_width(Pen pen, const char *text, const char *end) {
    int width = 0;
    while (text < end) width += glyph_next(&text)->advance + pen.bold;
    return width;
}

// Bold is each glyph struck twice, a pixel apart. Returns where the run ends.
static int run_draw(const Picture *canvas, int x, int y, Pen pen, const char *text, const char *end) {
    while (text < end) {
        const Glyph *glyph = glyph_next(&text);
        for (int i = 0; glyph->ink[i]; i++) {
            int ink = glyph->ink[i] <= '9' ? glyph->ink[i] - '0' : glyph->ink[i] - 'a' + 10;
            for (int shift = 0; shift <= pen.bold; shift++)
                blend(canvas, x + glyph->left + i % glyph->width + shift, y + glyph->top + i / glyph->width,
                      pen.colour, ink);
        }
        x += glyph->advance + pen.bold;
    }
    return x;
}

// The end of what fits the width, which is at a space if `by_words` and there is one.
static const char *line_end(Pen pen, const char *text, int width, bool by_words) {
    const char *space = NULL;
    while (*text) {
        const char *character = text;
        if (by_words && *character == ' ') space = character;
        width -= glyph_next(&text)->advance + pen.bold;
        if (width < 0) return space ? space : character;
    }
    return text;
}

int canvas_write(const Picture *canvas, Box box, Pen pen, const char *format, ...) {
    static const char ellipsis[] = "…";
    char whole[2048]; // more than any box holds
    va_list arguments;
    va_start(arguments, format);
    if (vsnprintf(whole, sizeof whole, format, arguments) < 0) whole[0] = '\0';
    va_end(arguments);
    int used = 0;
    for (const char *text = whole; *text && used + LINE_HEIGHT <= box.height; used += LINE_HEIGHT) {
        const char *end = line_end(pen, text, box.width, true);
        bool cut = *end && used + 2 * LINE_HEIGHT > box.height;
        const char *tail = ellipsis + (cut ? strlen(ellipsis) : 0);
        int room = box.width - run_width(pen, ellipsis, tail);
        if (cut) end = line_end(pen, text, room, false);
        int spare = room - run_width(pen, text, end);
        int x = box.left + (pen.alignment == ALIGN_LEFT     ? 0
                            : pen.alignment == ALIGN_CENTRE ? spare / 2
                                                            : spare);
        x = run_draw(canvas, x, box.top + used, pen, text, end);
        run_draw(canvas, x, box.top + used, pen, ellipsis, tail);
        text = end + strspn(end, " ");
    }
    return used;
}
