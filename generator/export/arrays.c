#include "generator/export/arrays.h"

#include "generator/ensemble/wording.h"

#include <math.h>
#include <stdlib.h>

enum { USUAL_SAMPLES_PER_FILE = 500 };

static bool has_openfwi_shapes(const Table *table) {
    return !table->export->catalog.dataset.outputs[0].time_varying;
}

// How many leading entries of the axis the table leaves out.
static int skipped(const Table *table, OutputAxis axis) {
    return axis == AXIS_TRACE_TIME && table->export->catalog.axes[axis].count && has_openfwi_shapes(table);
}

static void add_column(Table *table, const Output *array, Column column) {
    column.name = array->name;
    column.bytes = number_type_size(column.dtype);
    if (array->role == ROLE_CONDITION && has_openfwi_shapes(table))
        column.axes[0] = "channel", column.shape[column.rank++] = 1;
    for (int a = 0; a < array->rank; a++, column.rank++) {
        column.axes[column.rank] = axis_names[array->axes[a]];
        column.shape[column.rank] = array->shape[a] - skipped(table, array->axes[a]);
        column.bytes *= (size_t)column.shape[column.rank];
    }
    table->columns[table->column_count++] = column;
}

// A drawn scalar is also stored as a constant output on the grid, which would only repeat its column.
static void list_columns(Table *table) {
    const Catalog *catalog = &table->export->catalog;
    const Dataset *dataset = &catalog->dataset;
    const Names *scalars = &catalog->names[NAMES_SCALARS];
    for (int o = 0; o < dataset->output_count; o++) {
        bool is_scalar = false;
        for (int s = 0; s < scalars->count; s++)
            is_scalar |= strcmp(scalars->of[s], dataset->outputs[o].name) == 0;
        if (!is_scalar) add_column(table, &dataset->outputs[o], (Column){.output = o, dataset->dtype});
    }
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        if (catalog->positions[axis].name)
            add_column(table, &catalog->positions[axis], (Column){.group = "", .dtype = FLOAT64});
    for (int s = 0; s < scalars->count; s++)
        add_column(table, &(Output){scalars->of[s]},
                   (Column){.group = "scalars", .dtype = dataset->dtype == FLOAT64 ? FLOAT64 : FLOAT32});
    if (!has_openfwi_shapes(table))
        add_column(table, &(Output){"family"},
                   (Column){.dtype = FLOAT32, true, .values = &table->export->reader.family});
}

static void table_free(Table *table) {
    for (int c = 0; c < table->column_count; c++)
        if (table->columns[c].group) free(table->columns[c].values);
}

static bool read_column(DatasetReader *reader, Column *column, Error *error) {
    if (column->is_family) return true;
    if (column->group) {
        Path path = path_printf("%s/%s", column->group, column->name);
        if (!column->values) column->values = memory_allocate(1, column->bytes, error);
        return column->values &&
               dataset_read_numbers(reader, path.text, column->values, column->bytes, error);
    }
    // If the column is smaller than its output, each shot's traces lose their first row.
    const Output *output = &reader->dataset->outputs[column->output];
    char *values = column->values = reader->values[column->output];
    size_t shots = (size_t)output->shape[0], whole = output->bytes / shots, kept = column->bytes / shots;
    for (size_t shot = 0; kept < whole && shot < shots; shot++)
        memmove(values + shot * kept, values + (shot + 1) * whole - kept, kept);
    return true;
}

bool table_read(Table *table, Split split, int64_t index, Error *error) {
    DatasetReader *reader = &table->export->reader;
    bool ok =
        dataset_read_draws(reader, split, index, error) && dataset_read_sample(reader, split, index, error);
    for (int c = 0; ok && c < table->column_count; c++) ok = read_column(reader, &table->columns[c], error);
    return ok;
}

// Each axis that has coordinates gets a .npy file of them at the top of the export.
static Path coordinates_path(const Export *export, OutputAxis axis) {
    return path_printf("%s/%s.npy", export->folder, axis_names[axis]);
}

static bool write_coordinates(const Table *table, OutputAxis axis, Error *error) {
    Coordinates all = table->export->catalog.axes[axis];
    if (all.count == 0) return true;
    int first = skipped(table, axis);
    SCOPED(text_free) Text file = {0};
    npy_add_header(&file, &(Column){.dtype = FLOAT64}, all.count - first);
    text_add_bytes(&file, (const char *)(all.of + first), (size_t)(all.count - first) * sizeof *all.of);
    return owned_save(coordinates_path(table->export, axis).text, OWNED_ARRAYS, &file, error);
}

