#include "generator/dataset/description.h"

#include "generator/base/hdf5_guard.h"
#include "generator/dataset/scales.h"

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
    const char *name = scale_names[SCALE_OUTPUT_AXES + axis];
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
}

// Completes an output whose axes are known from its array's sizes, and adds it to the layout.
static void add_output(Describer *d, Output output, hid_t array, Extent extent) {
    Layout *layout = &d->layout;
    size_t size = H5Tget_size(hdf5_keep(&d->scope, H5Dget_type(array)));
    NumberType dtype = size == 2 ? FLOAT16 : size == 4 ? FLOAT32 : FLOAT64;
    if (!require(d, extent.rank == 1 + output.rank && layout->field_count < MAX_OUTPUTS &&
                        size == number_type_size(dtype) && (!layout->field_count || dtype == layout->dtype)))
        return;
    layout->dtype = dtype;
    layout->is_compressed = H5Pget_layout(hdf5_keep(&d->scope, H5Dget_create_plist(array))) == H5D_CHUNKED;
    double bytes = (double)size;
    output.frames = output.components = 1;
    for (int a = 0; a < output.rank; a++) {
        const Coordinates *coordinates = &d->description->axes[output.axes[a]];
        output.shape[a] = (int)extent.sizes[1 + a];
        require(d, output.shape[a] == coordinates->count || output.axes[a] == AXIS_COMPONENT ||
                       output.axes[a] == AXIS_SHOT || output.axes[a] == AXIS_RECEIVER);
        bytes *= output.shape[a];
        if (output.axes[a] == AXIS_TIME) output.frames = output.shape[a];
        if (output.axes[a] == AXIS_COMPONENT) output.components = output.shape[a];
    }
    if (!require(d, bytes < MOST_SAMPLE_BYTES && output.components <= MAX_DIMS)) return;
    output.bytes = (size_t)bytes;
    layout->fields[layout->field_count++] = output;
}

// A field has frames, and a material has none.
static void add_field(Describer *d, const char *name, bool is_vector) {
    Output output = {.name = name, .components = is_vector ? d->layout.dims : 1};
    hid_t array = open_array(d, output_path(&output).text);
    Extent extent = extent_of(d, array);
    output.time_varying = extent.rank == 2 + d->layout.dims + is_vector;
    output.source = output.time_varying ? FROM_FIELD : FROM_MATERIAL;
    output.role = output.time_varying ? ROLE_STATE : ROLE_CONDITION;
    if (output.time_varying) output.axes[output.rank++] = AXIS_TIME;
    for (int a = 0; a < d->layout.dims; a++) output.axes[output.rank++] = AXIS_X + a;
    if (is_vector) output.axes[output.rank++] = AXIS_COMPONENT;
    if (require(d, !strchr(name, '/'))) add_output(d, output, array, extent);
}

static void add_traces(Describer *d) {
    bool has_shots = has_array(d, "shot_positions");
    Output traces = {.name = "traces",
                     .source = FROM_RECEIVERS,
                     .role = has_shots ? ROLE_TARGET : ROLE_RECORD,
                     .rank = 3,
                     .axes = {AXIS_SHOT, AXIS_TRACE_TIME, AXIS_RECEIVER}};
    hid_t array = open_array(d, output_path(&traces).text);
    Extent extent = extent_of(d, array);
    add_output(d, traces, array, extent);
    d->layout.shots = has_shots ? (int)extent.sizes[1] : 0;
    d->layout.receivers = (int)extent.sizes[3];
    d->layout.receivers_follow_shots = extent_of(d, open_array(d, "receiver_positions")).rank == 4;
}

// The input's channels are the states' components, and then the conditions'.
static void add_channels(Describer *d, Role role) {
    Layout *layout = &d->layout;
    const Names *names = &d->description->channels;
    for (int f = 0; f < layout->field_count; f++)
        for (int c = 0; layout->fields[f].role == role && c < layout->fields[f].components; c++) {
            if (!require(d, layout->input_count < names->count)) return;
            layout->channels[layout->input_count] = (Channel){names->of[layout->input_count], f, c};
            layout->input_count++;
        }
}

static void read_arrays(Describer *d) {
    const Description *description = d->description;
    Layout *layout = &d->layout;
    layout->dims = description->axes[AXIS_X + 2].count ? 3 : 2;
    for (int a = 0; a < layout->dims; a++) layout->shape[a] = description->axes[AXIS_X + a].count;
    for (int order = 0; order < COUNT_OF(description->fields); order++)
        for (int f = 0; !d->scope.failed && f < description->fields[order].count; f++)
            add_field(d, description->fields[order].of[f], order == 1);
    if (has_array(d, "traces")) add_traces(d);
    add_channels(d, ROLE_STATE);
    layout->target_count = layout->input_count;
    add_channels(d, ROLE_CONDITION);
    if (require(d, layout->input_count > 0 && layout->input_count == description->channels.count))
        layout_add_trace_channel(layout);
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
