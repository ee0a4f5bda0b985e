// What a shard's own attributes and dimension scales say of all the shards of its dataset.
#include "generator/dataset/catalog.h"
#include "generator/dataset/hdf5_scope.h"

#include <hdf5_hl.h>
#include <stdlib.h>
#include <string.h>

#define MOST_SAMPLE_BYTES 1e15

typedef struct {
    Hdf5Scope scope;
    hid_t root;
    Layout layout;
    Catalog *catalog;
} Describer;

static bool require(Describer *d, bool condition) {
    d->scope.failed |= !condition;
    return !d->scope.failed;
}

// 0 if the shard has no array of that name at its root.
static hid_t open_if_there(Describer *d, const char *name) {
    return H5Lexists(d->root, name, H5P_DEFAULT) > 0 ? hdf5_open_array(&d->scope, d->root, name) : 0;
}

static Hdf5Extent extent_of(Describer *d, hid_t array) {
    hid_t space = hdf5_keep(&d->scope, H5Dget_space(array));
    Hdf5Extent extent = {H5Sget_simple_extent_ndims(space)};
    if (!require(d, extent.rank > 0 && extent.rank <= MAX_RANK)) return (Hdf5Extent){0};
    hdf5_check(&d->scope, H5Sget_simple_extent_dims(space, extent.sizes, NULL));
    for (int a = 0; a < extent.rank; a++) require(d, extent.sizes[a] > 0 && extent.sizes[a] <= INT_MAX);
    return extent;
}

static Names read_names(Describer *d, const char *object, const char *name, int most) {
    Hdf5Scope *scope = &d->scope;
    hid_t attribute = hdf5_keep(scope, H5Aopen_by_name(d->root, object, name, H5P_DEFAULT, H5P_DEFAULT));
    hssize_t count = H5Sget_simple_extent_npoints(hdf5_keep(scope, H5Aget_space(attribute)));
    if (!require(d, count >= 0 && count <= most) || count == 0) return (Names){0};
    char **names = (char **)calloc((size_t)count, sizeof *names);
    if (!require(d, names != NULL)) return (Names){0};
    hdf5_check(scope, H5Aread(attribute, hdf5_text_type(scope), (void *)names));
    for (hssize_t n = 0; n < count; n++) {
        char *theirs = names[n];
        names[n] = theirs ? strdup(theirs) : NULL;
        if (theirs) hdf5_check(scope, H5free_memory(theirs));
        require(d, names[n] != NULL);
    }
    return (Names){names, (int)count};
}

static void read_attributes(Describer *d) {
    Names *names = d->catalog->names;
    names[NAMES_VERSION] = read_names(d, ".", "generator_version", 1);
    names[NAMES_FAMILIES] = read_names(d, "family", "names", INT_MAX);
    names[NAMES_SCALARS] = read_names(d, "scalars", "field_names", MAX_SCALARS * MAX_DIMS);
    names[NAMES_CHANNELS] = read_names(d, "input", "channels", MAX_CHANNELS - 1);
    names[NAMES_FIELDS] = read_names(d, "t0_fields", "field_names", MAX_OUTPUTS);
    names[NAMES_VECTORS] = read_names(d, "t1_fields", "field_names", MAX_OUTPUTS);
    require(d, names[NAMES_VERSION].count == 1);
    d->catalog->shard_revision = 1;
    if (H5Aexists(d->root, "revision") <= 0) return;
    hid_t attribute = hdf5_keep(&d->scope, H5Aopen(d->root, "revision", H5P_DEFAULT));
    if (require(d, H5Sget_simple_extent_npoints(hdf5_keep(&d->scope, H5Aget_space(attribute))) == 1))
        hdf5_check(&d->scope, H5Aread(attribute, H5T_NATIVE_INT, &d->catalog->shard_revision));
}

