#include "generator/base/disk.h"
#include "generator/input/binary.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

static const struct {
    const char *name;
    bool (*open)(Array *array, const InputRequest *request, Error *error);
} formats[] = {
    [FORMAT_PNG] = {"a PNG image", png_array_open},    [FORMAT_NPY] = {"a .npy file", npy_array_open},
    [FORMAT_HDF5] = {"an HDF5 file", hdf5_array_open}, [FORMAT_RAW] = {"raw binary", raw_array_open},
    [FORMAT_OTHER] = {"of another kind", NULL},
};

const char *format_name(FileFormat format) {
    return formats[format].name;
}

static bool has_signature(int file, int64_t offset, const char *signature) {
    char bytes[8];
    size_t length = strlen(signature);
    return disk_read_at(file, bytes, length, offset) == (int64_t)length &&
           memcmp(bytes, signature, length) == 0;
}

static FileFormat signed_format(int file, int64_t size) {
    if (has_signature(file, 0, "\x89PNG\r\n\x1a\n")) return FORMAT_PNG;
    if (has_signature(file, 0, "\x93NUMPY")) return FORMAT_NPY;
    // HDF5 leaves room for another program's header, such as MATLAB's: 512 bytes, or twice that, and so on.
    for (int64_t offset = 0; offset < size; offset = offset ? 2 * offset : 512)
        if (has_signature(file, offset, "\x89HDF\r\n\x1a\n")) return FORMAT_HDF5;
    return FORMAT_OTHER;
}

bool format_detect(const char *path, const InputRequest *request, FileFormat *format, Error *error) {
    struct stat status;
    if (stat(path, &status) != 0) return refuse_unreadable(path, error);
    if (!S_ISREG(status.st_mode))
        return error_set(error, ERROR_USAGE, "%s is not a plain file; name a file, or a folder of them",
                         path);
    if (status.st_size == 0) return error_set(error, ERROR_USAGE, "%s is empty; copy or save it again", path);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return refuse_unreadable(path, error);
    *format = signed_format(file, status.st_size);
    disk_close(file);
    if (*format == FORMAT_OTHER && request->dtype) *format = FORMAT_RAW;
    return true;
}

bool array_open(Array *array, FileFormat format, const InputRequest *request, Error *error) {
    if (request->file_shape.rank && format != FORMAT_RAW)
        return error_set(error, ERROR_USAGE,
                         "%s is %s, which describes itself; leave out \"dtype\" and \"shape\"", array->path,
                         format_name(format));
    if (request->dataset && format != FORMAT_HDF5)
        return error_set(error, ERROR_USAGE, "%s is %s; leave out \"dataset\"", array->path,
                         format_name(format));
    return formats[format].open(array, request, error);
}

void array_free(Array *array) {
    if (array->reader && array->reader->close_file) array->reader->close_file(array);
    free(array->state);
    text_free(&array->name);
}

const char *array_name(const Array *array) {
    return array->name.length ? array->name.bytes : array->path;
}

static AxisMeaning word_meaning(const char *word, size_t letters) {
    static const char *const words[][20] = {
        [AXIS_ENTRIES] = {"t", "time", "sample", "entry", "batch"},
        [AXIS_X] = {"x", "nx", "ix", "xdim", "xaxis", "xi", "i", "ni", "lon", "lons", "nlon", "rlon",
                    "longitude", "easting", "east", "west", "inline", "iline"},
        [AXIS_Y] = {"y", "ny", "iy", "ydim", "yaxis", "eta", "j", "nj", "lat", "lats", "nlat", "rlat",
                    "latitude", "northing", "north", "south", "crossline", "xline"},
        [AXIS_Z] = {"z", "nz", "iz", "zdim", "zaxis", "height", "altitude", "alt", "elevation", "level",
                    "lev", "nlev", "plev", "bottom"},
        [AXIS_DEPTH] = {"depth", "deptht", "depths", "down", "twt"}};
    for (int meaning = 0; meaning < COUNT_OF(words); meaning++)
        for (const char *const *known = words[meaning]; *known; known++)
            if (strlen(*known) == letters && strncasecmp(word, *known, letters) == 0)
                return (AxisMeaning)meaning;
    // Ocean and weather models stagger their grids, and add a letter for each: xc, yt, zw.
    bool is_staggered = letters == 2 && strchr("xyzXYZ", word[0]) && strchr("cfghqtuvwCFGHQTUVW", word[1]);
    return is_staggered ? word_meaning(word, 1) : AXIS_UNKNOWN;
}

AxisMeaning axis_meaning(const char *description) {
    AxisMeaning meaning = AXIS_UNKNOWN;
    for (const char *word = description; *word;) {
        size_t letters = 0;
        while (isalpha((unsigned char)word[letters])) letters++;
        AxisMeaning next = word_meaning(word, letters);
        if (meaning == AXIS_UNKNOWN || (meaning == AXIS_Z && next == AXIS_DEPTH)) meaning = next;
        word += letters ? letters : 1;
    }
    return meaning;
}

double extent_volume(const Extent *extent) {
    double volume = 1;
    for (int axis = 0; axis < extent->rank; axis++) volume *= (double)extent->sizes[axis];
    return volume;
}

ExtentLabel extent_label(const Extent *extent) {
    Text text = {0};
    ExtentLabel label;
    for (int axis = 0; axis < extent->rank; axis++)
        text_printf(&text, "%s%lld", axis ? ", " : "", (long long)extent->sizes[axis]);
    (void)snprintf(label.text, sizeof label.text, "[%.250s]", text_get(&text));
    text_free(&text);
    return label;
}
