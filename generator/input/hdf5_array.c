// One dataset of an HDF5 file, which netCDF-4 and MATLAB 7.3 files are too.
#include "generator/base/disk.h"
#include "generator/base/hdf5_guard.h"
#include "generator/input/hdf5_attributes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { NAMES_LISTED = 8, CACHE_SLOTS = 65521, CACHE_LIMIT = 256 << 20 };

typedef struct Hdf5Dataset {
    hid_t dataset; // keeps its file open
    size_t cache_bytes;
    Packing packing;
    char name[];
} Hdf5Dataset;

static hid_t hdf5_open_to_read(const char *path) {
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    bool ready = access >= 0;
#if HDF5_HAS_LOCKING_PROPERTY
    ready = ready && H5Pset_file_locking(access, false, true) >= 0;
#endif
    hid_t file = ready ? H5Fopen(path, H5F_ACC_RDONLY, access) : H5I_INVALID_HID;
    hdf5_release(access);
    return file;
}

static int hdf5_extent(hid_t dataset, hsize_t extent[H5S_MAX_RANK]) {
    hid_t space = H5Dget_space(dataset);
    int rank = H5Sget_simple_extent_dims(space, extent, NULL);
    hdf5_release(space);
    return rank;
}

static bool hdf5_refuse_damaged(const FileArray *array, Error *error) {
    if (strstr(hdf5_cause(), "locking"))
        return error_set(error, ERROR_USAGE, "HDF5 cannot open %s (%s); set HDF5_USE_FILE_LOCKING=FALSE",
                         array_name(array), hdf5_cause());
    return error_set(error, ERROR_USAGE, "HDF5 cannot read %s (%s); is it damaged, or still being written?",
                     array_name(array), hdf5_cause());
}

// ---- Reading

static hid_t reopen(const FileArray *array) {
    const Hdf5Dataset *state = array->hdf5;
    hid_t file = hdf5_open_to_read(array->path), access = H5Pcreate(H5P_DATASET_ACCESS);
    bool ready = !state->cache_bytes || H5Pset_chunk_cache(access, CACHE_SLOTS, state->cache_bytes, 1) >= 0;
    hid_t dataset = ready ? H5Dopen2(file, state->name, access) : H5I_INVALID_HID;
    hdf5_release(access);
    hdf5_release(file);
    return dataset;
}

static bool unpack(const FileArray *array, const int64_t *start, const int64_t *count, double *values,
                   Error *error) {
    Extent place = {array->extent.rank};
    memcpy(place.sizes, count, sizeof *count * (size_t)place.rank);
    const Packing *packing = &array->hdf5->packing;
    for (int64_t i = 0, cells = (int64_t)extent_volume(&place); i < cells; i++) {
        const char *marker = packing_unpack(packing, &values[i]);
        if (!marker) continue;
        for (int64_t axis = place.rank - 1, left = i; axis >= 0; left /= count[axis--])
            place.sizes[axis] = start[axis] + left % count[axis];
        return error_set(error, ERROR_USAGE,
                         "%s holds %.9g at %s, which %s marks as missing; fill in such values, or set "
                         "\"missing\" to \"keep\" if they are meant",
                         array_name(array), values[i], extent_label(&place).text, marker);
    }
    return true;
}

static bool read_slab(const FileArray *array, const int64_t *start, const int64_t *count, double *values,
                      Error *error) {
    const Hdf5Dataset *state = array->hdf5;
    hsize_t first[H5S_MAX_RANK], sizes[H5S_MAX_RANK];
    for (int axis = 0; axis < array->extent.rank; axis++) {
        first[axis] = (hsize_t)start[axis];
        sizes[axis] = (hsize_t)count[axis];
    }
    hdf5_enter();
    hid_t dataset = state->dataset >= 0 ? state->dataset : reopen(array);
    hid_t from = H5Dget_space(dataset), to = H5Screate_simple(array->extent.rank, sizes, NULL);
    bool read = (H5Sget_simple_extent_ndims(from) == array->extent.rank &&
                 H5Sselect_hyperslab(from, H5S_SELECT_SET, first, NULL, sizes, NULL) >= 0 &&
                 H5Dread(dataset, H5T_NATIVE_DOUBLE, to, from, H5P_DEFAULT, values) >= 0) ||
                hdf5_refuse_damaged(array, error);
    hdf5_release(from);
    hdf5_release(to);
    if (dataset != state->dataset) hdf5_release(dataset);
    hdf5_leave();
    return read && unpack(array, start, count, values, error);
}

