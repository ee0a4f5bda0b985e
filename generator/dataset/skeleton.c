#include "generator/dataset/skeleton.h"

#include "generator/base/crc.h"
#include "generator/dataset/chunks.h"
#include "generator/ensemble/sample.h"
#include "generator/version.h"

#include <hdf5_hl.h>
#include <stdlib.h>

// The axes that a shard's arrays have besides those of outputs.
enum { SAMPLE = AXIS_COUNT, INPUT_CHANNEL, TARGET_CHANNEL, MOMENT, MOMENT_ROW, ALL_AXES };

typedef struct {
    Hdf5Extent extent;
    int kinds[MAX_RANK];
} Axes;

typedef struct {
    Skeleton *skeleton;
    Hdf5Scope *scope;
    const Ensemble *ensemble;
    const Problem *problem;
    hid_t root, dimensions, scales[ALL_AXES];
    Axes samples;
} ShardBuilder;

static Axes with_axis(Axes axes, int kind, int64_t size) {
    axes.kinds[axes.extent.rank] = kind;
    axes.extent.sizes[axes.extent.rank++] = (hsize_t)size;
    return axes;
}

static Axes axes_of(const Output *output, Shard shard) {
    Axes axes = with_axis((Axes){0}, SAMPLE, shard.count);
    for (int a = 0; a < output->rank; a++) axes = with_axis(axes, output->axes[a], output->shape[a]);
    return axes;
}

static hid_t create_compressed(Skeleton *skeleton, const Output *output, hid_t type) {
    Hdf5Scope *scope = &skeleton->scope;
    Hdf5Extent extent = axes_of(output, skeleton->shard).extent, chunk = extent;
    chunk.sizes[0] = chunk.sizes[1] = 1;
    chunk.sizes[1 + output->time_varying] = (hsize_t)chunk_of(skeleton->layout->dtype, output, 0, 0).rows;
    hid_t properties = hdf5_array_properties(scope);
    hdf5_check(scope, H5Pset_chunk(properties, chunk.rank, chunk.sizes));
    hdf5_check(scope, H5Pset_shuffle(properties));
    hdf5_check(scope, H5Pset_deflate(properties, DEFLATE_LEVEL));
    return hdf5_array_with(scope, skeleton->root, output_path(output).text, type, extent, properties);
}

// The seal comes first, so that it lies near the start of the file.
void skeleton_begin(Skeleton *skeleton) {
    const Layout *layout = skeleton->layout;
    Hdf5Scope *scope = &skeleton->scope;
    hid_t group = hdf5_group(scope, skeleton->root, "integrity"),
          text = hdf5_fixed_text_type(scope, SEAL_BYTES);
    hdf5_check(scope, H5Tset_strpad(text, H5T_STR_SPACEPAD));
    skeleton->seal_at = hdf5_offset(scope, hdf5_array(scope, group, "seal", text, (Hdf5Extent){0}, NULL));
    scope->failed |= skeleton->seal_at + SEAL_BYTES > SEAL_REACH;
    for (int order = 0; order <= 2; order++) {
        const char *names[MAX_OUTPUTS];
        int count = 0;
        for (const Output *output = layout->fields; output < layout->fields + layout->field_count; output++)
            if (output_is_on_grid(output) && (output->components > 1) == order) names[count++] = output->name;
        group = hdf5_group(scope, skeleton->root, label_printf("t%d_fields", order).text);
        hdf5_set_texts(scope, group, "field_names", names, count);
    }
    hid_t type = hdf5_number_type(scope, layout->dtype);
    for (int f = 0; f < layout->field_count; f++) {
        const Output *output = &layout->fields[f];
        Hdf5Extent extent = axes_of(output, skeleton->shard).extent;
        skeleton->arrays[f] =
            layout->is_compressed
                ? create_compressed(skeleton, output, type)
                : hdf5_array(scope, skeleton->root, output_path(output).text, type, extent, NULL);
        if (!layout->is_compressed) skeleton->field_at[f] = hdf5_offset(scope, skeleton->arrays[f]);
    }
}