static void read_coordinates(Describer *d, OutputAxis axis) {
    hid_t array = axis_has_coordinates(axis) ? open_if_there(d, axis_names[axis]) : 0;
    if (!array) return;
    Hdf5Extent extent = extent_of(d, array);
    if (!require(d, extent.rank == 1)) return;
    double *values = calloc(extent.sizes[0], sizeof *values);
    d->catalog->axes[axis] = (Coordinates){values, (int)extent.sizes[0]};
    if (require(d, values != NULL))
        hdf5_check(&d->scope, H5Dread(array, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
}

static herr_t find_axis(hid_t array, unsigned dimension, hid_t scale, void *axis) {
    (void)array, (void)dimension;
    char name[32] = {0};
    if (H5DSget_scale_name(scale, name, sizeof name) < 0) return -1;
    for (OutputAxis a = 0; a < AXIS_COUNT; a++)
        if (strcmp(name, axis_names[a]) == 0) return *(OutputAxis *)axis = a, 1;
    return 0;
}

// Any array whose first axis is the samples'. Its dimension scales name the other axes.
static Output read_array(Describer *d, hid_t array, const char *name, Role role, NumberType dtype) {
    Hdf5Extent extent = extent_of(d, array);
    Output output = output_make(name, role, dtype);
    require(d, extent.rank > 1 && !strchr(name, '/') &&
                   H5Tget_size(hdf5_keep(&d->scope, H5Dget_type(array))) == output.bytes);
    for (int a = 1; !d->scope.failed && a < extent.rank; a++) {
        OutputAxis axis = 0;
        int size = (int)extent.sizes[a];
        require(d, H5DSiterate_scales(array, (unsigned)a, NULL, find_axis, &axis) > 0);
        int coordinates = d->catalog->axes[axis].count;
        if (require(d, (coordinates ? size == coordinates : axis >= AXIS_COMPONENT) &&
                           (double)output.bytes * size < MOST_SAMPLE_BYTES))
            output_add_axis(&output, axis, size);
    }
    require(d, output.interleaved <= MAX_DIMS);
    return output;
}

// An output on the grid is a state if it has frames. Checksums take the main field first, which is the first
// state, though a vector's group is read after that of the materials.
static void add_output(Describer *d, hid_t array, const char *name, Role role) {
    Layout *layout = &d->layout;
    if (!require(d, layout->field_count < MAX_OUTPUTS)) return;
    Output output = read_array(d, array, name, role, layout->dtype);
    if (role == ROLE_CONDITION && output.time_varying) output.role = ROLE_STATE;
    layout->is_compressed = H5Pget_layout(hdf5_keep(&d->scope, H5Dget_create_plist(array))) == H5D_CHUNKED;
    bool is_main =
        output.role == ROLE_STATE && !output_with_role(layout->fields, layout->field_count, ROLE_STATE);
    if (is_main) memmove(layout->fields + 1, layout->fields, sizeof output * (size_t)layout->field_count);
    layout->fields[is_main ? 0 : layout->field_count] = output;
    layout->field_count++;
}

static void read_arrays(Describer *d) {
    static const char *const positions[AXIS_COUNT] = {
        [AXIS_SHOT] = "shot_positions", [AXIS_RECEIVER] = "receiver_positions"};
    static const char *const off_grid[] = {"spectrum", "receiver_spectrum", "traces"};
    Catalog *catalog = d->catalog;
    Layout *layout = &d->layout;
    size_t size = H5Tget_size(hdf5_keep(&d->scope, H5Dget_type(open_if_there(d, "input"))));
    layout->dtype = size == 2 ? FLOAT16 : size == 4 ? FLOAT32 : FLOAT64;
    layout->dims = catalog->axes[AXIS_X + 2].count ? 3 : 2;
    for (int a = 0; a < layout->dims; a++) layout->shape[a] = catalog->axes[AXIS_X + a].count;
    for (int order = 0; order < 2; order++)
        for (int f = 0; f < catalog->names[NAMES_FIELDS + order].count; f++) {
            const char *name = catalog->names[NAMES_FIELDS + order].of[f];
            add_output(d, hdf5_open_array(&d->scope, d->root, path_printf("t%d_fields/%s", order, name).text),
                       name, ROLE_CONDITION);
        }
    int channels = 0;
    for (int f = 0; f < layout->field_count; f++) channels += layout->fields[f].components;
    for (int o = 0; o < COUNT_OF(off_grid); o++) {
        hid_t array = open_if_there(d, off_grid[o]);
        bool has_target = catalog->axes[AXIS_TIME].count > 1 || layout_target(layout);
        if (array) add_output(d, array, off_grid[o], has_target ? ROLE_RECORD : ROLE_TARGET);
    }
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        hid_t array = positions[axis] ? open_if_there(d, positions[axis]) : 0;
        if (array) catalog->positions[axis] = read_array(d, array, positions[axis], ROLE_RECORD, FLOAT64);
    }
    if (!require(d, channels > 0 && channels == catalog->names[NAMES_CHANNELS].count)) return;
    layout_list_channels(layout);
    for (int c = 0; c < channels; c++) layout->channels[c].name = catalog->names[NAMES_CHANNELS].of[c];
}

bool catalog_describe_by(Catalog *catalog, Shard shard, Error *error) {
    Path path = layout_shard_path(&catalog->layout, shard);
    Describer d = {.layout = catalog->layout, .catalog = catalog};
    hdf5_enter();
    d.root = hdf5_open_file(&d.scope, path.text);
    read_attributes(&d);
    for (OutputAxis axis = 0; axis < AXIS_COUNT; axis++) read_coordinates(&d, axis);
    if (!d.scope.failed) read_arrays(&d);
    bool ok = hdf5_scope_close(&d.scope);
    hdf5_leave();
    if (ok) catalog->layout = d.layout;
    return ok ||
           error_set(error, ERROR_RUN,
                     "cannot read the arrays of %.1500s; if a later wavegen wrote it, upgrade", path.text);
}