// The size of the chunks that one read touches, or 0 if no two reads share a chunk.
static size_t shared_chunk_bytes(const FileArray *array, hid_t layout, const int64_t *count) {
    hsize_t chunk[H5S_MAX_RANK];
    if (H5Pget_layout(layout) != H5D_CHUNKED || H5Pget_chunk(layout, array->extent.rank, chunk) < 0) return 0;
    double bytes = sizeof(double);
    bool shared = false;
    for (int axis = 0; axis < array->extent.rank; axis++) {
        bool divided = count[axis] < array->extent.sizes[axis];
        shared |= divided && chunk[axis] > 1;
        bytes *= count[axis] == 1 ? (double)chunk[axis]
                                  : (double)count[axis] + (divided ? 2 : 1) * (double)chunk[axis];
    }
    return shared ? (size_t)fmin(bytes, CACHE_LIMIT) : 0;
}

// A chunk may span many entries. With a cache too small for one entry's chunks, each entry would unpack
// them all again. The cache can only be set on opening.
bool hdf5_expect(FileArray *array, const int64_t *count, Error *error) {
    Hdf5Dataset *state = array->hdf5;
    int64_t sizes[MAX_RANK];
    axes_spread(array, count, 1, sizes);
    hdf5_enter();
    hid_t layout = H5Dget_create_plist(state->dataset);
    state->cache_bytes = shared_chunk_bytes(array, layout, sizes);
    hdf5_release(layout);
    if (state->cache_bytes) {
        hdf5_release(state->dataset);
        state->dataset = reopen(array);
    }
    bool ready = state->dataset >= 0 || hdf5_refuse_damaged(array, error);
    hdf5_leave();
    return ready;
}

void hdf5_let_go(FileArray *array) {
    hdf5_enter();
    hdf5_release(array->hdf5->dataset);
    hdf5_leave();
    array->hdf5->dataset = H5I_INVALID_HID;
}

// ---- Opening

// The datasets of a file that have enough axes, which leaves out coordinates and single numbers.
typedef struct {
    int least_axes, count;
    Text first, names;
} ArrayList;

static herr_t list_array(hid_t file, const char *name, const H5L_info_t *link, void *context) {
    ArrayList *arrays = context;
    hsize_t extent[H5S_MAX_RANK];
    hid_t object = link->type == H5L_TYPE_HARD ? H5Oopen(file, name, H5P_DEFAULT) : H5I_INVALID_HID;
    int rank = object >= 0 && H5Iget_type(object) == H5I_DATASET ? hdf5_extent(object, extent) : 0, axes = 0;
    hdf5_release(object);
    for (int axis = 0; axis < rank; axis++) axes += extent[axis] != 1;
    if (axes < arrays->least_axes) return 0;
    if (arrays->count == 0) text_add(&arrays->first, name);
    if (arrays->count > 0 && arrays->count <= NAMES_LISTED) text_add(&arrays->names, ", ");
    if (arrays->count < NAMES_LISTED) text_add_quoted(&arrays->names, name);
    if (arrays->count == NAMES_LISTED) text_add(&arrays->names, "...");
    arrays->count++;
    return 0;
}

