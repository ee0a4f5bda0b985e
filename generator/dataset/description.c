#include "generator/dataset/description.h"

#include "generator/base/hdf5_guard.h"
#include "generator/dataset/hdf5_scope.h"

#include <hdf5_hl.h>
#include <stdlib.h>
#include <string.h>

#define MOST_SAMPLE_BYTES 1e15

typedef struct {
    Hdf5Scope scope;
    hid_t root;
    Layout layout;
    Description *description;
} Describer;

static bool require(Describer *d, bool condition) {
    d->scope.failed |= !condition;
    return !d->scope.failed;
}

static bool has_array(const Describer *d, const char *name) {
    return H5Lexists(d->root, name, H5P_DEFAULT) > 0;
}

static hid_t open_array(Describer *d, const char *path) {
    return hdf5_open_array(&d->scope, d->root, path);
}

static Extent extent_of(Describer *d, hid_t array) {
    hid_t space = hdf5_keep(&d->scope, H5Dget_space(array));
    Extent extent = {H5Sget_simple_extent_ndims(space)};
    if (!require(d, extent.rank > 0 && extent.rank <= MAX_RANK)) return (Extent){0};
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

static void read_coordinates(Describer *d, OutputAxis axis) {
    const char *name = axis_names[axis];
    if (!has_array(d, name)) return;
    hid_t array = open_array(d, name);
    Extent extent = extent_of(d, array);
    if (!require(d, extent.rank == 1)) return;
    double *values = calloc(extent.sizes[0], sizeof *values);
    d->description->axes[axis] = (Coordinates){values, (int)extent.sizes[0]};
    if (require(d, values != NULL))
        hdf5_check(&d->scope, H5Dread(array, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
}

static void read_attributes(Describer *d) {
    Description *description = d->description;
    description->revision = 1;
    if (H5Aexists(d->root, "revision") > 0) {
        hid_t attribute = hdf5_keep(&d->scope, H5Aopen(d->root, "revision", H5P_DEFAULT));
        if (require(d, H5Sget_simple_extent_npoints(hdf5_keep(&d->scope, H5Aget_space(attribute))) == 1))
            hdf5_check(&d->scope, H5Aread(attribute, H5T_NATIVE_INT, &description->revision));
    }
    description->version = read_names(d, ".", "generator_version", 1);
    description->families = read_names(d, "family", "names", INT_MAX);
    description->scalars = read_names(d, "scalars", "field_names", MAX_SCALARS * MAX_DIMS);
    description->fields[0] = read_names(d, "t0_fields", "field_names", MAX_OUTPUTS);
    description->fields[1] = read_names(d, "t1_fields", "field_names", MAX_OUTPUTS);
    description->channels = read_names(d, "input", "channels", MAX_CHANNELS - 1);
    require(d, description->version.count == 1);
    for (OutputAxis axis = AXIS_TIME; axis < AXIS_COMPONENT; axis++) read_coordinates(d, axis);
    read_coordinates(d, AXIS_TRACE_TIME);
    read_coordinates(d, AXIS_FREQUENCY);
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
static Output read_array(Describer *d, const char *name, const char *path, Role role, NumberType dtype) {
    hid_t array = open_array(d, path);
    Extent extent = extent_of(d, array);
    Output output = output_make(name, role, dtype);
    require(d, extent.rank > 1 && !strchr(name, '/') &&
                   H5Tget_size(hdf5_keep(&d->scope, H5Dget_type(array))) == output.bytes);
    for (int a = 1; !d->scope.failed && a < extent.rank; a++) {
        OutputAxis axis = 0;
        int size = (int)extent.sizes[a];
        require(d, H5DSiterate_scales(array, (unsigned)a, NULL, find_axis, &axis) > 0);
        int coordinates = d->description->axes[axis].count;
        if (require(d, (coordinates ? size == coordinates : axis >= AXIS_COMPONENT) &&
                           (double)output.bytes * size < MOST_SAMPLE_BYTES))
            output_add_axis(&output, axis, size);
    }
    require(d, output.interleaved <= MAX_DIMS);
    return output;
}

// A state has frames and a condition has none. For the other roles, see output.h.
static void add_output(Describer *d, const char *group, const char *name) {
    Layout *layout = &d->layout;
    if (!require(d, layout->field_count < MAX_OUTPUTS)) return;
    Path path = path_printf("%s/%s", group, name);
    bool has_target = d->description->axes[AXIS_TIME].count > 1 || layout_target(layout);
    Role role = group[0] ? ROLE_CONDITION : has_target ? ROLE_RECORD : ROLE_TARGET;
    Output output = read_array(d, name, path.text, role, layout->dtype);
    if (group[0] && output.time_varying) output.role = ROLE_STATE;
    layout->is_compressed =
        H5Pget_layout(hdf5_keep(&d->scope, H5Dget_create_plist(open_array(d, path.text)))) == H5D_CHUNKED;
    layout->fields[layout->field_count++] = output;
}

// Checksums take the main field first, though a vector's group is read after that of the materials.
static void put_main_field_first(Layout *layout) {
    const Output *state = output_with_role(layout->fields, layout->field_count, ROLE_STATE);
    if (!state) return;
    Output main_field = *state;
    memmove(layout->fields + 1, layout->fields, sizeof *state * (size_t)(state - layout->fields));
    layout->fields[0] = main_field;
}

static void read_arrays(Describer *d) {
    static const char *const positions[MAX_POSITIONS] = {"shot_positions", "receiver_positions"};
    static const char *const of_runs[] = {"spectrum", "receiver_spectrum", "traces"};
    Description *description = d->description;
    Layout *layout = &d->layout;
    size_t size = H5Tget_size(hdf5_keep(&d->scope, H5Dget_type(open_array(d, "input"))));
    layout->dtype = size == 2 ? FLOAT16 : size == 4 ? FLOAT32 : FLOAT64;
    layout->dims = description->axes[AXIS_X + 2].count ? 3 : 2;
    for (int a = 0; a < layout->dims; a++) layout->shape[a] = description->axes[AXIS_X + a].count;
    for (int order = 0; order < COUNT_OF(description->fields); order++)
        for (int f = 0; f < description->fields[order].count; f++)
            add_output(d, order ? "/t1_fields" : "/t0_fields", description->fields[order].of[f]);
    put_main_field_first(layout);
    for (int o = 0; o < COUNT_OF(of_runs); o++)
        if (has_array(d, of_runs[o])) add_output(d, "", of_runs[o]);
    for (int p = 0; p < MAX_POSITIONS; p++)
        if (has_array(d, positions[p]))
            description->positions[p] = read_array(d, positions[p], positions[p], ROLE_RECORD, FLOAT64);
    int channels = 0;
    for (int f = 0; f < layout->field_count; f++)
        if (output_is_on_grid(&layout->fields[f])) channels += layout->fields[f].components;
    if (!require(d, channels > 0 && channels == description->channels.count)) return;
    layout_list_channels(layout);
    for (int c = 0; c < channels; c++) layout->channels[c].name = description->channels.of[c];
}

bool description_read(Layout *layout, Shard shard, Description *description, Error *error) {
    Path path = layout_shard_path(layout, shard);
    Describer d = {.layout = *layout, .description = description};
    hdf5_enter();
    d.root = hdf5_open_file(&d.scope, path.text);
    read_attributes(&d);
    if (!d.scope.failed) read_arrays(&d);
    bool ok = hdf5_scope_close(&d.scope);
    hdf5_leave();
    if (ok) *layout = d.layout;
    return ok ||
           error_set(error, ERROR_RUN,
                     "cannot read the arrays of %.1500s; if a later wavegen wrote it, upgrade", path.text);
}

static void names_free(Names *names) {
    for (int n = 0; n < names->count; n++) free(names->of[n]);
    free((void *)names->of);
}

void description_free(Description *description) {
    names_free(&description->version);
    names_free(&description->families);
    names_free(&description->scalars);
    names_free(&description->fields[0]);
    names_free(&description->fields[1]);
    names_free(&description->channels);
    for (int axis = 0; axis < AXIS_COUNT; axis++) free(description->axes[axis].of);
}
