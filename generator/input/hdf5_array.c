// One dataset of an HDF5 file, which netCDF-4 and MATLAB 7.3 files are too.
#include "generator/base/hdf5_guard.h"
#include "generator/input/hdf5_attributes.h"

#include <math.h>

enum { NAMES_LISTED = 8, CACHE_SLOTS = 65521, CACHE_LIMIT = 256 << 20 };

typedef struct Hdf5Dataset {
    hid_t id; // keeps its file open
    size_t cache_bytes;
    Packing packing;
    char name[];
} Hdf5Dataset;

static hid_t open_file(const char *path) {
    SCOPED_ID access = H5Pcreate(H5P_FILE_ACCESS);
#if HDF5_HAS_LOCKING_PROPERTY
    if (H5Pset_file_locking(access, false, true) < 0) return H5I_INVALID_HID;
#endif
    return H5Fopen(path, H5F_ACC_RDONLY, access);
}

// Its rank is negative on failure.
static Extent extent_of(hid_t dataset) {
    _Static_assert(sizeof(hsize_t) == sizeof(int64_t), "an Extent's sizes serve as HDF5's");
    SCOPED_ID space = H5Dget_space(dataset);
    Extent extent;
    extent.rank = H5Sget_simple_extent_dims(space, (hsize_t *)extent.sizes, NULL);
    return extent;
}

static bool refuse_damaged(const FileArray *array, Error *error) {
    if (strstr(hdf5_cause(), "locking"))
        return error_set(error, ERROR_USAGE, "HDF5 cannot open %s (%s); set HDF5_USE_FILE_LOCKING=FALSE",
                         array_name(array).text, hdf5_cause());
    return error_set(error, ERROR_USAGE, "HDF5 cannot read %s (%s); is it damaged, or still being written?",
                     array_name(array).text, hdf5_cause());
}

// ---- Reading

static hid_t reopen(const FileArray *array) {
    SCOPED_ID file = open_file(array->path), access = H5Pcreate(H5P_DATASET_ACCESS);
    size_t bytes = array->hdf5->cache_bytes;
    if (bytes && H5Pset_chunk_cache(access, CACHE_SLOTS, bytes, 1) < 0) return H5I_INVALID_HID;
    return H5Dopen2(file, array->dataset, access);
}

// Converts a number for each of a slab's axes to one for each of the array's. Other axes get `elsewhere`.
static Extent spread(const FileArray *array, const int64_t *numbers, int64_t elsewhere) {
    Extent result = {array->extent.rank};
    for (int axis = 0; axis < result.rank; axis++) result.sizes[axis] = elsewhere;
    for (int b = 0; b < SLAB_AXES; b++)
        if (array->axes[b] >= 0) result.sizes[array->axes[b]] = numbers[b];
    return result;
}

static bool read_stored(const FileArray *array, const hsize_t *start, const hsize_t *count, double *values) {
    SCOPED_ID reopened = array->hdf5->id < 0 ? reopen(array) : H5I_INVALID_HID;
    hid_t dataset = array->hdf5->id < 0 ? reopened : array->hdf5->id;
    SCOPED_ID from = H5Dget_space(dataset), to = H5Screate_simple(array->extent.rank, count, NULL);
    return H5Sget_simple_extent_ndims(from) == array->extent.rank &&
           H5Sselect_hyperslab(from, H5S_SELECT_SET, start, NULL, count, NULL) >= 0 &&
           H5Dread(dataset, H5T_NATIVE_DOUBLE, to, from, H5P_DEFAULT, values) >= 0;
}

static bool read_slab(const FileArray *array, const Slab *slab, double *values, Error *error) {
    Extent place = spread(array, slab->start, 0), count = spread(array, slab->count, 1);
    hdf5_enter();
    bool read = read_stored(array, (hsize_t *)place.sizes, (hsize_t *)count.sizes, values);
    hdf5_leave();
    if (!read) return refuse_damaged(array, error);
    for (int64_t i = 0, cells = slab_cells(slab); i < cells; i++) {
        const char *marker = packing_unpack(&array->hdf5->packing, &values[i]);
        if (!marker) continue;
        for (int64_t axis = place.rank - 1, left = i; axis >= 0; left /= count.sizes[axis--])
            place.sizes[axis] += left % count.sizes[axis];
        return array_refuse(array, error,
                            "holds %.9g at %s, which %s marks as missing; fill in such values, or set "
                            "\"missing\" to \"keep\" if they are meant",
                            values[i], extent_label(&place).text, marker);
    }
    return true;
}

