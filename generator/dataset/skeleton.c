// Every object of a shard, as docs/file-format.md lists them.
#include "generator/base/crc.h"
#include "generator/dataset/shard_writer.h"
#include "generator/dataset/summaries.h"
#include "generator/ensemble/sample.h"
#include "generator/ensemble/survey/survey.h"
#include "generator/version.h"

#include <hdf5_hl.h>

// The axes that a shard's arrays have besides those of outputs.
enum { SAMPLE = AXIS_COUNT, INPUT_CHANNEL, TARGET_CHANNEL, MOMENT, MOMENT_ROW, ALL_AXES };

typedef struct {
    Hdf5Extent extent;
    int kinds[MAX_ARRAY_RANK];
} ArrayAxes;

typedef struct {
    ShardWriter *writer;
    Hdf5Scope *file;
    const Dataset *dataset;
    const Problem *problem;
    ArrayAxes samples;                 // the axes of an array with one value for each sample
    hid_t flag_type, scales[ALL_AXES]; // each scale is made on first use
    Text numbers;                      // the doubles that the next small array is to hold
} Skeleton;

static ArrayAxes with_axis(ArrayAxes axes, int kind, int64_t size) {
    axes.kinds[axes.extent.rank] = kind;
    axes.extent.sizes[axes.extent.rank++] = (hsize_t)size;
    return axes;
}

static Skeleton skeleton_of(ShardWriter *writer) {
    return (Skeleton){writer, &writer->file, writer->dataset, &writer->dataset->ensemble->problem,
                      .samples = {{1, {(hsize_t)writer->shard.count}}, {SAMPLE}}};
}

static ArrayAxes axes_of(const Skeleton *s, const Output *output) {
    ArrayAxes axes = s->samples;
    for (int a = 0; a < output->rank; a++) axes = with_axis(axes, output->axes[a], output->shape[a]);
    return axes;
}

static hid_t add_group(Skeleton *s, const char *path) {
    hid_t properties = hdf5_properties(s->file, H5P_GROUP_CREATE);
    return hdf5_keep(s->file, H5Gcreate2(s->file->root, path, H5P_DEFAULT, properties, H5P_DEFAULT));
}

// ---- Attributes

enum { SCALAR = -1 }; // in place of a count

static void set(Skeleton *s, hid_t object, const char *name, hid_t type, int count, const void *values) {
    hid_t space = H5Screate_simple(count != SCALAR, &(hsize_t){(hsize_t)count}, NULL);
    hid_t attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    if (count) hdf5_check(s->file, H5Awrite(attribute, type, values));
    hdf5_check(s->file, H5Aclose(attribute));
    hdf5_check(s->file, H5Sclose(space));
}

static void set_texts(Skeleton *s, hid_t object, const char *name, const char *const *texts, int count) {
    set(s, object, name, hdf5_text_type(s->file), count, (const void *)texts);
}

static void set_text(Skeleton *s, hid_t object, const char *name, const char *text) {
    set_texts(s, object, name, &text, SCALAR);
}

static void set_integer(Skeleton *s, const char *name, int64_t value) {
    set(s, s->file->root, name, H5T_STD_I64LE, SCALAR, &value);
}

static void set_varying(Skeleton *s, hid_t object, bool by_sample, bool in_time) {
    set(s, object, "sample_varying", s->flag_type, SCALAR, &by_sample);
    set(s, object, "time_varying", s->flag_type, SCALAR, &in_time);
}

static void set_root_attributes(Skeleton *s) {
    const Problem *problem = s->problem;
    hid_t root = s->file->root;
    set_integer(s, "format_version", s->dataset->format_version);
    set_text(s, root, "generator_version", WAVEGEN_VERSION);
    set_integer(s, "revision", NUMERICS_REVISION);
    set_text(s, root, "config", s->dataset->ensemble->shard_config_json);
    set_text(s, root, "fingerprint", s->dataset->fingerprint);
    set_text(s, root, "split", split_names[s->writer->shard.split]);
    set_text(s, root, "engine", engine_names[problem_engine(problem)]);
    set(s, root, "dt", H5T_IEEE_F64LE, SCALAR, &problem->dt);
    set(s, root, "spacing", H5T_IEEE_F64LE, problem_spacings(problem) > 1 ? problem->dims : SCALAR,
        problem->spacing);
    set_integer(s, "steps", problem->steps);
    set_text(s, root, "dataset_name", s->dataset->name);
    set_text(s, root, "grid_type", "cartesian");
    set_integer(s, "n_spatial_dims", problem->dims);
    set_integer(s, "n_trajectories", s->writer->shard.count);
    set_texts(s, root, "simulation_parameters", NULL, 0);
}