// The array owns the handle from now on, also on failure.
static bool keep_dataset(FileArray *array, hid_t dataset, const char *name, Error *error) {
    Hdf5Dataset *state = calloc(1, sizeof *state + strlen(name) + 1);
    if (!state) {
        hdf5_release(dataset);
        return error_no_memory(error);
    }
    state->dataset = dataset;
    memcpy(state->name, name, strlen(name) + 1);
    array->hdf5 = state;
    array->read = read_slab;
    text_printf(&array->name, "dataset \"%s\" of %s", name, array->path);
    return dataset >= 0 || hdf5_refuse_damaged(array, error);
}

static bool open_dataset(FileArray *array, hid_t file, const InputRequest *request, Error *error) {
    const char *name = request->dataset;
    hid_t named = name ? H5Dopen2(file, name, H5P_DEFAULT) : H5I_INVALID_HID;
    if (named >= 0) return keep_dataset(array, named, name, error);
    ArrayList arrays = {request->dims == 1 ? 1 : 2};
    bool listed = H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, list_array, &arrays) >= 0, opened = false;
    const char *path = array->path, *names = text_get(&arrays.names), *first = text_get(&arrays.first);
    if (!listed)
        (void)hdf5_refuse_damaged(array, error);
    else if (arrays.count == 0)
        error_write(error, ERROR_USAGE, "%s holds no array with enough axes; check the path", path);
    else if (name)
        error_write(error, ERROR_USAGE, "%s has no dataset \"%s\"; it holds %s", path, name, names);
    else if (arrays.count > 1)
        error_write(error, ERROR_USAGE, "%s holds several arrays; set \"dataset\" to one of %s", path, names);
    else
        opened = keep_dataset(array, H5Dopen2(file, first, H5P_DEFAULT), first, error);
    text_free(&arrays.first);
    text_free(&arrays.names);
    return opened;
}

static bool check_type(const FileArray *array, hid_t dataset, Error *error) {
    hid_t type = H5Dget_type(dataset);
    H5T_class_t kind = H5Tget_class(type);
    hdf5_release(type);
    return kind == H5T_FLOAT || kind == H5T_INTEGER || kind == H5T_ENUM || // h5py's booleans are enums
           error_set(error, ERROR_USAGE, "%s does not hold real numbers; save it as floats or integers",
                     array_name(array));
}

static bool check_filters(const FileArray *array, hid_t layout, Error *error) {
    for (int i = 0; i < H5Pget_nfilters(layout); i++) {
        char name[64] = "";
        H5Z_filter_t filter = H5Pget_filter2(layout, (unsigned)i, NULL, NULL, NULL, sizeof name, name, NULL);
        if (H5Zfilter_avail(filter) <= 0)
            return error_set(error, ERROR_USAGE,
                             "%s is packed with filter %d (%s), which this HDF5 library lacks; save it "
                             "uncompressed or with gzip",
                             array_name(array), filter, name);
    }
    return true;
}

// Moves `corner`, which starts at zero, to the first chunk that the file does not hold.
static bool find_absent_chunk(hid_t dataset, hid_t layout, const Extent *extent, hsize_t *corner) {
    hsize_t chunk[H5S_MAX_RANK];
    for (int axis = H5Pget_chunk(layout, extent->rank, chunk) - 1; axis >= 0;) {
        hsize_t bytes = 0; // for an absent chunk some versions fail, and others give 0
        if (H5Dget_chunk_storage_size(dataset, corner, &bytes) < 0 || bytes == 0) return true;
        for (axis = extent->rank - 1;
             axis >= 0 && (corner[axis] += chunk[axis]) >= (hsize_t)extent->sizes[axis];)
            corner[axis--] = 0;
    }
    return false;
}

// HDF5 reads what was never written as the fill value, usually zero, and says nothing.
static bool check_written(const FileArray *array, hid_t dataset, hid_t layout, Error *error) {
    if (extent_volume(&array->extent) == 0) return true;
    hsize_t corner[H5S_MAX_RANK] = {0};
    bool has_gap = H5Pget_layout(layout) == H5D_CHUNKED
                       ? find_absent_chunk(dataset, layout, &array->extent, corner)
                       : H5Pget_layout(layout) == H5D_CONTIGUOUS && H5Dget_storage_size(dataset) == 0;
    Extent place = {array->extent.rank};
    for (int axis = 0; axis < place.rank; axis++) place.sizes[axis] = (int64_t)corner[axis];
    return !has_gap || error_set(error, ERROR_USAGE,
                                 "%s was never written at %s; complete that entry, or set \"missing\" to "
                                 "\"keep\" to take what HDF5 gives there",
                                 array_name(array), extent_label(&place).text);
}

