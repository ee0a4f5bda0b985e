#include "generator/base/png_writer.h"

#include <libdeflate.h>
#include <png.h>
#include <stdlib.h>
#include <string.h>

enum { FAST_COMPRESSION = 3, LONGEST_CHUNK = 1 << 30 };

static void add_chunk(Text *png, const char type[4], const void *bytes, size_t length) {
    uint32_t size = __builtin_bswap32((uint32_t)length);
    uint32_t crc = __builtin_bswap32(libdeflate_crc32(libdeflate_crc32(0, type, 4), bytes, length));
    text_add_bytes(png, (const char *)&size, sizeof size);
    text_add_bytes(png, type, 4);
    text_add_bytes(png, bytes, length);
    text_add_bytes(png, (const char *)&crc, sizeof crc);
}

void picture_add_text(Text *png, const char *keyword, const char *text) {
    SCOPED(text_free) Text chunk = {0};
    text_printf(&chunk, "%s%c%s", keyword, '\0', text);
    add_chunk(png, "tEXt", text_get(&chunk), chunk.length);
    png->failed |= chunk.failed;
}

// PNG's Paeth filter stores a byte's difference from whichever neighbour is nearest to left + above - corner.
static int paeth(int left, int above, int corner) {
    int from_left = abs(above - corner), from_above = abs(left - corner),
        from_corner = abs(left + above - 2 * corner);
    return from_left <= from_above && from_left <= from_corner ? left
           : from_above <= from_corner                         ? above
                                                               : corner;
}

// Each row starts with its filter. Colour-mapped pixels repeat exactly, which a filter would only hide from
// the compressor.
static void filter_rows(const Picture *picture, uint8_t *restrict to) {
    const size_t size = picture->format, pitch = size * (size_t)picture->columns;
    for (int row = 0; row < picture->rows; row++, to += pitch) {
        const uint8_t *from = picture->pixels + (size_t)row * pitch;
        bool is_filtered = row > 0 && picture->format != PIXELS_RGB;
        *to++ = is_filtered ? PNG_FILTER_VALUE_PAETH : PNG_FILTER_VALUE_NONE;
        memcpy(to, from, pitch);
        if (!is_filtered) continue;
        const uint8_t *above = from - pitch;
        for (size_t i = 0; i < size; i++) to[i] -= above[i];
        for (size_t i = size; i < pitch; i++) to[i] -= paeth(from[i - size], above[i], above[i - size]);
    }
}

bool picture_encode(const Picture *picture, const char *comment, Text *png, Error *error) {
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(FAST_COMPRESSION);
    size_t bytes = (size_t)picture->rows * (picture->format * (size_t)picture->columns + 1);
    size_t room = compressor ? libdeflate_zlib_compress_bound(compressor, bytes) : 0;
    uint8_t *rows = compressor ? malloc(bytes + room) : NULL, header[13] = {0};
    png->failed |= !rows;
    if (rows) {
        filter_rows(picture, rows);
        size_t length = libdeflate_zlib_compress(compressor, rows, bytes, rows + bytes, room);
        png_save_uint_32(header, (png_uint_32)picture->columns);
        png_save_uint_32(header + 4, (png_uint_32)picture->rows);
        header[8] = picture->format == PIXELS_GREY16 ? 16 : 8;
        header[9] = picture->format == PIXELS_RGB ? PNG_COLOR_TYPE_RGB : PNG_COLOR_TYPE_GRAY;
        text_add(png, "\x89PNG\r\n\x1a\n");
        add_chunk(png, "IHDR", header, sizeof header);
        if (comment) picture_add_text(png, "Comment", comment);
        for (size_t at = 0; at < length; at += LONGEST_CHUNK)
            add_chunk(png, "IDAT", rows + bytes + at,
                      length - at < LONGEST_CHUNK ? length - at : LONGEST_CHUNK);
        add_chunk(png, "IEND", "", 0);
    }
    free(rows);
    libdeflate_free_compressor(compressor);
    return !png->failed || error_no_memory(error);
}