// Describes the columns both in the record and in the data card's guide.
static void describe_columns(const Table *table, JsonWriter *json, Text *guide) {
    json_begin_object(json, "arrays", JSON_INDENTED);
    text_add(guide, "| Array | Type | Axes | Shape |\n|---|---|---|---|\n");
    for (const Column *column = table->columns; column < table->columns + table->column_count; column++) {
        const char *type = column->is_family ? "int32" : number_type_names[column->dtype];
        json_begin_object(json, column->name, JSON_INLINE);
        json_write_string(json, "dtype", type);
        json_write_ints(json, "shape", column->shape, column->rank);
        json_write_strings(json, "axes", column->axes, column->rank);
        json_end(json);
        text_printf(guide, "| `%s` | %s | sample", column->name, type);
        for (int a = 0; a < column->rank; a++) text_printf(guide, ", %s", column->axes[a]);
        text_add(guide, column->rank ? " | n × " : " | n");
        word_shape(guide, column->shape, column->rank);
        text_add(guide, " |\n");
    }
    json_end(json);
}

static void describe(const Table *table, const ArrayFormat *format, int64_t samples_per_file, Text *guide) {
    const Catalog *catalog = &table->export->catalog;
    const Names *families = &catalog->names[NAMES_FAMILIES];
    JsonWriter *json = &table->export->settings;
    json_write_string(json, "format", format->name);
    json_write_integer(json, "samples_per_file", samples_per_file);
    describe_columns(table, json, guide);
    json_write_strings(json, "families", (const char *const *)families->of, families->count);
    text_printf(guide, "\nA file holds up to %s, in order. The coordinates are in",
                label_count(samples_per_file, "sample").text);
    for (int axis = 0, listed = 0; axis < AXIS_COUNT; axis++)
        if (catalog->axes[axis].count)
            text_printf(guide, "%s `%s.npy`", listed++ ? "," : "", axis_names[axis]);
    text_add(guide, ".\n");
    if (skipped(table, AXIS_TRACE_TIME))
        text_add(guide, "As in OpenFWI, the traces leave out t = 0, when all is at rest.\n");
    if (!has_openfwi_shapes(table))
        text_add(guide, "`family` counts the `families` of `export.json` from 0.\n");
    format->add_loading(table->export, table->columns[0].name, guide);
}

static bool check_files(const Table *table, const ArrayFormat *format, const Dataset *portions,
                        Error *error) {
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        if (table->export->catalog.axes[axis].count &&
            !owned_check(coordinates_path(table->export, axis).text, OWNED_ARRAYS, error))
            return false;
    Path path;
    FOR_SHARDS (portion, portions)
        for (int file = 0; (path = format->path(table, portion, file)).text[0]; file++)
            if (!owned_check(path.text, OWNED_ARRAYS, error)) return false;
    return true;
}

bool export_arrays(Export *export, const ArrayFormat *format, int64_t samples_per_file, Error *error) {
    double fitting = format->file_bytes / export->catalog.dataset.sample_bytes;
    if (!samples_per_file) samples_per_file = (int64_t)fmax(1, fmin(USUAL_SAMPLES_PER_FILE, fitting));
    Dataset portions = {.samples_per_shard = samples_per_file};
    memcpy(portions.samples, export->samples, sizeof portions.samples);
    dataset_derive(&portions);
    SCOPED(table_free) Table table = {export};
    SCOPED(text_free) Text guide = {0};
    list_columns(&table);
    describe(&table, format, samples_per_file, &guide);
    if (!export_read_folder(export, OWNED_ARRAYS, true, error) ||
        !check_files(&table, format, &portions, error) || !export_check_overwrite(export, error) ||
        !export_begin(export, error))
        return false;
    stage_begin(export->stage, "writing the arrays", samples_total(export->samples));
    FOR_SHARDS (portion, &portions) {
        if (!format->write(&table, portion, error)) return false;
        stage_advance(export->stage, portion.count);
    }
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        if (!write_coordinates(&table, axis, error)) return false;
    if (!export_finish(export, &guide, error)) return false;
    listener_tell(export->listener, NOTICE_INFO, "wrote %s to %s",
                  label_count(samples_total(export->samples), "sample").text, export->folder);
    return true;
}
