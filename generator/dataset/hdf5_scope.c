#include "generator/dataset/hdf5_scope.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "shards are written straight from memory");

void hdf5_check(Hdf5Scope *scope, herr_t status) {
    scope->failed |= status < 0;
}

hid_t hdf5_keep(Hdf5Scope *scope, hid_t handle) {
    if (handle >= 0 && scope->handle_count < MAX_HANDLES)
        return scope->handles[scope->handle_count++] = handle;
    if (handle >= 0) (void)H5Idec_ref(handle);
    scope->failed = true;
    return H5I_INVALID_HID;
}

bool hdf5_close_and_leave(Hdf5Scope *scope) {
    while (scope->handle_count > 0) hdf5_check(scope, H5Idec_ref(scope->handles[--scope->handle_count]));
    hdf5_leave();
    return !scope->failed;
}

static hid_t access_properties(Hdf5Scope *scope) {
    hid_t properties = hdf5_keep(scope, H5Pcreate(H5P_FILE_ACCESS));
#if HDF5_HAS_LOCKING_PROPERTY
    hdf5_check(scope, H5Pset_file_locking(properties, false, true));
#endif
    return properties;
}

hid_t hdf5_properties(Hdf5Scope *scope, hid_t kind) {
    hid_t properties = hdf5_keep(scope, H5Pcreate(kind));
    hdf5_check(scope, H5Pset_obj_track_times(properties, false));
    return properties;
}

void hdf5_create_file(Hdf5Scope *scope, const char *path) {
    enum { PAGE = 4096 };
    hid_t access = access_properties(scope), creation = hdf5_properties(scope, H5P_FILE_CREATE);
    hdf5_check(scope, H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110));
    hdf5_check(scope, H5Pset_alignment(access, (hsize_t)16 * PAGE, PAGE));
    // The sieve buffer writes back the bytes around a small write, which could undo what workers wrote there.
    hdf5_check(scope, H5Pset_sieve_buf_size(access, 0));
    scope->root = hdf5_keep(scope, H5Fcreate(path, H5F_ACC_EXCL, creation, access));
}

void hdf5_open_file(Hdf5Scope *scope, const char *path) {
    scope->root = hdf5_keep(scope, H5Fopen(path, H5F_ACC_RDONLY, access_properties(scope)));
}

hid_t hdf5_space(Hdf5Scope *scope, Hdf5Extent extent) {
    return hdf5_keep(scope, H5Screate_simple(extent.rank, extent.sizes, NULL));
}

hid_t hdf5_number_type(Hdf5Scope *scope, NumberType type) {
    if (type != FLOAT16) return type == FLOAT32 ? H5T_IEEE_F32LE : H5T_IEEE_F64LE;
    hid_t half = hdf5_keep(scope, H5Tcopy(H5T_IEEE_F32LE));
    hdf5_check(scope, H5Tset_fields(half, 15, 10, 5, 0, 10));
    hdf5_check(scope, H5Tset_precision(half, 16));
    hdf5_check(scope, H5Tset_size(half, 2));
    hdf5_check(scope, H5Tset_ebias(half, 15));
    return half;
}

hid_t hdf5_text_type(Hdf5Scope *scope) {
    if (scope->text_type) return scope->text_type;
    scope->text_type = hdf5_keep(scope, H5Tcopy(H5T_C_S1));
    hdf5_check(scope, H5Tset_size(scope->text_type, H5T_VARIABLE));
    hdf5_check(scope, H5Tset_cset(scope->text_type, H5T_CSET_UTF8));
    return scope->text_type;
}

hid_t hdf5_array(Hdf5Scope *scope, const char *path, hid_t type, Hdf5Extent extent, hid_t properties) {
    bool is_placed = !properties && type != scope->text_type;
    if (!properties) properties = hdf5_properties(scope, H5P_DATASET_CREATE);
    if (is_placed) hdf5_check(scope, H5Pset_alloc_time(properties, H5D_ALLOC_TIME_EARLY));
    if (is_placed) hdf5_check(scope, H5Pset_fill_time(properties, H5D_FILL_TIME_NEVER));
    hid_t space = hdf5_space(scope, extent);
    return hdf5_keep(scope, H5Dcreate2(scope->root, path, type, space, H5P_DEFAULT, properties, H5P_DEFAULT));
}

hid_t hdf5_open_array(Hdf5Scope *scope, const char *path) {
    return hdf5_keep(scope, H5Dopen2(scope->root, path, H5P_DEFAULT));
}

int64_t hdf5_offset(Hdf5Scope *scope, hid_t array) {
    haddr_t offset = H5Dget_offset(array);
    return hdf5_require(scope, offset != HADDR_UNDEF) ? (int64_t)offset : -1;
}

hid_t hdf5_select_row(Hdf5Scope *scope, hid_t array, int64_t row, hid_t *in_memory) {
    hid_t space = hdf5_keep(scope, H5Dget_space(array));
    hsize_t start[H5S_MAX_RANK] = {(hsize_t)row}, sizes[H5S_MAX_RANK] = {0};
    int rank = H5Sget_simple_extent_dims(space, sizes, NULL);
    sizes[0] = 1;
    hdf5_check(scope, H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, sizes, NULL));
    *in_memory = hdf5_keep(scope, H5Screate_simple(rank, sizes, NULL));
    return space;
}
