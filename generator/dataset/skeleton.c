#include "generator/dataset/skeleton.h"

#include "generator/dataset/chunks.h"
#include "generator/dataset/moments.h"
#include "generator/ensemble/sample.h"
#include "generator/version.h"

#include <hdf5_hl.h>
#include <stdlib.h>

// HDF5's dimension scales, which netCDF takes for its dimensions: one for each OutputAxis, and these.
enum {
    SCALE_SAMPLE = AXIS_COUNT,
    SCALE_INPUT_CHANNEL,
    SCALE_TARGET_CHANNEL,
    SCALE_MOMENT,
    SCALE_MOMENT_ROW,
    SCALE_COUNT
};

typedef struct {
    int rank;
    int scales[MAX_RANK];
} Axes;

typedef struct {
    Hdf5Scope *scope;
    hid_t file, dtype;
    const Layout *layout;
    const Problem *problem;
    Shard shard;
    Error *error;
    hid_t scales[SCALE_COUNT];
    hsize_t sizes[SCALE_COUNT];
    Offsets offsets;
} Builder;

static void *allocate(Hdf5Scope *scope, int64_t count, size_t size) {
    void *memory = calloc((size_t)count + 1, size);
    if (!memory) scope->failed = true;
    return memory;
}

static Axes axes_of(const Output *output) {
    Axes axes = {1, {SCALE_SAMPLE}};
    for (int a = 0; a < output->rank; a++) axes.scales[axes.rank++] = (int)output->axes[a];
    return axes;
}

static Extent extent_of(const Builder *b, Axes axes) {
    Extent extent = {.rank = axes.rank};
    for (int axis = 0; axis < axes.rank; axis++) extent.sizes[axis] = b->sizes[axes.scales[axis]];
    return extent;
}

static hid_t attach_scales(Builder *b, hid_t array, Axes axes) {
    for (int axis = 0; !b->scope->failed && axis < axes.rank; axis++)
        hdf5_check(b->scope, H5DSattach_scale(array, b->scales[axes.scales[axis]], (unsigned)axis));
    return array;
}

static hid_t add_array(Builder *b, hid_t parent, const char *name, hid_t type, Axes axes,
                       const void *values) {
    return attach_scales(b, hdf5_array(b->scope, parent, name, type, extent_of(b, axes), values), axes);
}

static void set_varying(Builder *b, hid_t object, bool by_sample, bool in_time) {
    hdf5_set_flag(b->scope, object, "sample_varying", by_sample);
    hdf5_set_flag(b->scope, object, "time_varying", in_time);
}

// The seal comes first, so that it lies near the start of the file.
static void add_seal(Builder *b) {
    hid_t group = hdf5_group(b->scope, b->file, "integrity"),
          type = hdf5_fixed_text_type(b->scope, SEAL_BYTES);
    hdf5_check(b->scope, H5Tset_strpad(type, H5T_STR_SPACEPAD));
    b->offsets.seal = hdf5_offset(b->scope, hdf5_array(b->scope, group, "seal", type, (Extent){0}, NULL));
    if (b->offsets.seal + SEAL_BYTES > SEAL_REACH) b->scope->failed = true;
}

static void add_root_attributes(Builder *b) {
    const Ensemble *ensemble = b->layout->ensemble;
    hdf5_set_integer(b->scope, b->file, "format_version", layout_format_version(b->layout));
    hdf5_set_text(b->scope, b->file, "generator_version", WAVEGEN_VERSION);
    hdf5_set_integer(b->scope, b->file, "revision", NUMERICS_REVISION);
    hdf5_set_text(b->scope, b->file, "config", ensemble->shard_config_json);
    hdf5_set_text(b->scope, b->file, "fingerprint", ensemble->fingerprint);
    hdf5_set_text(b->scope, b->file, "split", split_names[b->shard.split]);
    hdf5_set_text(b->scope, b->file, "engine", engine_names[problem_engine(b->problem)]);
    hdf5_set_real(b->scope, b->file, "dt", b->problem->dt);
    int spacings = problem_spacings(b->problem);
    hdf5_set(b->scope, b->file, "spacing", H5T_IEEE_F64LE, (Extent){spacings > 1, {(hsize_t)spacings}},
             b->problem->spacing);
    hdf5_set_integer(b->scope, b->file, "steps", b->problem->steps);
    hdf5_set_text(b->scope, b->file, "dataset_name", ensemble->name);
    hdf5_set_text(b->scope, b->file, "grid_type", "cartesian");
    hdf5_set_integer(b->scope, b->file, "n_spatial_dims", b->problem->dims);
    hdf5_set_integer(b->scope, b->file, "n_trajectories", b->shard.count);
    hdf5_set_texts(b->scope, b->file, "simulation_parameters", NULL, 0);
}

