// What a shard's own attributes and dimension scales say of all the shards of its dataset.
#include "generator/dataset/catalog.h"
#include "generator/dataset/hdf5_scope.h"

#include <hdf5_hl.h>
#include <stdio.h>
#include <stdlib.h>

#define MOST_SAMPLE_BYTES 1e15

static hid_t open_if_there(Hdf5Scope *file, const char *name) {
    return H5Lexists(file->root, name, H5P_DEFAULT) > 0 ? hdf5_open_array(file, name) : 0;
}

static Hdf5Extent extent_of(Hdf5Scope *file, hid_t array) {
    hid_t space = hdf5_keep(file, H5Dget_space(array));
    Hdf5Extent extent = {H5Sget_simple_extent_ndims(space)};
    if (!hdf5_require(file, extent.rank > 0 && extent.rank <= MAX_ARRAY_RANK)) return (Hdf5Extent){0};
    hdf5_check(file, H5Sget_simple_extent_dims(space, extent.sizes, NULL));
    for (int a = 0; a < extent.rank; a++)
        hdf5_require(file, extent.sizes[a] > 0 && extent.sizes[a] <= INT_MAX);
    return extent;
}

static Names read_names(Hdf5Scope *file, const char *object, const char *name, int most) {
    hid_t attribute = hdf5_keep(file, H5Aopen_by_name(file->root, object, name, H5P_DEFAULT, H5P_DEFAULT));
    hssize_t count = H5Sget_simple_extent_npoints(hdf5_keep(file, H5Aget_space(attribute)));
    if (!hdf5_require(file, count >= 0 && count <= most) || count == 0) return (Names){0};
    char **names = (char **)calloc((size_t)count, sizeof *names);
    file->failed |= !names;
    if (!names) return (Names){0};
    hdf5_check(file, H5Aread(attribute, hdf5_text_type(file), (void *)names));
    for (hssize_t n = 0; n < count; n++) {
        char *theirs = names[n];
        names[n] = theirs ? strdup(theirs) : NULL;
        hdf5_require(file, H5free_memory(theirs) >= 0 && names[n]);
    }
    return (Names){names, (int)count};
}

// The shard's version and revision are used only if the folder's own files did not give them.
static void read_attributes(Hdf5Scope *file, Catalog *catalog) {
    Names *names = catalog->names;
    Provenance *made = &catalog->made;
    names[NAMES_VERSION] = read_names(file, ".", "generator_version", 1);
    names[NAMES_FAMILIES] = read_names(file, "family", "names", INT_MAX);
    names[NAMES_SCALARS] = read_names(file, "scalars", "field_names", MAX_SCALARS * MAX_DIMS);
    names[NAMES_CHANNELS] = read_names(file, "input", "channels", MAX_CHANNELS - 1);
    names[NAMES_FIELDS] = read_names(file, "t0_fields", "field_names", MAX_OUTPUTS);
    names[NAMES_VECTORS] = read_names(file, "t1_fields", "field_names", MAX_OUTPUTS);
    if (!hdf5_require(file, names[NAMES_VERSION].count == 1) || made->revision) return;
    (void)snprintf(made->version, sizeof made->version, "%s", names[NAMES_VERSION].of[0]);
    made->revision = 1;
    int rank = 0;
    if (H5Aexists(file->root, "revision") > 0)
        hdf5_require(file, H5LTget_attribute_ndims(file->root, ".", "revision", &rank) >= 0 && rank == 0 &&
                               H5LTget_attribute_int(file->root, ".", "revision", &made->revision) >= 0);
}