// The size of the chunks that one read touches, or 0 if no two reads share a chunk.
static size_t shared_chunk_bytes(const FileArray *array, Extent read) {
    SCOPED_ID layout = H5Dget_create_plist(array->hdf5->id);
    hsize_t chunk[H5S_MAX_RANK];
    if (H5Pget_layout(layout) != H5D_CHUNKED || H5Pget_chunk(layout, read.rank, chunk) < 0) return 0;
    double bytes = sizeof(double);
    bool shared = false;
    for (int axis = 0; axis < read.rank; axis++) {
        bool divided = read.sizes[axis] < array->extent.sizes[axis];
        shared |= divided && chunk[axis] > 1;
        double count = (double)read.sizes[axis], size = (double)chunk[axis];
        bytes *= count == 1 ? size : count + (divided ? 2 : 1) * size;
    }
    return shared ? (size_t)fmin(bytes, CACHE_LIMIT) : 0;
}

// A chunk may span many entries. With a cache too small for one entry's chunks, each entry would unpack
// them all again. The cache can only be set on opening.
bool hdf5_expect(FileArray *array, const Slab *slab, Error *error) {
    Hdf5Dataset *dataset = array->hdf5;
    hdf5_enter();
    dataset->cache_bytes = shared_chunk_bytes(array, spread(array, slab->count, 1));
    if (dataset->cache_bytes) {
        hdf5_release(&dataset->id);
        dataset->id = reopen(array);
    }
    hdf5_leave();
    return dataset->id >= 0 || refuse_damaged(array, error);
}

void hdf5_let_go(FileArray *array) {
    if (!array->hdf5) return;
    hdf5_enter();
    hdf5_release(&array->hdf5->id);
    hdf5_leave();
}

// ---- Opening

// The datasets of a file that have enough axes, which leaves out coordinates and single numbers.
typedef struct {
    int least_axes, count;
    Text first, names;
} ArrayList;

static void list_free(ArrayList *arrays) {
    text_free(&arrays->first);
    text_free(&arrays->names);
}

static herr_t list_array(hid_t file, const char *name, const H5L_info_t *link, void *context) {
    ArrayList *arrays = context;
    SCOPED_ID object = link->type == H5L_TYPE_HARD ? H5Oopen(file, name, H5P_DEFAULT) : H5I_INVALID_HID;
    Extent extent = object >= 0 && H5Iget_type(object) == H5I_DATASET ? extent_of(object) : (Extent){0};
    int axes = 0;
    for (int axis = 0; axis < extent.rank; axis++) axes += extent.sizes[axis] != 1;
    if (axes < arrays->least_axes) return 0;
    if (arrays->count == 0) text_add(&arrays->first, name);
    if (arrays->count > 0 && arrays->count <= NAMES_LISTED) text_add(&arrays->names, ", ");
    if (arrays->count < NAMES_LISTED) text_add_quoted(&arrays->names, name);
    if (arrays->count++ == NAMES_LISTED) text_add(&arrays->names, "...");
    return 0;
}

// Opens the dataset that the request names, or else the file's only array.
static bool open_dataset(FileArray *array, const InputRequest *request, Error *error) {
    SCOPED_ID file = open_file(array->path);
    if (file < 0) return refuse_damaged(array, error);
    const char *name = request->dataset;
    SCOPED_ID id = name ? H5Dopen2(file, name, H5P_DEFAULT) : H5I_INVALID_HID;
    SCOPED(list_free) ArrayList arrays = {request->dims == 1 ? 1 : 2};
    if (id < 0) {
        if (H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, list_array, &arrays) < 0)
            return refuse_damaged(array, error);
        const char *names = text_get(&arrays.names);
        if (!arrays.count)
            return array_refuse(array, error, "holds no array with enough axes; check the path");
        if (name) return array_refuse(array, error, "has no dataset \"%s\"; it holds %s", name, names);
        if (arrays.count > 1)
            return array_refuse(array, error, "holds several arrays; set \"dataset\" to one of %s", names);
        id = H5Dopen2(file, name = text_get(&arrays.first), H5P_DEFAULT);
    }
    array->hdf5 = memory_allocate(1, sizeof *array->hdf5 + strlen(name) + 1, error);
    if (!array->hdf5) return false;
    array->dataset = memcpy(array->hdf5->name, name, strlen(name) + 1);
    array->read = read_slab;
    array->extent = extent_of(id);
    array->hdf5->id = H5Iinc_ref(id) > 0 ? id : H5I_INVALID_HID; // so that it outlives this scope
    return (array->hdf5->id >= 0 && array->extent.rank >= 0) || refuse_damaged(array, error);
}

static bool check_filters(const FileArray *array, hid_t layout, Error *error) {
    for (int i = 0; i < H5Pget_nfilters(layout); i++) {
        char name[64] = "";
        H5Z_filter_t filter = H5Pget_filter2(layout, (unsigned)i, NULL, NULL, NULL, sizeof name, name, NULL);
        if (H5Zfilter_avail(filter) <= 0)
            return array_refuse(array, error,
                                "is packed with filter %d (%s), which this HDF5 library lacks; save it "
                                "uncompressed or with gzip",
                                filter, name);
    }
    return true;
}