static void add_scale(Builder *b, int scale, hid_t type, int64_t size, const void *values) {
    static const char *const names[] = {"sample", "input_channel", "target_channel", "moment", "moment_row"};
    const char *name = scale < AXIS_COUNT ? axis_names[scale] : names[scale - AXIS_COUNT];
    b->sizes[scale] = (hsize_t)size;
    b->scales[scale] = hdf5_array(b->scope, b->file, name, type, (Extent){1, {(hsize_t)size}}, values);
    hdf5_check(b->scope, H5DSset_scale(b->scales[scale], name));
}

static void add_numbering(Builder *b, int scale, int size) {
    int32_t *numbers = allocate(b->scope, size, sizeof *numbers);
    for (int i = 0; numbers && i < size; i++) numbers[i] = i;
    if (size) add_scale(b, scale, H5T_STD_I32LE, size, numbers);
    free(numbers);
}

// If the end is drawn, the frames have in common only their shares of it.
static double shared_time(const Problem *problem, int frame) {
    return problem_draws_end(problem) ? (double)frame / problem_intervals(problem)
                                      : problem_frame_time(problem, frame);
}

// The Well looks for the frames' times and the cells' centres in /dimensions, so those get a copy there.
static void add_coordinates(Builder *b, hid_t dimensions, OutputAxis axis, int size) {
    double *values = allocate(b->scope, size, sizeof *values);
    for (int i = 0; values && i < size; i++)
        values[i] = axis == AXIS_TIME         ? shared_time(b->problem, i)
                    : axis == AXIS_FREQUENCY  ? b->problem->frequencies[i]
                    : axis == AXIS_TRACE_TIME ? problem_trace_time(b->problem, i)
                                              : problem_stored_coordinate(b->problem, (int)axis - AXIS_X, i);
    add_scale(b, axis, H5T_IEEE_F64LE, size, values);
    if (axis == AXIS_TIME && problem_draws_end(b->problem))
        set_varying(
            b,
            add_array(b, dimensions, axis_names[axis], H5T_IEEE_F64LE, (Axes){2, {SCALE_SAMPLE, axis}}, NULL),
            true, true);
    else if (axis < AXIS_COMPONENT)
        set_varying(b, add_array(b, dimensions, axis_names[axis], H5T_IEEE_F64LE, (Axes){1, {axis}}, values),
                    false, axis == AXIS_TIME);
    free(values);
}

static void add_dimensions(Builder *b) {
    const Layout *layout = b->layout;
    int64_t *samples = allocate(b->scope, b->shard.count, sizeof *samples);
    for (int64_t row = 0; samples && row < b->shard.count; row++) samples[row] = b->shard.first + row;
    add_scale(b, SCALE_SAMPLE, H5T_STD_I64LE, b->shard.count, samples);
    free(samples);
    add_numbering(b, SCALE_INPUT_CHANNEL, layout->input_count);
    add_numbering(b, SCALE_TARGET_CHANNEL, layout->target_count);
    add_numbering(b, AXIS_COMPONENT, layout->dims);
    add_numbering(b, SCALE_MOMENT, MOMENT_COLUMNS);
    if (layout->channel_count > layout->input_count)
        add_numbering(b, SCALE_MOMENT_ROW, layout->channel_count);

    hid_t dimensions = hdf5_group(b->scope, b->file, "dimensions");
    hdf5_set_texts(b->scope, dimensions, "spatial_dims", axis_names + AXIS_X, layout->dims);
    for (const Output *output = layout->fields; output < layout->fields + layout->field_count; output++)
        for (int a = 0; a < output->rank; a++) {
            OutputAxis axis = output->axes[a];
            if (b->sizes[axis]) continue;
            if (axis < AXIS_COMPONENT || axis == AXIS_TRACE_TIME || axis == AXIS_FREQUENCY)
                add_coordinates(b, dimensions, axis, output->shape[a]);
            else
                add_numbering(b, axis, output->shape[a]);
        }
}