static Coordinates read_coordinates(Hdf5Scope *file, hid_t array) {
    Hdf5Extent extent = extent_of(file, array);
    double *values = extent.rank == 1 && !file->failed ? calloc(extent.sizes[0], sizeof *values) : NULL;
    hdf5_require(file,
                 values && H5Dread(array, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0);
    return (Coordinates){values, (int)extent.sizes[0]};
}

static herr_t find_axis(hid_t array, unsigned dimension, hid_t scale, void *axis) {
    (void)array, (void)dimension;
    char name[32] = {0};
    if (H5DSget_scale_name(scale, name, sizeof name) < 0) return -1;
    for (OutputAxis a = 0; a < AXIS_COUNT; a++)
        if (strcmp(name, axis_names[a]) == 0) return *(OutputAxis *)axis = a, 1;
    return 0;
}

// Gives an output the axes of its array, after the samples' own. The array's dimension scales name them.
static Output read_axes(Hdf5Scope *file, const Catalog *catalog, hid_t array, Output output) {
    Hdf5Extent extent = extent_of(file, array);
    hdf5_require(file, extent.rank > 1 && !strchr(output.name, '/') &&
                           H5Tget_size(hdf5_keep(file, H5Dget_type(array))) == output.bytes);
    for (int a = 1; !file->failed && a < extent.rank; a++) {
        OutputAxis axis = 0;
        int size = (int)extent.sizes[a];
        hdf5_require(file, H5DSiterate_scales(array, (unsigned)a, NULL, find_axis, &axis) > 0);
        int coordinates = catalog->axes[axis].count;
        if (hdf5_require(file, (coordinates ? size == coordinates : axis >= AXIS_COMPONENT) &&
                                   (double)output.bytes * size < MOST_SAMPLE_BYTES))
            output_add_axis(&output, axis, size);
    }
    hdf5_require(file, output.interleaved <= MAX_DIMS);
    return output;
}

// An output on the grid is a state if it has frames. The main field is the first state, and is moved to the
// front, where the checksum takes it: a vector field is read from the file after the materials.
static void add_output(Hdf5Scope *file, Catalog *catalog, hid_t array, const char *name, Role role) {
    Dataset *dataset = &catalog->dataset;
    Output *outputs = dataset->outputs,
           output = read_axes(file, catalog, array, output_make(name, role, dataset->dtype));
    if (!hdf5_require(file, dataset->output_count < MAX_OUTPUTS)) return;
    if (role == ROLE_CONDITION && output.time_varying) output.role = ROLE_STATE;
    dataset->is_compressed = H5Pget_layout(hdf5_keep(file, H5Dget_create_plist(array))) == H5D_CHUNKED;
    bool is_main = output.role == ROLE_STATE && outputs[0].role != ROLE_STATE;
    if (is_main) memmove(outputs + 1, outputs, sizeof output * (size_t)dataset->output_count);
    outputs[is_main ? 0 : dataset->output_count] = output;
    dataset->output_count++;
}

static void read_arrays(Hdf5Scope *file, Catalog *catalog) {
    static const char *const positions[AXIS_COUNT] = {
        [AXIS_SHOT] = "shot_positions", [AXIS_RECEIVER] = "receiver_positions"};
    static const char *const off_grid[] = {"spectrum", "receiver_spectrum", "traces"};
    Dataset *dataset = &catalog->dataset;
    const Names *names = catalog->names;
    size_t size = H5Tget_size(hdf5_keep(file, H5Dget_type(hdf5_open_array(file, "input"))));
    dataset->dtype = size == 2 ? FLOAT16 : size == 4 ? FLOAT32 : FLOAT64;
    dataset->family_count = names[NAMES_FAMILIES].count;
    for (int order = 0; order < 2; order++)
        for (int f = 0; f < names[NAMES_FIELDS + order].count; f++) {
            const char *name = names[NAMES_FIELDS + order].of[f];
            hid_t array = hdf5_open_array(file, path_printf("t%d_fields/%s", order, name).text);
            add_output(file, catalog, array, name, ROLE_CONDITION);
        }
    int channels = 0;
    for (int o = 0; o < dataset->output_count; o++) channels += dataset->outputs[o].components;
    for (int o = 0; o < COUNT_OF(off_grid); o++) {
        hid_t array = open_if_there(file, off_grid[o]);
        bool has_target = catalog->axes[AXIS_TIME].count > 1 || dataset_target(dataset);
        if (array) add_output(file, catalog, array, off_grid[o], has_target ? ROLE_RECORD : ROLE_TARGET);
    }
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        hid_t array = positions[axis] ? open_if_there(file, positions[axis]) : 0;
        if (array)
            catalog->positions[axis] =
                read_axes(file, catalog, array, output_make(positions[axis], ROLE_RECORD, FLOAT64));
    }
    if (!hdf5_require(file, channels > 0 && channels == names[NAMES_CHANNELS].count)) return;
    dataset_derive(dataset);
    for (int c = 0; c < channels; c++) dataset->channels[c].name = names[NAMES_CHANNELS].of[c];
}

bool catalog_describe_by(Catalog *catalog, Shard shard, Error *error) {
    Path path = shard_path(&catalog->dataset, shard);
    Hdf5Scope file = {0};
    hdf5_enter();
    hdf5_open_file(&file, path.text);
    read_attributes(&file, catalog);
    for (OutputAxis axis = 0; axis < AXIS_COUNT; axis++) {
        hid_t array = axis_has_coordinates(axis) ? open_if_there(&file, axis_names[axis]) : 0;
        if (array) catalog->axes[axis] = read_coordinates(&file, array);
    }
    if (!file.failed) read_arrays(&file, catalog);
    return hdf5_close_and_leave(&file) ||
           error_set(error, ERROR_RUN,
                     "cannot read the arrays of %.1500s; if a later wavegen wrote it, upgrade", path.text);
}