// ---- The outputs

static hid_t compression_of(Skeleton *s, const Output *output) {
    Hdf5Extent chunk = axes_of(s, output).extent;
    chunk.sizes[0] = chunk.sizes[1] = 1;
    chunk.sizes[1 + output->time_varying] = chunk_rows(output);
    hid_t properties = hdf5_properties(s->file, H5P_DATASET_CREATE);
    hdf5_check(s->file, H5Pset_chunk(properties, chunk.rank, chunk.sizes));
    hdf5_check(s->file, H5Pset_shuffle(properties));
    hdf5_check(s->file, H5Pset_deflate(properties, DEFLATE_LEVEL));
    return properties;
}

// The seal comes first, so that it lies near the start of the file.
void skeleton_begin(ShardWriter *writer) {
    Skeleton skeleton = skeleton_of(writer), *s = &skeleton;
    const Dataset *dataset = s->dataset;
    add_group(s, "integrity");
    hid_t line = hdf5_keep(s->file, H5Tcopy(H5T_FORTRAN_S1)); // padded with spaces
    hdf5_check(s->file, H5Tset_size(line, SEAL_BYTES));
    writer->seal_at = hdf5_offset(s->file, hdf5_array(s->file, "integrity/seal", line, (Hdf5Extent){0}, 0));
    hdf5_require(s->file, writer->seal_at + SEAL_BYTES <= SEAL_REACH);
    for (int order = 0; order <= 2; order++) {
        const char *names[MAX_OUTPUTS];
        int count = 0;
        for (const Output *output = dataset->outputs; output < dataset->outputs + dataset->output_count;
             output++)
            if (output_is_on_grid(output) && (output->components > 1) == order) names[count++] = output->name;
        set_texts(s, add_group(s, label_printf("t%d_fields", order).text), "field_names", names, count);
    }
    hid_t type = hdf5_number_type(s->file, dataset->dtype);
    for (int o = 0; o < dataset->output_count; o++) {
        const Output *output = &dataset->outputs[o];
        writer->arrays[o] = hdf5_array(s->file, output_path(output).text, type, axes_of(s, output).extent,
                                       dataset->is_compressed ? compression_of(s, output) : 0);
        if (!dataset->is_compressed) writer->offsets[o] = hdf5_offset(s->file, writer->arrays[o]);
    }
}

// ---- Small arrays, and their axes

static hid_t attach_scales(Skeleton *s, hid_t array, ArrayAxes axes);

