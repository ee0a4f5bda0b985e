#include "generator/export/arrays.h"

#include "generator/ensemble/wording.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { USUAL_SAMPLES_PER_FILE = 500 };

static bool has_openfwi_shapes(const Table *table) {
    return !table->export->catalog.layout.fields[0].time_varying;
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
    const Layout *layout = &catalog->layout;
    const Names *scalars = &catalog->names[NAMES_SCALARS];
    for (int f = 0; f < layout->field_count; f++) {
        bool is_scalar = false;
        for (int s = 0; s < scalars->count; s++)
            is_scalar |= strcmp(scalars->of[s], layout->fields[f].name) == 0;
        if (!is_scalar) add_column(table, &layout->fields[f], (Column){.output = f, .dtype = layout->dtype});
    }
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        if (catalog->positions[axis].name)
            add_column(table, &catalog->positions[axis], (Column){.output = -1, "", FLOAT64});
    for (int s = 0; s < scalars->count; s++)
        add_column(table, &(Output){scalars->of[s]},
                   (Column){.output = -1, "scalars", layout->dtype == FLOAT64 ? FLOAT64 : FLOAT32});
    if (!has_openfwi_shapes(table))
        add_column(table, &(Output){"family"}, (Column){.output = -1, "", FLOAT32, true});
}

static void table_free(Table *table) {
    for (int c = 0; c < table->column_count; c++) free(table->columns[c].memory);
    text_free(&table->parameters);
}

// Each shot's traces lose their first row.
static void copy_later_rows(Column *column, const Output *traces, const char *stored) {
    size_t shots = (size_t)traces->shape[0], whole = traces->bytes / shots, kept = column->bytes / shots;
    for (size_t shot = 0; shot < shots; shot++)
        memcpy((char *)column->memory + shot * kept, stored + (shot + 1) * whole - kept, kept);
}

static bool read_column(Export *export, Column *column, Split split, int64_t index, Error *error) {
    Dataset *dataset = &export->dataset;
    int f = column->output;
    bool is_as_stored = f >= 0 && column->bytes == dataset->layout->fields[f].bytes;
    if (!is_as_stored && !column->memory) column->memory = malloc(column->bytes);
    column->values = is_as_stored ? dataset->fields[f] : column->memory;
    if (is_as_stored) return true;
    if (!column->memory) return error_no_memory(error);
    if (f >= 0) return copy_later_rows(column, &dataset->layout->fields[f], dataset->fields[f]), true;
    if (column->is_family)
        return dataset_family(dataset, split, index, export->catalog.names[NAMES_FAMILIES].count,
                              column->memory, error);
    Path path = path_printf("%s/%s", column->group, column->name);
    return dataset_numbers(dataset, split, index, path.text, column->memory, column->bytes, error);
}

bool table_read(Table *table, Split split, int64_t index, Error *error) {
    Dataset *dataset = &table->export->dataset;
    bool ok = dataset_parameters(dataset, split, index, &table->parameters, error) &&
              dataset_sample(dataset, split, index, (const void *[MAX_OUTPUTS]){0}, error);
    for (int c = 0; ok && c < table->column_count; c++)
        ok = read_column(table->export, &table->columns[c], split, index, error);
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
    format->add_loading(table, guide);
}

static bool check_files(const Table *table, const ArrayFormat *format, const Layout *portions, Error *error) {
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        if (table->export->catalog.axes[axis].count &&
            !owned_check(coordinates_path(table->export, axis).text, OWNED_ARRAYS, error))
            return false;
    Path path;
    for (int64_t position = 0; position < portions->shard_count; position++)
        for (int file = 0; (path = format->path(table, layout_shard(portions, position), file)).text[0];
             file++)
            if (!owned_check(path.text, OWNED_ARRAYS, error)) return false;
    return true;
}

bool export_arrays(Export *export, const ArrayFormat *format, int64_t samples_per_file, Error *error) {
    double fitting = format->file_bytes / layout_sample_bytes(&export->catalog.layout);
    Layout portions = {.samples_per_shard = samples_per_file
                                                ? samples_per_file
                                                : (int64_t)fmax(1, fmin(USUAL_SAMPLES_PER_FILE, fitting))};
    memcpy(portions.samples, export->samples, sizeof portions.samples);
    layout_number_shards(&portions);
    SCOPED(table_free) Table table = {export};
    SCOPED(text_free) Text guide = {0};
    list_columns(&table);
    describe(&table, format, portions.samples_per_shard, &guide);
    if (!export_read_folder(export, OWNED_ARRAYS, true, error) ||
        !check_files(&table, format, &portions, error) || !export_check_overwrite(export, error) ||
        !export_begin(export, error))
        return false;
    stage_begin(export->stage, "writing the arrays", samples_total(export->samples));
    for (int64_t position = 0; position < portions.shard_count; position++) {
        if (!format->write(&table, layout_shard(&portions, position), error)) return false;
        stage_advance(export->stage, layout_shard(&portions, position).count);
    }
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        if (!write_coordinates(&table, axis, error)) return false;
    if (!export_finish(export, &guide, error)) return false;
    listener_tell(export->listener, NOTICE_INFO, "wrote %s to %s",
                  label_count(samples_total(export->samples), "sample").text, export->folder);
    return true;
}
