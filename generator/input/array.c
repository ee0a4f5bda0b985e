#include "generator/input/array.h"

#include "generator/base/hdf5_guard.h"
#include "generator/base/text.h"

#include <hdf5.h>
#include <math.h>
#include <stdlib.h>

enum { NAMES_LISTED = 8, CACHE_SLOTS = 65521, CACHE_LIMIT = 256 << 20 };

struct Array {
    hid_t file, dataset;
    Text name;
    int rank;
    int entry_axis; // -1 if the whole array is one entry
    hsize_t extent[H5S_MAX_RANK];
};

// Closing what was only read can lose nothing, so failures to close are ignored throughout.
static void release(hid_t id) {
    if (id >= 0) (void)H5Idec_ref(id);
}

static int dataset_extent(hid_t dataset, hsize_t extent[H5S_MAX_RANK]) {
    hid_t space = H5Dget_space(dataset);
    int rank = H5Sget_simple_extent_dims(space, extent, NULL);
    release(space);
    return rank;
}

// The datasets of a file that have two axes or more, which leaves out coordinates and labels.
typedef struct {
    int count;
    Text first, names;
} Census;

static herr_t census_add(hid_t file, const char *name, const H5L_info_t *link, void *context) {
    Census *census = context;
    hsize_t extent[H5S_MAX_RANK];
    hid_t object = link->type == H5L_TYPE_HARD ? H5Oopen(file, name, H5P_DEFAULT) : H5I_INVALID_HID;
    bool is_array = object >= 0 && H5Iget_type(object) == H5I_DATASET && dataset_extent(object, extent) >= 2;
    release(object);
    if (!is_array) return 0;
    if (census->count == 0) text_add(&census->first, name);
    if (census->count > 0 && census->count <= NAMES_LISTED) text_add(&census->names, ", ");
    if (census->count < NAMES_LISTED) text_add_quoted(&census->names, name);
    if (census->count == NAMES_LISTED) text_add(&census->names, "...");
    census->count++;
    return 0;
}

static bool open_file(Array *array, const char *path, Error *error) {
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    bool ready = access >= 0;
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && !H5_VERSION_GE(1, 11, 0))
    ready = ready && H5Pset_file_locking(access, false, true) >= 0;
#endif
    if (ready) array->file = H5Fopen(path, H5F_ACC_RDONLY, access);
    release(access);
    return array->file >= 0 ||
           error_set(error, ERROR_USAGE,
                     "%s is neither a PNG image nor a readable HDF5 file (%s); save it as one of the two",
                     path, hdf5_cause());
}

static bool open_named(Array *array, const char *path, const char *name) {
    array->dataset = H5Dopen2(array->file, name, H5P_DEFAULT);
    if (array->dataset < 0) return false;
    text_add(&array->name, "dataset ");
    text_add_quoted(&array->name, name);
    text_printf(&array->name, " of %s", path);
    return true;
}

static bool open_dataset(Array *array, const char *path, const char *name, Error *error) {
    if (name && open_named(array, path, name)) return true;
    Census census = {0};
    bool listed = H5Lvisit(array->file, H5_INDEX_NAME, H5_ITER_INC, census_add, &census) >= 0;
    const char *names = text_get(&census.names);
    if (listed && census.count == 0)
        error_write(error, ERROR_USAGE, "%s holds no array of two axes or more; check the path", path);
    else if (listed && name)
        error_write(error, ERROR_USAGE, "%s has no dataset \"%s\"; it holds %s", path, name, names);
    else if (listed && census.count > 1)
        error_write(error, ERROR_USAGE, "%s holds several arrays; set \"dataset\" to one of %s", path, names);
    else if (!listed || !open_named(array, path, text_get(&census.first)))
        error_write(error, ERROR_USAGE, "cannot read %s (%s); is it damaged?", path, hdf5_cause());
    text_free(&census.first);
    text_free(&census.names);
    return array->dataset >= 0;
}

static bool check_type(const Array *array, Error *error) {
    hid_t type = H5Dget_type(array->dataset);
    H5T_class_t kind = H5Tget_class(type);
    release(type);
    return kind == H5T_FLOAT || kind == H5T_INTEGER || kind == H5T_ENUM || // h5py's booleans are enums
           error_set(error, ERROR_USAGE, "%s does not hold real numbers; save it as floats or integers",
                     array_name(array));
}

static bool has_shape(const double *sizes, int dims, const int *shape, bool reversed) {
    for (int axis = 0; axis < dims; axis++)
        if (sizes[axis] != shape[reversed ? dims - 1 - axis : axis]) return false;
    return true;
}

// `sizes` are the array's without those of 1.
static const char *shape_remedy(const double *sizes, int rank, int dims, const int *shape) {
    if (rank < dims || rank > dims + 1) return "it needs the grid's axes, and at most one more in front";
    if (has_shape(sizes + rank - dims, dims, shape, true))
        return "x is the first axis, so transpose the array";
    if (has_shape(sizes, dims, shape, false)) return "move the axis that counts the entries to the front";
    return "resample the array, or change grid.shape";
}