// Leaves the array unwritten if memory has run out, and `values` is NULL.
static hid_t add_array(Skeleton *s, const char *path, hid_t type, ArrayAxes axes, const void *values) {
    hid_t array = hdf5_array(s->file, path, type, axes.extent, 0);
    hdf5_require(s->file, values && H5Dwrite(array, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0);
    return attach_scales(s, array, axes);
}

static void push(Skeleton *s, double number) {
    text_add_bytes(&s->numbers, (const char *)&number, sizeof number);
}

// Writes the numbers that were pushed, which the type holds exactly or rounds. Its scales are not attached.
static hid_t write_pushed(Skeleton *s, const char *path, hid_t type, ArrayAxes axes) {
    hid_t array = hdf5_array(s->file, path, type, axes.extent, 0);
    hdf5_require(s->file, !s->numbers.failed && H5Dwrite(array, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL,
                                                         H5P_DEFAULT, s->numbers.bytes) >= 0);
    text_cut(&s->numbers, 0);
    return array;
}

static hid_t add_pushed(Skeleton *s, const char *path, hid_t type, ArrayAxes axes) {
    return attach_scales(s, write_pushed(s, path, type, axes), axes);
}

// The coordinate of index n on an axis. If each sample draws its own end, a frame's time is a share of that.
static double coordinate(const Skeleton *s, int axis, int64_t n) {
    const Problem *problem = s->problem;
    if (axis == AXIS_TIME)
        return problem_draws_end(problem) ? (double)n / problem_intervals(problem)
                                          : problem_frame_time(problem, (int)n);
    if (axis < AXIS_COMPONENT) return problem_stored_coordinate(problem, axis - AXIS_X, (int)n);
    if (axis == AXIS_TRACE_TIME) return problem_trace_time(problem, (int)n);
    if (axis == AXIS_FREQUENCY) return problem->frequencies[n];
    return (double)(n + (axis == SAMPLE ? s->writer->shard.first : 0));
}

// An axis is one of HDF5's dimension scales, which netCDF takes for its dimensions. The Well looks for the
// frames' times and the cells' centres in /dimensions, so those get a copy there.
static void add_scale(Skeleton *s, int axis, int64_t size) {
    static const char *const names[] = {"sample", "input_channel", "target_channel", "moment", "moment_row"};
    const char *name = axis < AXIS_COUNT ? axis_names[axis] : names[axis - AXIS_COUNT];
    hid_t type = axis_has_coordinates(axis) ? H5T_IEEE_F64LE : axis == SAMPLE ? H5T_STD_I64LE : H5T_STD_I32LE;
    for (int64_t n = 0; n < size; n++) push(s, coordinate(s, axis, n));
    s->scales[axis] = write_pushed(s, name, type, with_axis((ArrayAxes){0}, axis, size));
    hdf5_check(s->file, H5DSset_scale(s->scales[axis], name));
    if (axis >= AXIS_COMPONENT) return;
    bool is_drawn = axis == AXIS_TIME && problem_draws_end(s->problem);
    for (int64_t n = 0; n < size * (is_drawn ? s->writer->shard.count : 1); n++)
        push(s, (is_drawn ? s->writer->records[n / size].scalars[SCALAR_END][0] : 1) *
                    coordinate(s, axis, n % size));
    ArrayAxes axes = with_axis(is_drawn ? s->samples : (ArrayAxes){0}, axis, size);
    set_varying(s, add_pushed(s, label_printf("dimensions/%s", name).text, type, axes), is_drawn,
                axis == AXIS_TIME);
}

static hid_t attach_scales(Skeleton *s, hid_t array, ArrayAxes axes) {
    for (int a = 0; !s->file->failed && a < axes.extent.rank; a++) {
        if (!s->scales[axes.kinds[a]]) add_scale(s, axes.kinds[a], (int64_t)axes.extent.sizes[a]);
        hdf5_check(s->file, H5DSattach_scale(array, s->scales[axes.kinds[a]], (unsigned)a));
    }
    return array;
}

// Describes the ends of the axis that have this kind of side.
static void add_boundary(Skeleton *s, int axis, Side side) {
    const char *name = axis_names[AXIS_X + axis];
    Path path = path_printf("boundary_conditions/%s_%s", name, side_names[side]);
    hid_t group = add_group(s, path.text);
    set_text(s, group, "bc_type", side == SIDE_PERIODIC ? "PERIODIC" : side == SIDE_OPEN ? "OPEN" : "WALL");
    set_text(s, group, "kind", side_names[side]);
    set_texts(s, group, "associated_dims", &name, 1);
    set_texts(s, group, "associated_fields", NULL, 0);
    set_varying(s, group, false, false);
    int size = s->dataset->shape[axis];
    SCOPED(memory_free) bool *mask = memory_allocate((size_t)size, sizeof *mask, &(Error){0});
    for (int end = 0; mask && end < 2; end++)
        mask[end ? size - 1 : 0] |= s->problem->sides[axis][end] == side;
    add_array(s, path_printf("%s/mask", path.text).text, s->flag_type,
              with_axis((ArrayAxes){0}, AXIS_X + axis, size), mask);
}

static void add_scalars(Skeleton *s) {
    const char *names[MAX_SCALARS * MAX_DIMS];
    int count = 0;
    hid_t group = add_group(s, "scalars"),
          type = s->dataset->dtype == FLOAT64 ? H5T_IEEE_F64LE : H5T_IEEE_F32LE;
    for (int n = 0; n < MAX_SCALARS; n++)
        for (int a = 0; a < scalar_components(s->problem, n); a++, count++) {
            const Scalar *scalar = problem_scalar(s->problem, n);
            names[count] = scalar->component_names[a] ? scalar->component_names[a] : scalar->name;
            for (int64_t row = 0; row < s->writer->shard.count; row++)
                push(s, s->writer->records[row].scalars[n][a]);
            set_varying(s, add_pushed(s, path_printf("scalars/%s", names[count]).text, type, s->samples),
                        true, false);
        }
    set_texts(s, group, "field_names", names, count);
}

static void add_draws(Skeleton *s) {
    const Ensemble *ensemble = s->dataset->ensemble;
    Shard shard = s->writer->shard;
    SCOPED(memory_free)
    const char **texts =
        memory_allocate((size_t)(shard.count + ensemble->family_count), sizeof *texts, &(Error){0});
    if (!hdf5_require(s->file, texts != NULL)) return;
    for (int64_t row = 0; row < shard.count; row++)
        push(s, sample_family(ensemble, shard.split, shard.first + row));
    for (int f = 0; f < ensemble->family_count; f++) texts[f] = ensemble->families[f].name;
    set_texts(s, add_pushed(s, "family", H5T_STD_I32LE, s->samples), "names", texts, ensemble->family_count);
    for (int64_t row = 0; row < shard.count; row++) texts[row] = s->writer->records[row].parameters;
    add_array(s, "parameters", hdf5_text_type(s->file), s->samples, (const void *)texts);
}

static void add_sums(Skeleton *s) {
    static const char *const columns[] = {"count",       "sum",       "sum_of_squares",
                                          "delta_count", "delta_sum", "delta_sum_of_squares"};
    ShardWriter *writer = s->writer;
    const Dataset *dataset = s->dataset;
    uint32_t shifts[MAX_OUTPUTS];
    Moments total[MAX_CHANNELS] = {0};
    for (int o = 0; o < dataset->output_count; o++) shifts[o] = crc_shift(dataset->outputs[o].bytes);
    for (int64_t row = 0; row < writer->shard.count; row++) {
        uint32_t crc = 0;
        for (int o = 0; o < dataset->output_count; o++)
            crc = crc_join(crc, writer->records[row].crcs[o], shifts[o]);
        push(s, crc);
        moments_add(dataset, total, writer->moments + row * dataset->channel_count);
    }
    add_pushed(s, "checksum", H5T_STD_U32LE, s->samples);
    if (dataset->checked_frames)
        add_array(s, "frame_checksum", H5T_STD_U32LE,
                  with_axis(s->samples, AXIS_TIME, dataset->checked_frames), writer->frame_crcs);
    int row_axis = dataset->channel_count > dataset->input_count ? MOMENT_ROW : INPUT_CHANNEL;
    ArrayAxes axes =
        with_axis(with_axis((ArrayAxes){0}, row_axis, dataset->channel_count), MOMENT, COUNT_OF(columns));
    hid_t moments = add_array(s, "moments", H5T_IEEE_F64LE, axes, total);
    set_texts(s, moments, "columns", columns, COUNT_OF(columns));
    writer->seal.moments_at = hdf5_offset(s->file, moments);
    writer->seal.moments_crc = libdeflate_crc32(0, total, (size_t)dataset->channel_count * sizeof *total);
}

static bool add_positions(Skeleton *s, const PositionArray *array, Error *error) {
    Shard shard = s->writer->shard;
    SCOPED(memory_free) double *values = memory_allocate((size_t)shard.count, array->output.bytes, error);
    bool ok = values != NULL;
    for (int64_t row = 0; ok && row < shard.count; row++)
        ok = sample_positions(s->dataset->ensemble, shard.split, shard.first + row, array->positions,
                              values + (size_t)row * array->output.bytes / sizeof *values, error);
    if (ok) add_array(s, array->output.name, H5T_IEEE_F64LE, axes_of(s, &array->output), values);
    return ok;
}

// ---- /input and /target

// Selects all samples and cells of an array, at one index of each other axis.
static hid_t select_plane(Skeleton *s, ArrayAxes axes, int frame_or_channel, int component) {
    Hdf5Extent block = axes.extent;
    hsize_t start[MAX_ARRAY_RANK] = {0}, once[MAX_ARRAY_RANK] = {1, 1, 1, 1, 1, 1};
    for (int a = 1; a < block.rank; a++) {
        if (axes.kinds[a] >= AXIS_X && axes.kinds[a] < AXIS_COMPONENT) continue;
        start[a] = (hsize_t)(axes.kinds[a] == AXIS_COMPONENT ? component : frame_or_channel);
        block.sizes[a] = 1;
    }
    hid_t space = hdf5_space(s->file, axes.extent);
    hdf5_check(s->file, H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, once, block.sizes));
    return space;
}