static void set_varying(ShardBuilder *b, hid_t object, bool by_sample, bool in_time) {
    hdf5_set_flag(b->scope, object, "sample_varying", by_sample);
    hdf5_set_flag(b->scope, object, "time_varying", in_time);
}

static hid_t attach_scales(ShardBuilder *b, hid_t array, Axes axes);

// Gives value n of an array. Every stored type of a small array holds its values exactly, or rounds them.
typedef double Values(const ShardBuilder *b, int which, int64_t n);

static hid_t add_numbers(ShardBuilder *b, hid_t parent, const char *name, hid_t type, Hdf5Extent extent,
                         Values *values, int which) {
    int64_t count = (int64_t)(extent.sizes[0] * (extent.rank > 1 ? extent.sizes[1] : 1));
    double *numbers = calloc((size_t)count, sizeof *numbers);
    for (int64_t n = 0; numbers && n < count; n++) numbers[n] = values(b, which, n);
    hid_t array = hdf5_array(b->scope, parent, name, type, extent, NULL);
    hdf5_check(b->scope,
               numbers ? H5Dwrite(array, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, numbers) : -1);
    free(numbers);
    return array;
}

static hid_t add_array(ShardBuilder *b, hid_t parent, const char *name, hid_t type, Axes axes,
                       const void *values) {
    return attach_scales(b, hdf5_array(b->scope, parent, name, type, axes.extent, values), axes);
}

// If the end is drawn, the frames have in common only their shares of it.
static double coordinate(const ShardBuilder *b, int axis, int64_t n) {
    const Problem *problem = b->problem;
    if (axis == AXIS_TIME)
        return problem_draws_end(problem) ? (double)n / problem_intervals(problem)
                                          : problem_frame_time(problem, (int)n);
    if (axis < AXIS_COMPONENT) return problem_stored_coordinate(problem, axis - AXIS_X, (int)n);
    if (axis == AXIS_TRACE_TIME) return problem_trace_time(problem, (int)n);
    if (axis == AXIS_FREQUENCY) return problem->frequencies[n];
    return (double)(n + (axis == SAMPLE ? b->skeleton->shard.first : 0));
}

static double drawn_time(const ShardBuilder *b, int axis, int64_t n) {
    int frames = b->problem->frames;
    return b->skeleton->records[n / frames].scalars[SCALAR_END][0] * coordinate(b, axis, n % frames);
}

// An axis is one of HDF5's dimension scales, which netCDF takes for its dimensions. The Well looks for the
// frames' times and the cells' centres in /dimensions, so those get a copy there.
static void add_scale(ShardBuilder *b, int axis, int64_t size) {
    static const char *const names[] = {"sample", "input_channel", "target_channel", "moment", "moment_row"};
    const char *name = axis < AXIS_COUNT ? axis_names[axis] : names[axis - AXIS_COUNT];
    hid_t type = axis_has_coordinates(axis) ? H5T_IEEE_F64LE : axis == SAMPLE ? H5T_STD_I64LE : H5T_STD_I32LE;
    Axes axes = with_axis((Axes){0}, axis, size);
    b->scales[axis] = add_numbers(b, b->root, name, type, axes.extent, coordinate, axis);
    hdf5_check(b->scope, H5DSset_scale(b->scales[axis], name));
    if (axis >= AXIS_COMPONENT) return;
    bool is_drawn = axis == AXIS_TIME && problem_draws_end(b->problem);
    if (is_drawn) axes = with_axis(b->samples, axis, size);
    hid_t copy =
        add_numbers(b, b->dimensions, name, type, axes.extent, is_drawn ? drawn_time : coordinate, axis);
    set_varying(b, attach_scales(b, copy, axes), is_drawn, axis == AXIS_TIME);
}

static hid_t attach_scales(ShardBuilder *b, hid_t array, Axes axes) {
    for (int a = 0; !b->scope->failed && a < axes.extent.rank; a++) {
        if (!b->scales[axes.kinds[a]]) add_scale(b, axes.kinds[a], (int64_t)axes.extent.sizes[a]);
        hdf5_check(b->scope, H5DSattach_scale(array, b->scales[axes.kinds[a]], (unsigned)a));
    }
    return array;
}