static void add_positions(Builder *b, const char *name, OutputAxis axis, const Positions *positions) {
    if (!positions->count) return;
    Axes axes = positions->follow_shots ? (Axes){4, {SCALE_SAMPLE, AXIS_SHOT, axis, AXIS_COMPONENT}}
                                        : (Axes){3, {SCALE_SAMPLE, axis, AXIS_COMPONENT}};
    int64_t each = 1;
    for (int a = 1; a < axes.rank; a++) each *= (int64_t)b->sizes[axes.scales[a]];
    double *values = allocate(b->scope, b->shard.count * each, sizeof *values);
    for (int64_t row = 0; values && !b->scope->failed && row < b->shard.count; row++)
        b->scope->failed = !sample_positions(b->layout->ensemble, b->shard.split, b->shard.first + row,
                                             positions, values + row * each, b->error);
    add_array(b, b->file, name, H5T_IEEE_F64LE, axes, values);
    free(values);
}

// Covers the ends of the axis that have this kind of side.
static void add_boundary(Builder *b, hid_t boundaries, int axis, Side side) {
    const char *axis_name = axis_names[AXIS_X + axis];
    hid_t group = hdf5_group(b->scope, boundaries, path_printf("%s_%s", axis_name, side_names[side]).text);
    hdf5_set_text(b->scope, group, "bc_type",
                  side == SIDE_PERIODIC ? "PERIODIC"
                  : side == SIDE_OPEN   ? "OPEN"
                                        : "WALL");
    hdf5_set_text(b->scope, group, "kind", side_names[side]);
    hdf5_set_texts(b->scope, group, "associated_dims", &axis_name, 1);
    hdf5_set_texts(b->scope, group, "associated_fields", NULL, 0);
    set_varying(b, group, false, false);

    int size = b->problem->stored_shape[axis];
    int8_t *mask = allocate(b->scope, size, sizeof *mask);
    if (mask && b->problem->sides[axis][0] == side) mask[0] = 1;
    if (mask && b->problem->sides[axis][1] == side) mask[size - 1] = 1;
    add_array(b, group, "mask", hdf5_flag_type(b->scope), (Axes){1, {AXIS_X + axis}}, mask);
    free(mask);
}

static void add_boundaries(Builder *b) {
    hid_t boundaries = hdf5_group(b->scope, b->file, "boundary_conditions");
    for (int axis = 0; axis < b->problem->dims; axis++) {
        const Side *sides = b->problem->sides[axis];
        add_boundary(b, boundaries, axis, sides[0]);
        if (sides[1] != sides[0]) add_boundary(b, boundaries, axis, sides[1]);
    }
}

static const char *scalar_name(const Problem *problem, int number, int axis) {
    const Scalar *scalar = problem_scalar(problem, number);
    return scalar->component_names[axis] ? scalar->component_names[axis] : scalar->name;
}

static int scalar_names(const Problem *problem, const char *names[MAX_SCALARS * MAX_DIMS]) {
    int count = 0;
    for (int s = 0; s < MAX_SCALARS; s++)
        for (int a = 0; a < scalar_components(problem, s); a++) names[count++] = scalar_name(problem, s, a);
    return count;
}

static void add_scalars(Builder *b) {
    const char *names[MAX_SCALARS * MAX_DIMS];
    int count = scalar_names(b->problem, names);
    hid_t group = hdf5_group(b->scope, b->file, "scalars");
    hid_t type = b->problem->dtype == FLOAT64 ? H5T_IEEE_F64LE : H5T_IEEE_F32LE;
    hdf5_set_texts(b->scope, group, "field_names", names, count);
    for (int s = 0; s < count; s++)
        set_varying(b, add_array(b, group, names[s], type, (Axes){1, {SCALE_SAMPLE}}, NULL), true, false);
}