// A virtual array, each of whose channels is one frame of a field's component. If `whole` is not NULL, the
// view is simply that output.
static void add_view(Skeleton *s, bool is_target, const Output *whole) {
    static const uint64_t nan_bits[] = {
        [FLOAT16] = 0x7e00, [FLOAT32] = 0x7fc00000, [FLOAT64] = 0x7ff8ULL << 48};
    const Dataset *dataset = s->dataset;
    int count = whole ? 1 : is_target ? dataset->target_count : dataset->input_count;
    ArrayAxes axes = with_axis(s->samples, is_target ? TARGET_CHANNEL : INPUT_CHANNEL, count);
    for (int a = 0; a < dataset->dims; a++) axes = with_axis(axes, AXIS_X + a, dataset->shape[a]);
    if (whole) axes = axes_of(s, whole);
    const char *names[MAX_CHANNELS];
    hid_t properties = hdf5_properties(s->file, H5P_DATASET_CREATE),
          type = hdf5_number_type(s->file, dataset->dtype);
    hdf5_check(s->file, H5Pset_fill_value(properties, type, &nan_bits[dataset->dtype]));
    for (int c = 0; c < count; c++) {
        const Channel *channel = &dataset->channels[c];
        const Output *output = whole ? whole : &dataset->outputs[channel->field];
        int frame = is_target ? output->frames - 1 : 0;
        hid_t place = whole ? hdf5_space(s->file, axes.extent) : select_plane(s, axes, c, 0);
        hid_t source = whole ? place : select_plane(s, axes_of(s, output), frame, channel->component);
        hdf5_check(s->file, H5Pset_virtual(properties, place, ".", output_path(output).text, source));
        names[c] = whole ? whole->name : channel->name;
    }
    hid_t view = hdf5_array(s->file, is_target ? "target" : "input", type, axes.extent, properties);
    set_texts(s, attach_scales(s, view, axes), "channels", names, count);
}