static void add_root_attributes(ShardBuilder *b) {
    const Problem *problem = b->problem;
    hdf5_set_integer(b->scope, b->root, "format_version", layout_format_version(b->skeleton->layout));
    hdf5_set_text(b->scope, b->root, "generator_version", WAVEGEN_VERSION);
    hdf5_set_integer(b->scope, b->root, "revision", NUMERICS_REVISION);
    hdf5_set_text(b->scope, b->root, "config", b->ensemble->shard_config_json);
    hdf5_set_text(b->scope, b->root, "fingerprint", b->ensemble->fingerprint);
    hdf5_set_text(b->scope, b->root, "split", split_names[b->skeleton->shard.split]);
    hdf5_set_text(b->scope, b->root, "engine", engine_names[problem_engine(problem)]);
    hdf5_set(b->scope, b->root, "dt", H5T_IEEE_F64LE, (Hdf5Extent){0}, &problem->dt);
    int spacings = problem_spacings(problem);
    hdf5_set(b->scope, b->root, "spacing", H5T_IEEE_F64LE, (Hdf5Extent){spacings > 1, {(hsize_t)spacings}},
             problem->spacing);
    hdf5_set_integer(b->scope, b->root, "steps", problem->steps);
    hdf5_set_text(b->scope, b->root, "dataset_name", b->ensemble->name);
    hdf5_set_text(b->scope, b->root, "grid_type", "cartesian");
    hdf5_set_integer(b->scope, b->root, "n_spatial_dims", problem->dims);
    hdf5_set_integer(b->scope, b->root, "n_trajectories", b->skeleton->shard.count);
    hdf5_set_texts(b->scope, b->root, "simulation_parameters", NULL, 0);
    hdf5_set_texts(b->scope, b->dimensions, "spatial_dims", axis_names + AXIS_X, problem->dims);
}

// The positions of the shots or the receivers, which are that axis of the outputs.
static bool add_positions(ShardBuilder *b, OutputAxis axis, const Positions *positions, Error *error) {
    if (!positions->count) return true;
    Shard shard = b->skeleton->shard;
    int sets = positions->follow_shots ? b->problem->shots : 1;
    Axes axes = positions->follow_shots ? with_axis(b->samples, AXIS_SHOT, sets) : b->samples;
    axes = with_axis(with_axis(axes, axis, positions->count), AXIS_COMPONENT, b->problem->dims);
    int64_t each = (int64_t)sets * positions->count * b->problem->dims;
    double *values = calloc((size_t)(shard.count * each), sizeof *values);
    bool ok = values || error_no_memory(error);
    for (int64_t row = 0; ok && row < shard.count; row++)
        ok = sample_positions(b->ensemble, shard.split, shard.first + row, positions, values + row * each,
                              error);
    if (ok)
        add_array(b, b->root, label_printf("%s_positions", axis_names[axis]).text, H5T_IEEE_F64LE, axes,
                  values);
    free(values);
    return ok;
}

// Describes the ends of the axis that have this kind of side.
static void add_boundary(ShardBuilder *b, hid_t boundaries, int axis, Side side) {
    const char *axis_name = axis_names[AXIS_X + axis];
    hid_t group = hdf5_group(b->scope, boundaries, label_printf("%s_%s", axis_name, side_names[side]).text);
    const char *type = side == SIDE_PERIODIC ? "PERIODIC" : side == SIDE_OPEN ? "OPEN" : "WALL";
    hdf5_set_text(b->scope, group, "bc_type", type);
    hdf5_set_text(b->scope, group, "kind", side_names[side]);
    hdf5_set_texts(b->scope, group, "associated_dims", &axis_name, 1);
    hdf5_set_texts(b->scope, group, "associated_fields", NULL, 0);
    set_varying(b, group, false, false);

    int size = b->problem->stored_shape[axis];
    bool *mask = calloc((size_t)size, sizeof *mask);
    b->scope->failed |= !mask;
    if (!mask) return;
    mask[0] = b->problem->sides[axis][0] == side;
    mask[size - 1] |= b->problem->sides[axis][1] == side;
    add_array(b, group, "mask", hdf5_flag_type(b->scope), with_axis((Axes){0}, AXIS_X + axis, size), mask);
    free(mask);
}

