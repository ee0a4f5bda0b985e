#include "generator/base/png_codec.h"

#include <errno.h>
#include <libdeflate.h>
#include <png.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FULL = 65535, RGBA16_BYTES = 8, FAST_COMPRESSION = 3, LONGEST_CHUNK = 1 << 30 };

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

static void on_error(png_structp png, png_const_charp message) {
    error_write(png_get_error_ptr(png), ERROR_RUN, "%s", message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp message) {
    (void)png, (void)message; // about profiles and other chunks that do not touch the pixels
}

static bool read_header(png_structp png, png_infop info, FILE *file) {
    if (setjmp(png_jmpbuf(png))) return false;
    png_init_io(png, file);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_read_info(png, info);
    return true;
}

// Every kind of PNG widens to 16-bit RGBA exactly.
static bool read_rgba16(png_structp png, png_infop info, uint8_t *pixels) {
    if (setjmp(png_jmpbuf(png))) return false;
    png_set_expand_16(png);
    png_set_gray_to_rgb(png);
    png_set_add_alpha(png, FULL, PNG_FILLER_AFTER);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    size_t pitch = RGBA16_BYTES * (size_t)png_get_image_width(png, info);
    if (png_get_rowbytes(png, info) != pitch) png_error(png, "unexpected pixel format");
    for (int pass = 0; pass < passes; pass++)
        for (size_t row = 0; row < png_get_image_height(png, info); row++)
            png_read_row(png, pixels + row * pitch, NULL);
    png_read_end(png, NULL);
    return true;
}

static int64_t pixel_channel(const uint8_t *pixel, size_t channel) {
    return pixel[2 * channel] << 8 | pixel[2 * channel + 1];
}

// In thousandths, by ITU-R BT.601.
static int64_t pixel_luma(const uint8_t *pixel) {
    return 299 * pixel_channel(pixel, 0) + 587 * pixel_channel(pixel, 1) + 114 * pixel_channel(pixel, 2);
}

// Black strokes on a transparent background, which brightness alone would lose altogether.
static bool is_black_ink(const uint8_t *pixels, size_t count) {
    bool see_through = false;
    for (const uint8_t *pixel = pixels; pixel < pixels + RGBA16_BYTES * count; pixel += RGBA16_BYTES) {
        if (pixel_channel(pixel, 3) > 0 && pixel_luma(pixel) > 0) return false;
        see_through |= pixel_channel(pixel, 3) < FULL;
    }
    return see_through;
}

// In place. One division of exact integers, so that grey level g of 255 is g / 255 at every bit depth.
static void rgba16_to_brightness(double *values, size_t count) {
    const uint8_t *pixel = (const uint8_t *)values;
    bool ink = is_black_ink(pixel, count);
    for (size_t i = 0; i < count; i++, pixel += RGBA16_BYTES) {
        int64_t luma = ink ? INT64_C(1000) * FULL : pixel_luma(pixel);
        values[i] = (double)(luma * pixel_channel(pixel, 3)) / (1000.0 * FULL * FULL);
    }
}

static bool refuse_damaged(const char *path, Error *error) {
    return error_set(error, ERROR_USAGE, "%s is not a whole PNG image (%s); save it again as PNG", path,
                     error->message);
}

static bool decode(png_structp png, png_infop info, FILE *file, const char *path, int rows, int columns,
                   double *values, Error *error) {
    if (!read_header(png, info, file)) return refuse_damaged(path, error);
    int height = (int)png_get_image_height(png, info), width = (int)png_get_image_width(png, info);
    if (height != rows || width != columns)
        return error_set(
            error, ERROR_USAGE,
            "%s is %d pixels high and %d wide, but grid.shape is [%d, %d]; %s, or set grid.shape "
            "to [%d, %d]",
            path, height, width, rows, columns,
            height == columns && width == rows ? "rows are the first axis, so transpose the image"
                                               : "resize the image",
            height, width);
    if (!read_rgba16(png, info, (uint8_t *)values)) return refuse_damaged(path, error);
    rgba16_to_brightness(values, (size_t)rows * (size_t)columns);
    return true;
}

bool picture_read_brightness(const char *path, int rows, int columns, double *values, Error *error) {
    _Static_assert(sizeof *values == RGBA16_BYTES, "a pixel is decoded into the place of its value");
    FILE *file = fopen(path, "rbe");
    if (!file) return error_set(error, ERROR_USAGE, "%s: %s; check the path", path, strerror(errno));
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, error, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    bool read = info ? decode(png, info, file, path, rows, columns, values, error) : error_no_memory(error);
    png_destroy_read_struct(&png, &info, NULL);
    (void)fclose(file); // nothing was written
    return read;
}
