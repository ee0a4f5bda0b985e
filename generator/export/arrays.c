#include "generator/export/arrays.h"

#include "generator/ensemble/wording.h"

#include <inttypes.h>
#include <math.h>

enum { USUAL_SAMPLES_PER_FILE = 500 };

// Each axis that has coordinates gets a .npy file of them at the top of the export.
static Coordinates coordinates_of(const Catalog *catalog, OutputAxis axis) {
    Coordinates all = catalog->description.axes[axis];
    int first = axis == AXIS_TRACE_TIME ? table_first_trace_row(&catalog->layout) : 0;
    return first ? (Coordinates){all.of + first, all.count - first} : all;
}

static Path coordinates_path(const Export *export, OutputAxis axis) {
    return export_path(export, path_printf("%s.npy", axis_names[axis]).text);
}

static bool write_coordinates(const Export *export, OutputAxis axis, Error *error) {
    Coordinates values = coordinates_of(export->catalog, axis);
    if (values.count == 0) return true;
    Text file = {0};
    npy_add_header(&file, &(Column){.dtype = FLOAT64}, values.count);
    text_add_bytes(&file, (const char *)values.of, (size_t)values.count * sizeof *values.of);
    bool written = owned_save(coordinates_path(export, axis).text, OWNED_ARRAYS, &file, error);
    text_free(&file);
    return written;
}

typedef struct {
    Export *export;
    const ArrayFormat *format;
    int64_t samples_per_file;
    Table table;
} ArrayExport;

static const char *type_name(const Column *column) {
    return column->source == COLUMN_FAMILY ? "int32" : number_type_names[column->dtype];
}

static void add_settings(const ArrayExport *arrays, JsonWriter *json) {
    const Table *table = &arrays->table;
    json_write_string(json, "format", arrays->format->name);
    json_write_integer(json, "samples_per_file", arrays->samples_per_file);
    json_begin_object(json, "arrays", JSON_INDENTED);
    for (const Column *column = table->columns; column < table->columns + table->column_count; column++) {
        json_begin_object(json, column->name, JSON_INLINE);
        json_write_string(json, "dtype", type_name(column));
        json_write_ints(json, "shape", column->shape, column->rank);
        json_begin_list(json, "axes", JSON_INLINE);
        for (int a = 0; a < column->rank; a++) json_write_string(json, NULL, column->axes[a]);
        json_end(json);
        json_end(json);
    }
    json_end(json);
    json_begin_list(json, "families", JSON_INLINE);
    for (int f = 0; f < arrays->table.catalog->description.families.count; f++)
        json_write_string(json, NULL, arrays->table.catalog->description.families.of[f]);
    json_end(json);
}

static void add_guide(const ArrayExport *arrays, Text *text) {
    const Table *table = &arrays->table;
    text_add(text, "| Array | Type | Axes | Shape |\n|---|---|---|---|\n");
    for (const Column *column = table->columns; column < table->columns + table->column_count; column++) {
        text_printf(text, "| `%s` | %s | sample", column->name, type_name(column));
        for (int a = 0; a < column->rank; a++) text_printf(text, ", %s", column->axes[a]);
        text_add(text, column->rank ? " | n × " : " | n");
        word_shape(text, column->shape, column->rank);
        text_add(text, " |\n");
    }
    text_add(text, "\nA file holds up to ");
    word_count(text, arrays->samples_per_file, "sample");
    text_add(text, ", in order. The coordinates are in");
    for (int c = 0, listed = 0; c < AXIS_COUNT; c++)
        if (coordinates_of(arrays->table.catalog, c).count)
            text_printf(text, "%s `%s.npy`", listed++ ? "," : "", axis_names[c]);
    text_add(text, ".\n");
    if (table_first_trace_row(&table->catalog->layout))
        text_add(text, "As in OpenFWI, the traces leave out t = 0, when all is at rest.\n");
    if (table->columns[table->column_count - 1].source == COLUMN_FAMILY)
        text_add(text, "`family` counts the `families` of `export.json` from 0.\n");
    arrays->format->add_loading(table, first_split(arrays->export->samples), text);
}

static bool check_files(const ArrayExport *arrays, Error *error) {
    const Export *export = arrays->export;
    for (int c = 0; c < AXIS_COUNT; c++)
        if (coordinates_of(arrays->table.catalog, c).count &&
            !owned_check(coordinates_path(export, c).text, OWNED_ARRAYS, error))
            return false;
    for (Split split = 0; split < SPLIT_COUNT; split++)
        for (int64_t number = 0; number * arrays->samples_per_file < export->samples[split]; number++)
            for (int file = 0;; file++) {
                Path name = arrays->format->name_file(&arrays->table, file, number);
                if (!name.text[0]) break;
                if (!owned_check(export_split_path(export, split, name.text).text, OWNED_ARRAYS, error))
                    return false;
            }
    return true;
}

static bool write_samples(ArrayExport *arrays, Error *error) {
    const Export *export = arrays->export;
    int64_t size = arrays->samples_per_file;
    stage_begin(export->stage, "writing the arrays", samples_total(export->samples));
    for (Split split = 0; split < SPLIT_COUNT; split++)
        for (int64_t first = 0, all = export->samples[split]; first < all; first += size) {
            Portion portion = {split, first / size, first, all - first < size ? all - first : size};
            if (!arrays->format->write(&arrays->table, portion, export, error)) return false;
            stage_advance(export->stage, portion.count);
        }
    for (int c = 0; c < AXIS_COUNT; c++)
        if (!write_coordinates(export, c, error)) return false;
    return true;
}

static bool write_export(ArrayExport *arrays, Error *error) {
    Export *export = arrays->export;
    Text guide = {0};
    add_guide(arrays, &guide);
    add_settings(arrays, &export->settings);
    bool written = export_read_folder(export, error) && check_files(arrays, error) &&
                   export_check_overwrite(export, error) && export_begin(export, error) &&
                   write_samples(arrays, error) && export_finish(export, &guide, error);
    int64_t total = samples_total(export->samples);
    if (written)
        listener_tell(export->listener, NOTICE_INFO, "wrote %" PRId64 " sample%s to %s", total,
                      total == 1 ? "" : "s", export->folder);
    text_free(&guide);
    return written;
}

bool export_arrays(Export *export, const ArrayFormat *format, int64_t samples_per_file, Error *error) {
    ArrayExport arrays = {export, format, samples_per_file};
    double fitting = format->file_bytes / layout_sample_bytes(&export->catalog->layout);
    if (samples_per_file == 0)
        arrays.samples_per_file = (int64_t)fmax(1, fmin(USUAL_SAMPLES_PER_FILE, fitting));
    export->kind = OWNED_ARRAYS;
    export->record_name = "export.json";
    export->has_card = true;
    bool written =
        table_open(&arrays.table, export->catalog, export->dataset, error) && write_export(&arrays, error);
    table_close(&arrays.table);
    return written;
}