static double scalar_of(const ShardBuilder *b, int which, int64_t row) {
    return b->skeleton->records[row].scalars[which / MAX_DIMS][which % MAX_DIMS];
}

static void add_scalars(ShardBuilder *b) {
    const char *names[MAX_SCALARS * MAX_DIMS];
    int count = 0;
    hid_t group = hdf5_group(b->scope, b->root, "scalars");
    hid_t type = b->problem->dtype == FLOAT64 ? H5T_IEEE_F64LE : H5T_IEEE_F32LE;
    for (int s = 0; s < MAX_SCALARS; s++)
        for (int a = 0; a < scalar_components(b->problem, s); a++, count++) {
            const Scalar *scalar = problem_scalar(b->problem, s);
            names[count] = scalar->component_names[a] ? scalar->component_names[a] : scalar->name;
            hid_t array =
                add_numbers(b, group, names[count], type, b->samples.extent, scalar_of, s * MAX_DIMS + a);
            set_varying(b, attach_scales(b, array, b->samples), true, false);
        }
    hdf5_set_texts(b->scope, group, "field_names", names, count);
}

static double family_of(const ShardBuilder *b, int split, int64_t row) {
    return sample_family(b->ensemble, (Split)split, b->skeleton->shard.first + row);
}

static void add_draws(ShardBuilder *b) {
    Shard shard = b->skeleton->shard;
    int families = b->ensemble->family_count;
    const char **texts = calloc((size_t)(shard.count + families), sizeof *texts);
    b->scope->failed |= !texts;
    if (!texts) return;
    hid_t family =
        add_numbers(b, b->root, "family", H5T_STD_I32LE, b->samples.extent, family_of, shard.split);
    for (int f = 0; f < families; f++) texts[f] = b->ensemble->families[f].name;
    hdf5_set_texts(b->scope, attach_scales(b, family, b->samples), "names", texts, families);
    for (int64_t row = 0; row < shard.count; row++) texts[row] = b->skeleton->records[row].parameters;
    attach_scales(b, hdf5_texts(b->scope, b->root, "parameters", texts, shard.count), b->samples);
    free((void *)texts);
}

static void add_sums(ShardBuilder *b) {
    static const char *const columns[] = {"count",       "sum",       "sum_of_squares",
                                          "delta_count", "delta_sum", "delta_sum_of_squares"};
    Skeleton *skeleton = b->skeleton;
    const Layout *layout = skeleton->layout;
    uint32_t *checksums = calloc((size_t)skeleton->shard.count, sizeof *checksums);
    b->scope->failed |= !checksums;
    for (int f = 0; checksums && f < layout->field_count; f++) {
        uint32_t shift = crc_shift(layout->fields[f].bytes);
        for (int64_t row = 0; row < skeleton->shard.count; row++)
            checksums[row] = crc_join(checksums[row], skeleton->records[row].crcs[f], shift);
    }
    add_array(b, b->root, "checksum", H5T_STD_U32LE, b->samples, checksums);
    free(checksums);
    if (layout_checked_frames(layout))
        add_array(b, b->root, "frame_checksum", H5T_STD_U32LE,
                  with_axis(b->samples, AXIS_TIME, b->problem->frames), skeleton->frame_crcs);
    int row_axis = layout->channel_count > layout->input_count ? MOMENT_ROW : INPUT_CHANNEL;
    Axes axes = with_axis(with_axis((Axes){0}, row_axis, layout->channel_count), MOMENT, COUNT_OF(columns));
    hid_t moments = add_array(b, b->root, "moments", H5T_IEEE_F64LE, axes, skeleton->moments);
    hdf5_set_texts(b->scope, moments, "columns", columns, COUNT_OF(columns));
    skeleton->moments_at = hdf5_offset(b->scope, moments);
}

// Selects all samples and cells of an array, at one index of each other axis.
static hid_t select_plane(ShardBuilder *b, Axes axes, int frame_or_channel, int component) {
    Hdf5Extent block = axes.extent;
    hsize_t start[MAX_RANK] = {0}, once[MAX_RANK] = {1, 1, 1, 1, 1, 1};
    for (int a = 1; a < block.rank; a++) {
        if (axes.kinds[a] >= AXIS_X && axes.kinds[a] < AXIS_COMPONENT) continue;
        start[a] = (hsize_t)(axes.kinds[a] == AXIS_COMPONENT ? component : frame_or_channel);
        block.sizes[a] = 1;
    }
    hid_t space = hdf5_space(b->scope, axes.extent);
    hdf5_check(b->scope, H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, once, block.sizes));
    return space;
}

