// A PNG image as an array of brightness from 0 to 1, [row, column]. Stored values are taken as they are,
// whatever gamma or profile the file names. Fingerprints rest on the result, so it cannot change.
#include "generator/input/array.h"

#include <png.h>

enum { FULL = 65535, PIXEL_BYTES = 8 }; // every kind of PNG widens to 16-bit RGBA exactly

static void on_error(png_structp png, png_const_charp message) {
    error_write(png_get_error_ptr(png), ERROR_USAGE, "%s", message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp message) {
    (void)png, (void)message; // about profiles and other chunks that do not touch the pixels
}

static bool decode(png_structp png, png_infop info, FILE *file, Extent *extent, uint8_t *pixels) {
    if (setjmp(png_jmpbuf(png))) return false;
    png_init_io(png, file);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_read_info(png, info);
    if (!pixels) {
        *extent = (Extent){2, {png_get_image_height(png, info), png_get_image_width(png, info)}};
        return true;
    }
    png_set_expand_16(png);
    png_set_gray_to_rgb(png);
    png_set_add_alpha(png, FULL, PNG_FILLER_AFTER);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    size_t rows = (size_t)extent->sizes[0], pitch = PIXEL_BYTES * (size_t)extent->sizes[1];
    if (png_get_image_height(png, info) != rows || png_get_rowbytes(png, info) != pitch)
        png_error(png, "its size has changed");
    for (size_t row = 0; row < passes * rows; row++) png_read_row(png, pixels + row % rows * pitch, NULL);
    png_read_end(png, NULL);
    return true;
}

// Without `pixels` it only finds the extent.
static bool load(const FileArray *array, Extent *extent, uint8_t *pixels, Error *error) {
    FILE *file = fopen(array->path, "rbe");
    if (!file) return array_unreadable(array, error);
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, error, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    bool read = !info ? error_no_memory(error)
                      : decode(png, info, file, extent, pixels) ||
                            array_refuse(array, error, "is not a whole PNG image (%s); save it again as PNG",
                                         error->message);
    png_destroy_read_struct(&png, &info, NULL);
    (void)fclose(file); // nothing was written
    return read;
}

static int64_t channel(const uint8_t *pixel, size_t number) {
    return pixel[2 * number] << 8 | pixel[2 * number + 1];
}

// In thousandths, by ITU-R BT.601.
static int64_t luma(const uint8_t *pixel) {
    return 299 * channel(pixel, 0) + 587 * channel(pixel, 1) + 114 * channel(pixel, 2);
}

// Black strokes on a transparent background, which brightness alone would lose altogether.
static bool is_black_ink(const uint8_t *pixels, int64_t count) {
    bool see_through = false;
    for (const uint8_t *pixel = pixels; pixel < pixels + PIXEL_BYTES * count; pixel += PIXEL_BYTES) {
        if (channel(pixel, 3) > 0 && luma(pixel) > 0) return false;
        see_through |= channel(pixel, 3) < FULL;
    }
    return see_through;
}

// Brightness is luma times opacity, by one division of exact integers. So the grey level g of 255 gives
// g / 255 at every bit depth.
static bool read_whole(const FileArray *array, double *values, Error *error) {
    _Static_assert(sizeof *values == PIXEL_BYTES, "a pixel is decoded into the place of its value");
    uint8_t *pixel = (uint8_t *)values;
    Extent extent = array->extent;
    if (!load(array, &extent, pixel, error)) return false;
    int64_t count = slab_cells(&array->whole);
    bool is_ink = is_black_ink(pixel, count);
    for (int64_t i = 0; i < count; i++, pixel += PIXEL_BYTES)
        values[i] = (double)((is_ink ? INT64_C(1000) * FULL : luma(pixel)) * channel(pixel, 3)) /
                    (1000.0 * FULL * FULL);
    return true;
}

// An image can only be decoded whole.
static bool read_slab(const FileArray *array, const Slab *slab, double *values, Error *error) {
    Slab part = slab_reorder(slab, array->order), whole = slab_reorder(&array->whole, array->order);
    if (slab_cells(&part) == slab_cells(&whole)) return read_whole(array, values, error);
    SCOPED(memory_free) double *all = memory_allocate((size_t)slab_cells(&whole), sizeof *all, error);
    if (!all || !read_whole(array, all, error)) return false;
    slab_copy(&part, &whole, slab_order, all, values);
    return true;
}

bool image_open(FileArray *array, int dims, Error *error) {
    array->read = read_slab;
    return dims == 2 ? load(array, &array->extent, NULL, error)
                     : array_refuse(array, error, "is an image, but %s; use a .npy or HDF5 array",
                                    dims == 1 ? "a wavelet is one row" : "the grid has three axes");
}
