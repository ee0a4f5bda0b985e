#include "generator/dataset/hdf5_scope.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "shards are written straight from memory");

hid_t hdf5_keep(Hdf5Scope *scope, hid_t handle) {
    if (handle >= 0 && scope->handle_count < MAX_HANDLES)
        return scope->handles[scope->handle_count++] = handle;
    if (handle >= 0) (void)H5Idec_ref(handle);
    scope->failed = true;
    return H5I_INVALID_HID;
}

void hdf5_check(Hdf5Scope *scope, herr_t status) {
    if (status < 0) scope->failed = true;
}

bool hdf5_scope_close(Hdf5Scope *scope) {
    while (scope->handle_count > 0) hdf5_check(scope, H5Idec_ref(scope->handles[--scope->handle_count]));
    scope->text_type = scope->flag_type = 0;
    return !scope->failed;
}

static hid_t access_properties(Hdf5Scope *scope) {
    hid_t properties = hdf5_keep(scope, H5Pcreate(H5P_FILE_ACCESS));
#if HDF5_HAS_LOCKING_PROPERTY
    hdf5_check(scope, H5Pset_file_locking(properties, false, true));
#endif
    return properties;
}

static hid_t timeless_properties(Hdf5Scope *scope, hid_t kind) {
    hid_t properties = hdf5_keep(scope, H5Pcreate(kind));
    hdf5_check(scope, H5Pset_obj_track_times(properties, false));
    return properties;
}

hid_t hdf5_create_file(Hdf5Scope *scope, const char *path) {
    enum { PAGE = 4096 };
    hid_t access = access_properties(scope), creation = timeless_properties(scope, H5P_FILE_CREATE);
    hdf5_check(scope, H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110));
    hdf5_check(scope, H5Pset_alignment(access, (hsize_t)16 * PAGE, PAGE));
    // HDF5's sieve buffer writes back the bytes around a small write, which could undo what workers wrote
    // there.
    hdf5_check(scope, H5Pset_sieve_buf_size(access, 0));
    return hdf5_keep(scope, H5Fcreate(path, H5F_ACC_EXCL, creation, access));
}

hid_t hdf5_open_file(Hdf5Scope *scope, const char *path) {
    return hdf5_keep(scope, H5Fopen(path, H5F_ACC_RDONLY, access_properties(scope)));
}

static hid_t space_create(Hdf5Extent extent) {
    return extent.rank ? H5Screate_simple(extent.rank, extent.sizes, NULL) : H5Screate(H5S_SCALAR);
}

hid_t hdf5_space(Hdf5Scope *scope, Hdf5Extent extent) {
    return hdf5_keep(scope, space_create(extent));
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

hid_t hdf5_fixed_text_type(Hdf5Scope *scope, size_t bytes) {
    hid_t type = hdf5_keep(scope, H5Tcopy(H5T_C_S1));
    hdf5_check(scope, H5Tset_size(type, bytes));
    return type;
}

hid_t hdf5_text_type(Hdf5Scope *scope) {
    if (scope->text_type) return scope->text_type;
    scope->text_type = hdf5_fixed_text_type(scope, H5T_VARIABLE);
    hdf5_check(scope, H5Tset_cset(scope->text_type, H5T_CSET_UTF8));
    return scope->text_type;
}

hid_t hdf5_flag_type(Hdf5Scope *scope) {
    if (scope->flag_type) return scope->flag_type;
    scope->flag_type = hdf5_keep(scope, H5Tenum_create(H5T_STD_I8LE));
    hdf5_check(scope, H5Tenum_insert(scope->flag_type, "FALSE", &(int8_t){0}));
    hdf5_check(scope, H5Tenum_insert(scope->flag_type, "TRUE", &(int8_t){1}));
    return scope->flag_type;
}

hid_t hdf5_group(Hdf5Scope *scope, hid_t parent, const char *name) {
    hid_t properties = timeless_properties(scope, H5P_GROUP_CREATE);
    return hdf5_keep(scope, H5Gcreate2(parent, name, H5P_DEFAULT, properties, H5P_DEFAULT));
}

hid_t hdf5_array_properties(Hdf5Scope *scope) {
    return timeless_properties(scope, H5P_DATASET_CREATE);
}

hid_t hdf5_array_with(Hdf5Scope *scope, hid_t parent, const char *name, hid_t type, Hdf5Extent extent,
                      hid_t properties) {
    hid_t space = hdf5_space(scope, extent);
    return hdf5_keep(scope, H5Dcreate2(parent, name, type, space, H5P_DEFAULT, properties, H5P_DEFAULT));
}

hid_t hdf5_array(Hdf5Scope *scope, hid_t parent, const char *name, hid_t type, Hdf5Extent extent,
                 const void *values) {
    hid_t properties = hdf5_array_properties(scope);
    hdf5_check(scope, H5Pset_alloc_time(properties, H5D_ALLOC_TIME_EARLY));
    hdf5_check(scope, H5Pset_fill_time(properties, H5D_FILL_TIME_NEVER));
    hid_t array = hdf5_array_with(scope, parent, name, type, extent, properties);
    if (values) hdf5_check(scope, H5Dwrite(array, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    return array;
}

hid_t hdf5_open_array(Hdf5Scope *scope, hid_t parent, const char *name) {
    return hdf5_keep(scope, H5Dopen2(parent, name, H5P_DEFAULT));
}

int64_t hdf5_offset(Hdf5Scope *scope, hid_t array) {
    haddr_t offset = H5Dget_offset(array);
    if (offset != HADDR_UNDEF) return (int64_t)offset;
    scope->failed = true;
    return -1;
}

hid_t hdf5_texts(Hdf5Scope *scope, hid_t parent, const char *name, const char *const *texts, int64_t count) {
    hid_t type = hdf5_text_type(scope);
    hid_t array = hdf5_array_with(scope, parent, name, type, (Hdf5Extent){1, {(hsize_t)count}},
                                  hdf5_array_properties(scope));
    if (texts) hdf5_check(scope, H5Dwrite(array, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, (const void *)texts));
    return array;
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

void hdf5_set(Hdf5Scope *scope, hid_t object, const char *name, hid_t type, Hdf5Extent extent,
              const void *values) {
    hid_t space = space_create(extent);
    hid_t attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    if (extent.rank == 0 || extent.sizes[0] > 0) hdf5_check(scope, H5Awrite(attribute, type, values));
    hdf5_check(scope, H5Aclose(attribute));
    hdf5_check(scope, H5Sclose(space));
}

void hdf5_set_text(Hdf5Scope *scope, hid_t object, const char *name, const char *text) {
    hdf5_set(scope, object, name, hdf5_text_type(scope), (Hdf5Extent){0}, (const void *)&text);
}

void hdf5_set_texts(Hdf5Scope *scope, hid_t object, const char *name, const char *const *texts, int count) {
    hdf5_set(scope, object, name, hdf5_text_type(scope), (Hdf5Extent){1, {(hsize_t)count}},
             (const void *)texts);
}

void hdf5_set_integer(Hdf5Scope *scope, hid_t object, const char *name, int64_t value) {
    hdf5_set(scope, object, name, H5T_STD_I64LE, (Hdf5Extent){0}, &value);
}

void hdf5_set_flag(Hdf5Scope *scope, hid_t object, const char *name, bool value) {
    hdf5_set(scope, object, name, hdf5_flag_type(scope), (Hdf5Extent){0}, &value);
}