static bool refuse_shape(const Array *array, int dims, const int *shape, const char *remedy, Error *error) {
    Text text = {0};
    for (int i = 0; i < array->rank; i++)
        text_printf(&text, "%s%llu", i ? ", " : "", (unsigned long long)array->extent[i]);
    text_add(&text, "], but grid.shape is [");
    for (int i = 0; i < dims; i++) text_printf(&text, "%s%d", i ? ", " : "", shape[i]);
    error_write(error, ERROR_USAGE, "%s has shape [%s]; %s", array_name(array), text_get(&text), remedy);
    text_free(&text);
    return false;
}

static bool check_shape(Array *array, int dims, const int *shape, Error *error) {
    array->rank = dataset_extent(array->dataset, array->extent);
    double sizes[H5S_MAX_RANK] = {0};
    int rank = 0, first = -1;
    for (int axis = 0; axis < array->rank; axis++) {
        if (array->extent[axis] == 1) continue;
        if (rank == 0) first = axis;
        sizes[rank++] = (double)array->extent[axis];
    }
    if (rank < dims || rank > dims + 1 || !has_shape(sizes + rank - dims, dims, shape, false))
        return refuse_shape(array, dims, shape, shape_remedy(sizes, rank, dims, shape), error);
    array->entry_axis = rank > dims ? first : -1;
    return array_entries(array) > 0 ||
           error_set(error, ERROR_USAGE, "%s has no entries; write at least one", array_name(array));
}

static bool check_filters(const Array *array, hid_t layout, Error *error) {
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

// A chunk may span many entries. With a cache too small for one entry's chunks, each entry would unpack
// them all again. The cache can only be set on opening.
static bool reopen_with_cache(Array *array, hid_t layout, Error *error) {
    hsize_t chunk[H5S_MAX_RANK];
    if (H5Pget_layout(layout) != H5D_CHUNKED || H5Pget_chunk(layout, array->rank, chunk) < 0) return true;
    if (array->entry_axis < 0 || chunk[array->entry_axis] == 1) return true;
    double bytes = sizeof(double);
    for (int axis = 0; axis < array->rank; axis++)
        bytes *= (double)(chunk[axis] + (axis == array->entry_axis ? 0 : array->extent[axis]));
    char name[4096];
    ssize_t length = H5Iget_name(array->dataset, name, sizeof name);
    if (length <= 0 || (size_t)length >= sizeof name) return true;
    hid_t file = H5Iget_file_id(array->dataset), access = H5Pcreate(H5P_DATASET_ACCESS);
    if (H5Pset_chunk_cache(access, CACHE_SLOTS, (size_t)fmin(bytes, CACHE_LIMIT), 1) >= 0) {
        release(array->dataset);
        array->dataset = H5Dopen2(file, name, access);
    }
    release(access);
    release(file);
    return array->dataset >= 0 || error_set(error, ERROR_USAGE, "cannot read %s (%s); is it damaged?",
                                            array_name(array), hdf5_cause());
}

static bool prepare_reading(Array *array, Error *error) {
    hid_t layout = H5Dget_create_plist(array->dataset);
    bool ready = check_filters(array, layout, error) && reopen_with_cache(array, layout, error);
    release(layout);
    return ready;
}

Array *array_open(const char *path, const char *dataset, int dims, const int *shape, Error *error) {
    Array *array = malloc(sizeof *array);
    if (!array) return (void)error_no_memory(error), NULL;
    *array = (Array){.file = H5I_INVALID_HID, .dataset = H5I_INVALID_HID};
    hdf5_enter();
    bool opened = open_file(array, path, error) && open_dataset(array, path, dataset, error) &&
                  check_type(array, error) && check_shape(array, dims, shape, error) &&
                  prepare_reading(array, error);
    hdf5_leave();
    if (opened) return array;
    array_close(array);
    return NULL;
}

void array_close(Array *array) {
    if (!array) return;
    hdf5_enter();
    release(array->dataset);
    release(array->file);
    hdf5_leave();
    text_free(&array->name);
    free(array);
}

int64_t array_entries(const Array *array) {
    return array->entry_axis < 0 ? 1 : (int64_t)array->extent[array->entry_axis];
}

const char *array_name(const Array *array) {
    return text_get(&array->name);
}

bool array_read(const Array *array, int64_t entry, double *values, Error *error) {
    hsize_t start[H5S_MAX_RANK], count[H5S_MAX_RANK];
    for (int axis = 0; axis < array->rank; axis++) {
        start[axis] = axis == array->entry_axis ? (hsize_t)entry : 0;
        count[axis] = axis == array->entry_axis ? 1 : array->extent[axis];
    }
    hdf5_enter();
    hid_t from = H5Dget_space(array->dataset), to = H5Screate_simple(array->rank, count, NULL);
    bool read = H5Sselect_hyperslab(from, H5S_SELECT_SET, start, NULL, count, NULL) >= 0 &&
                H5Dread(array->dataset, H5T_NATIVE_DOUBLE, to, from, H5P_DEFAULT, values) >= 0;
    if (!read)
        error_write(error, ERROR_USAGE, "cannot read %s (%s); is it damaged?", array_name(array),
                    hdf5_cause());
    release(from);
    release(to);
    hdf5_leave();
    return read;
}