// A source's file is named relative to the virtual dataset's, which is itself ".".
static hid_t open_source(const FileArray *array, hid_t dataset, hid_t layout, size_t source) {
    Path path = {0}, name = {0};
    if (H5Pget_virtual_filename(layout, source, path.text, sizeof path.text) < 0 ||
        H5Pget_virtual_dsetname(layout, source, name.text, sizeof name.text) < 0)
        return H5I_INVALID_HID;
    if (strcmp(path.text, ".") == 0) return H5Dopen2(dataset, name.text, H5P_DEFAULT);
    int folder = path.text[0] == '/' ? 0 : (int)(strrchr(array->path, '/') + 1 - array->path);
    hid_t file = hdf5_open_to_read(path_printf("%.*s%s", folder, array->path, path.text).text);
    hid_t opened = file >= 0 ? H5Dopen2(file, name.text, H5P_DEFAULT) : H5I_INVALID_HID;
    hdf5_release(file);
    return opened;
}

// HDF5 gives a virtual dataset the stored numbers of its sources, whatever their attributes say.
static bool check_sources(const FileArray *array, hid_t dataset, hid_t layout, Error *error) {
    size_t count = 0;
    if (H5Pget_layout(layout) == H5D_VIRTUAL && H5Pget_virtual_count(layout, &count) < 0)
        return hdf5_refuse_damaged(array, error);
    for (size_t n = 0; n < count; n++) {
        hid_t source = open_source(array, dataset, layout, n);
        if (source < 0) continue; // it shows as a gap when the values are read
        Packing its, own = array->hdf5->packing;
        bool read = hdf5_read_packing(&its, array, source, true, error);
        hdf5_release(source);
        if (!read) return false;
        bool is_plain = its.scale == 1 && its.offset == 0 && its.span == 0;
        if (!is_plain && (its.scale != own.scale || its.offset != own.offset || its.span != own.span))
            return error_set(error, ERROR_USAGE,
                             "%s is virtual, and so ignores the scale_factor, add_offset or _Unsigned of its "
                             "source %zu; set \"path\" to a pattern of the sources themselves",
                             array_name(array), n);
    }
    return true;
}

static bool describe(FileArray *array, bool keep_missing, Error *error) {
    hid_t dataset = array->hdf5->dataset;
    hsize_t extent[H5S_MAX_RANK];
    array->extent.rank = hdf5_extent(dataset, extent);
    if (array->extent.rank < 0) return hdf5_refuse_damaged(array, error);
    for (int axis = 0; axis < array->extent.rank; axis++) array->extent.sizes[axis] = (int64_t)extent[axis];
    hdf5_read_axes(array, dataset);
    hid_t layout = H5Dget_create_plist(dataset);
    bool sound = check_type(array, dataset, error) && check_filters(array, layout, error) &&
                 hdf5_read_packing(&array->hdf5->packing, array, dataset, keep_missing, error) &&
                 check_sources(array, dataset, layout, error) &&
                 (keep_missing || check_written(array, dataset, layout, error));
    hdf5_release(layout);
    return sound;
}

bool hdf5_open(FileArray *array, const InputRequest *request, Error *error) {
    hdf5_enter();
    hid_t file = hdf5_open_to_read(array->path);
    bool opened = (file >= 0 || hdf5_refuse_damaged(array, error)) &&
                  open_dataset(array, file, request, error) && describe(array, request->keep_missing, error);
    hdf5_release(file);
    hdf5_leave();
    return opened;
}