static void add_records(Builder *b) {
    static const char *const columns[MOMENT_COLUMNS] = {"count",       "sum",       "sum_of_squares",
                                                        "delta_count", "delta_sum", "delta_sum_of_squares"};
    const Ensemble *ensemble = b->layout->ensemble;
    Axes samples = {1, {SCALE_SAMPLE}};
    int32_t *families = allocate(b->scope, b->shard.count, sizeof *families);
    const char **names = allocate(b->scope, ensemble->family_count, sizeof *names);
    if (families && names) {
        for (int64_t row = 0; row < b->shard.count; row++)
            families[row] = sample_family(ensemble, b->shard.split, b->shard.first + row);
        for (int f = 0; f < ensemble->family_count; f++) names[f] = ensemble->families[f].name;
        hid_t family = add_array(b, b->file, "family", H5T_STD_I32LE, samples, families);
        hdf5_set_texts(b->scope, family, "names", names, ensemble->family_count);
    }
    free(families);
    free((void *)names);

    hid_t parameters = hdf5_array_with(b->scope, b->file, "parameters", hdf5_text_type(b->scope),
                                       extent_of(b, samples), hdf5_array_properties(b->scope));
    attach_scales(b, parameters, samples);
    b->offsets.checksums =
        hdf5_offset(b->scope, add_array(b, b->file, "checksum", H5T_STD_U32LE, samples, NULL));
    if (layout_checked_frames(b->layout))
        b->offsets.frame_checksums =
            hdf5_offset(b->scope, add_array(b, b->file, "frame_checksum", H5T_STD_U32LE,
                                            (Axes){2, {SCALE_SAMPLE, AXIS_TIME}}, NULL));
    hid_t moments = add_array(
        b, b->file, "moments", H5T_IEEE_F64LE,
        (Axes){2, {b->sizes[SCALE_MOMENT_ROW] ? SCALE_MOMENT_ROW : SCALE_INPUT_CHANNEL, SCALE_MOMENT}}, NULL);
    hdf5_set_texts(b->scope, moments, "columns", columns, MOMENT_COLUMNS);
    b->offsets.moments = hdf5_offset(b->scope, moments);
}

static Axes channel_axes(const Problem *problem, int channels) {
    Axes axes = {2, {SCALE_SAMPLE, channels}};
    for (int axis = 0; axis < problem->dims; axis++) axes.scales[axes.rank++] = AXIS_X + axis;
    return axes;
}

static hid_t add_compressed(Builder *b, const Output *field, Axes axes) {
    Extent extent = extent_of(b, axes), chunk = extent;
    chunk.sizes[0] = chunk.sizes[1] = 1;
    chunk.sizes[field->time_varying ? 2 : 1] = (hsize_t)chunking_of(b->problem->dtype, field).rows;
    hid_t properties = hdf5_array_properties(b->scope);
    hdf5_check(b->scope, H5Pset_chunk(properties, chunk.rank, chunk.sizes));
    hdf5_check(b->scope, H5Pset_shuffle(properties));
    hdf5_check(b->scope, H5Pset_deflate(properties, DEFLATE_LEVEL));
    return attach_scales(
        b, hdf5_array_with(b->scope, b->file, output_path(field).text, b->dtype, extent, properties), axes);
}

static void add_field(Builder *b, int f) {
    static const int8_t everywhere[MAX_DIMS] = {1, 1, 1};
    const Output *field = &b->layout->fields[f];
    Axes axes = axes_of(field);
    bool plain = !b->layout->is_compressed;
    hid_t array = plain ? add_array(b, b->file, output_path(field).text, b->dtype, axes, NULL)
                        : add_compressed(b, field, axes);
    if (plain) b->offsets.fields[f] = hdf5_offset(b->scope, array);
    if (!output_is_on_grid(field)) return;
    set_varying(b, array, true, field->time_varying);
    hdf5_set(b->scope, array, "dim_varying", hdf5_flag_type(b->scope),
             (Extent){1, {(hsize_t)b->problem->dims}}, everywhere);
}

static void add_fields(Builder *b) {
    static const char *const groups[] = {"t0_fields", "t1_fields", "t2_fields"};
    for (int order = 0; order < COUNT_OF(groups); order++) {
        const char *names[MAX_OUTPUTS];
        int count = 0;
        for (int f = 0; f < b->layout->field_count; f++)
            if (output_is_on_grid(&b->layout->fields[f]) && (b->layout->fields[f].components > 1) == order)
                names[count++] = b->layout->fields[f].name;
        hdf5_set_texts(b->scope, hdf5_group(b->scope, b->file, groups[order]), "field_names", names, count);
    }
    for (int f = 0; f < b->layout->field_count; f++) add_field(b, f);
}

// Selects all samples and cells of an array, at one index of each other axis.
static hid_t select_plane(Builder *b, Axes axes, int frame_or_channel, int component) {
    Extent extent = extent_of(b, axes), block = extent;
    hsize_t start[MAX_RANK] = {0}, once[MAX_RANK] = {1, 1, 1, 1, 1, 1};
    for (int axis = 0; axis < axes.rank; axis++) {
        int kind = axes.scales[axis];
        if (kind == SCALE_SAMPLE || (kind >= AXIS_X && kind < AXIS_COMPONENT)) continue;
        start[axis] = (hsize_t)(kind == AXIS_COMPONENT ? component : frame_or_channel);
        block.sizes[axis] = 1;
    }
    hid_t space = hdf5_space(b->scope, extent);
    hdf5_check(b->scope, H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, once, block.sizes));
    return space;
}