bool skeleton_finish(ShardWriter *writer, Error *error) {
    static const bool everywhere[MAX_DIMS] = {true, true, true};
    Skeleton skeleton = skeleton_of(writer), *s = &skeleton;
    const Dataset *dataset = s->dataset;
    s->flag_type = hdf5_keep(s->file, H5Tenum_create(H5T_STD_I8LE)); // which h5py reads as bool
    hdf5_check(s->file, H5Tenum_insert(s->flag_type, "FALSE", &(int8_t){0}));
    hdf5_check(s->file, H5Tenum_insert(s->flag_type, "TRUE", &(int8_t){1}));
    hid_t dimensions = add_group(s, "dimensions");
    set_root_attributes(s);
    set_texts(s, dimensions, "spatial_dims", axis_names + AXIS_X, dataset->dims);
    for (int o = 0; o < dataset->output_count; o++) {
        attach_scales(s, writer->arrays[o], axes_of(s, &dataset->outputs[o]));
        if (!output_is_on_grid(&dataset->outputs[o])) continue;
        set_varying(s, writer->arrays[o], true, dataset->outputs[o].time_varying);
        set(s, writer->arrays[o], "dim_varying", s->flag_type, dataset->dims, everywhere);
    }
    add_group(s, "boundary_conditions");
    for (int axis = 0; axis < dataset->dims; axis++) {
        const Side *sides = s->problem->sides[axis];
        add_boundary(s, axis, sides[0]);
        if (sides[1] != sides[0]) add_boundary(s, axis, sides[1]);
    }
    add_scalars(s);
    add_draws(s);
    add_sums(s);
    add_view(s, false, NULL);
    add_view(s, true, dataset_target(dataset));
    PositionArray arrays[MAX_POSITION_ARRAYS];
    bool ok = true;
    for (int a = 0, count = survey_arrays(dataset->ensemble, arrays); ok && a < count; a++)
        ok = add_positions(s, &arrays[a], error);
    text_free(&s->numbers);
    return ok;
}