// Moves `corner`, which starts at zero, to the first chunk that the file does not hold.
static bool find_absent_chunk(const FileArray *array, hid_t layout, int64_t *corner) {
    const Extent *extent = &array->extent;
    hsize_t chunk[H5S_MAX_RANK];
    for (int axis = H5Pget_chunk(layout, extent->rank, chunk) - 1; axis >= 0;) {
        hsize_t bytes = 0; // for an absent chunk some versions fail, and others give 0
        if (H5Dget_chunk_storage_size(array->hdf5->id, (hsize_t *)corner, &bytes) < 0 || bytes == 0)
            return true;
        for (axis = extent->rank - 1;
             axis >= 0 && (corner[axis] += (int64_t)chunk[axis]) >= extent->sizes[axis];)
            corner[axis--] = 0;
    }
    return false;
}

// HDF5 reads what was never written as the fill value, usually zero, and says nothing.
static bool check_written(const FileArray *array, hid_t layout, Error *error) {
    if (extent_volume(&array->extent) == 0) return true;
    Extent corner = {array->extent.rank};
    bool has_gap = H5Pget_layout(layout) == H5D_CHUNKED
                       ? find_absent_chunk(array, layout, corner.sizes)
                       : H5Pget_layout(layout) == H5D_CONTIGUOUS && H5Dget_storage_size(array->hdf5->id) == 0;
    return !has_gap || array_refuse(array, error,
                                    "was never written at %s; complete that entry, or set \"missing\" to "
                                    "\"keep\" to take what HDF5 gives there",
                                    extent_label(&corner).text);
}

// A source's file is named relative to the virtual dataset's, which is itself ".".
static hid_t open_source(const FileArray *array, hid_t layout, size_t source) {
    Path path = {0}, name = {0};
    if (H5Pget_virtual_filename(layout, source, path.text, sizeof path.text) < 0 ||
        H5Pget_virtual_dsetname(layout, source, name.text, sizeof name.text) < 0)
        return H5I_INVALID_HID;
    if (strcmp(path.text, ".") == 0) return H5Dopen2(array->hdf5->id, name.text, H5P_DEFAULT);
    if (path.text[0] != '/') path = path_printf("%s/%s", path_folder(array->path).text, path.text);
    SCOPED_ID file = open_file(path.text);
    return H5Dopen2(file, name.text, H5P_DEFAULT);
}

// Refuses a virtual dataset whose sources are packed otherwise than it is. HDF5 passes on their stored
// numbers, and ignores their scale and offset.
static bool check_sources(const FileArray *array, hid_t layout, Error *error) {
    size_t count = 0;
    if (H5Pget_layout(layout) == H5D_VIRTUAL && H5Pget_virtual_count(layout, &count) < 0)
        return refuse_damaged(array, error);
    for (size_t n = 0; n < count; n++) {
        SCOPED_ID source = open_source(array, layout, n);
        if (source < 0) continue; // it shows as a gap when the values are read
        Packing its, own = array->hdf5->packing;
        if (!hdf5_read_packing(&its, array, source, true, error)) return false;
        bool is_plain = its.scale == 1 && its.offset == 0 && its.span == 0;
        if (!is_plain && (its.scale != own.scale || its.offset != own.offset || its.span != own.span))
            return array_refuse(array, error,
                                "is virtual, and so ignores the scale_factor, add_offset or _Unsigned of its "
                                "source %zu; set \"path\" to a pattern of the sources themselves",
                                n);
    }
    return true;
}

static bool describe(FileArray *array, bool keep_missing, Error *error) {
    hid_t dataset = array->hdf5->id;
    SCOPED_ID layout = H5Dget_create_plist(dataset), type = H5Dget_type(dataset);
    H5T_class_t kind = H5Tget_class(type);
    if (kind != H5T_FLOAT && kind != H5T_INTEGER && kind != H5T_ENUM) // h5py's booleans are enums
        return array_refuse(array, error, "does not hold real numbers; save it as floats or integers");
    hdf5_read_axes(array, dataset);
    return check_filters(array, layout, error) &&
           hdf5_read_packing(&array->hdf5->packing, array, dataset, keep_missing, error) &&
           check_sources(array, layout, error) && (keep_missing || check_written(array, layout, error));
}

bool hdf5_open(FileArray *array, const InputRequest *request, Error *error) {
    hdf5_enter();
    bool opened = open_dataset(array, request, error) && describe(array, request->keep_missing, error);
    hdf5_leave();
    return opened;
}