// /input or /target: a virtual array, each of whose channels is one frame of a field's component. If `whole`
// is not NULL, the view is simply that output.
static void add_view(ShardBuilder *b, bool is_target, const Output *whole) {
    static const uint64_t nan_bits[] = {
        [FLOAT16] = 0x7e00, [FLOAT32] = 0x7fc00000, [FLOAT64] = 0x7ff8ULL << 48};
    const Layout *layout = b->skeleton->layout;
    int count = whole ? 1 : is_target ? layout->target_count : layout->input_count;
    Axes axes = with_axis(b->samples, is_target ? TARGET_CHANNEL : INPUT_CHANNEL, count);
    for (int a = 0; a < layout->dims; a++) axes = with_axis(axes, AXIS_X + a, layout->shape[a]);
    if (whole) axes = axes_of(whole, b->skeleton->shard);
    const char *names[MAX_CHANNELS];
    hid_t properties = hdf5_array_properties(b->scope), type = hdf5_number_type(b->scope, layout->dtype);
    hdf5_check(b->scope, H5Pset_fill_value(properties, type, &nan_bits[layout->dtype]));
    for (int c = 0; c < count; c++) {
        const Channel *channel = &layout->channels[c];
        const Output *output = whole ? whole : &layout->fields[channel->field];
        int frame = is_target ? output->frames - 1 : 0;
        hid_t place = whole ? hdf5_space(b->scope, axes.extent) : select_plane(b, axes, c, 0);
        hid_t source =
            whole ? place : select_plane(b, axes_of(output, b->skeleton->shard), frame, channel->component);
        hdf5_check(b->scope, H5Pset_virtual(properties, place, ".", output_path(output).text, source));
        names[c] = whole ? whole->name : channel->name;
    }
    hid_t view =
        hdf5_array_with(b->scope, b->root, is_target ? "target" : "input", type, axes.extent, properties);
    hdf5_set_texts(b->scope, attach_scales(b, view, axes), "channels", names, count);
}

bool skeleton_finish(Skeleton *skeleton, Error *error) {
    static const bool everywhere[MAX_DIMS] = {true, true, true};
    const Layout *layout = skeleton->layout;
    const Ensemble *ensemble = layout->ensemble;
    ShardBuilder b = {skeleton, &skeleton->scope, ensemble, &ensemble->problem, skeleton->root};
    b.samples = with_axis((Axes){0}, SAMPLE, skeleton->shard.count);
    b.dimensions = hdf5_group(b.scope, b.root, "dimensions");
    add_root_attributes(&b);
    for (int f = 0; f < layout->field_count; f++) {
        hid_t array = attach_scales(&b, skeleton->arrays[f], axes_of(&layout->fields[f], skeleton->shard));
        if (!output_is_on_grid(&layout->fields[f])) continue;
        set_varying(&b, array, true, layout->fields[f].time_varying);
        hdf5_set(b.scope, array, "dim_varying", hdf5_flag_type(b.scope),
                 (Hdf5Extent){1, {(hsize_t)layout->dims}}, everywhere);
    }
    hid_t boundaries = hdf5_group(b.scope, b.root, "boundary_conditions");
    for (int axis = 0; axis < layout->dims; axis++) {
        const Side *sides = b.problem->sides[axis];
        add_boundary(&b, boundaries, axis, sides[0]);
        if (sides[1] != sides[0]) add_boundary(&b, boundaries, axis, sides[1]);
    }
    add_scalars(&b);
    add_draws(&b);
    add_sums(&b);
    add_view(&b, false, NULL);
    add_view(&b, true, layout_target(layout));
    return add_positions(&b, AXIS_SHOT, &ensemble->shots, error) &&
           add_positions(&b, AXIS_RECEIVER, &ensemble->receivers, error);
}