// A virtual array, each of whose channels is one frame of a field's component. An output that is not on the
// grid is shown whole.
static void add_view(Builder *b, const char *name, const Channel *channels, int count, Axes axes, int frame) {
    static const uint64_t nan_bits[] = {
        [FLOAT16] = 0x7e00, [FLOAT32] = 0x7fc00000, [FLOAT64] = 0x7ff8ULL << 48};
    const char *names[MAX_CHANNELS];
    Extent extent = extent_of(b, axes);
    hid_t properties = hdf5_array_properties(b->scope);
    hdf5_check(b->scope, H5Pset_fill_value(properties, b->dtype, &nan_bits[b->problem->dtype]));
    for (int c = 0; c < count; c++) {
        const Output *field = &b->layout->fields[channels[c].field];
        bool is_whole = !output_is_on_grid(field);
        hid_t place = is_whole ? hdf5_space(b->scope, extent) : select_plane(b, axes, c, 0);
        hid_t source = is_whole ? place : select_plane(b, axes_of(field), frame, channels[c].component);
        hdf5_check(b->scope, H5Pset_virtual(properties, place, ".", output_path(field).text, source));
        names[c] = channels[c].name;
    }
    hid_t view = hdf5_array_with(b->scope, b->file, name, b->dtype, extent, properties);
    attach_scales(b, view, axes);
    hdf5_set_texts(b->scope, view, "channels", names, count);
}

Offsets skeleton_build(Hdf5Scope *scope, hid_t file, const Layout *layout, Shard shard, Error *error) {
    const Problem *problem = &layout->ensemble->problem;
    Builder b = {scope, file, hdf5_number_type(scope, problem->dtype), layout, problem, shard, error};
    add_seal(&b);
    add_root_attributes(&b);
    add_dimensions(&b);
    add_positions(&b, "shot_positions", AXIS_SHOT, &layout->ensemble->shots);
    add_positions(&b, "receiver_positions", AXIS_RECEIVER, &layout->ensemble->receivers);
    add_boundaries(&b);
    add_scalars(&b);
    add_records(&b);
    add_fields(&b);
    add_view(&b, "input", layout->channels, layout->input_count, channel_axes(problem, SCALE_INPUT_CHANNEL),
             0);
    const Output *target = layout_target(layout);
    if (target)
        add_view(&b, "target", &(Channel){target->name, (int)(target - layout->fields)}, 1, axes_of(target),
                 0);
    else
        add_view(&b, "target", layout->channels, layout->target_count,
                 channel_axes(problem, SCALE_TARGET_CHANNEL), problem->frames - 1);
    return b.offsets;
}

static void record_scalars(Hdf5Scope *scope, hid_t file, const Problem *problem, int64_t rows,
                           const Scalars *drawn) {
    double *values = allocate(scope, rows, sizeof *values);
    for (int s = 0; values && s < MAX_SCALARS; s++)
        for (int a = 0; a < scalar_components(problem, s); a++) {
            for (int64_t row = 0; row < rows; row++) values[row] = drawn[row].of[s][a];
            hdf5_write(scope, file, path_printf("scalars/%s", scalar_name(problem, s, a)).text,
                       H5T_NATIVE_DOUBLE, values);
        }
    free(values);
}

static void record_times(Hdf5Scope *scope, hid_t file, const Problem *problem, int64_t rows,
                         const Scalars *drawn) {
    double *times = allocate(scope, rows * problem->frames, sizeof *times);
    if (!times) return;
    for (int64_t n = 0; n < rows * problem->frames; n++)
        times[n] =
            drawn[n / problem->frames].of[SCALAR_END][0] * shared_time(problem, (int)(n % problem->frames));
    hdf5_write(scope, file, "dimensions/time", H5T_NATIVE_DOUBLE, times);
    free(times);
}

void skeleton_record(Hdf5Scope *scope, hid_t file, const Layout *layout, Shard shard, char *const *parameters,
                     const Scalars *scalars) {
    hdf5_write(scope, file, "parameters", hdf5_text_type(scope), (const void *)parameters);
    const Problem *problem = &layout->ensemble->problem;
    record_scalars(scope, file, problem, shard.count, scalars);
    if (problem_draws_end(problem)) record_times(scope, file, problem, shard.count, scalars);
}
