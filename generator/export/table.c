#include "generator/export/table.h"

#include "generator/dataset/scales.h"

#include <stdlib.h>
#include <string.h>

int table_first_trace_row(const Layout *layout) {
    return layout->shots ? 1 : 0;
}

static Column *add_column(Table *table, const char *name, ColumnSource source, int index, NumberType dtype) {
    Column *column = &table->columns[table->column_count++];
    *column = (Column){name, source, index, dtype, .bytes = number_type_size(dtype)};
    return column;
}

static void add_axis(Column *column, const char *name, int size) {
    column->axes[column->rank] = name;
    column->shape[column->rank++] = size;
    column->bytes *= (size_t)size;
}

static void add_output(Table *table, const Layout *layout, const Output *output, int index) {
    Column *column = add_column(table, output->name, COLUMN_OUTPUT, index, layout->dtype);
    if (layout->shots && output->source == FROM_MATERIAL) add_axis(column, "channel", 1);
    for (int a = 0; a < output->rank; a++)
        add_axis(column, scale_names[SCALE_OUTPUT_AXES + output->axes[a]],
                 output->shape[a] - (output->axes[a] == AXIS_TRACE_TIME ? table_first_trace_row(layout) : 0));
}

static void add_positions(Table *table, const char *name, ScaleKind axis, int count) {
    const Layout *layout = &table->catalog->layout;
    if (count == 0) return;
    Column *column = add_column(table, name, COLUMN_POSITIONS, 0, FLOAT64);
    if (axis == SCALE_RECEIVER && layout->receivers_follow_shots)
        add_axis(column, scale_names[SCALE_SHOT], layout->shots);
    add_axis(column, scale_names[axis], count);
    add_axis(column, scale_names[SCALE_COMPONENT], layout->dims);
}

static bool is_as_stored(const Layout *layout, const Column *column) {
    return column->source == COLUMN_OUTPUT && column->bytes == layout->fields[column->index].bytes;
}

static bool names_hold(const Names *names, const char *name) {
    for (int n = 0; n < names->count; n++)
        if (strcmp(names->of[n], name) == 0) return true;
    return false;
}

bool table_open(Table *table, const Catalog *catalog, Dataset *dataset, Error *error) {
    const Layout *layout = &catalog->layout;
    *table = (Table){catalog, dataset};
    const Names *scalars = &catalog->description.scalars;
    // A drawn scalar is also stored as a constant plane, which would only repeat its column.
    for (int f = 0; f < layout->field_count; f++)
        if (!names_hold(scalars, layout->fields[f].name)) add_output(table, layout, &layout->fields[f], f);
    add_positions(table, "shot_positions", SCALE_SHOT, layout->shots);
    add_positions(table, "receiver_positions", SCALE_RECEIVER, layout->receivers);
    for (int s = 0; s < scalars->count; s++)
        add_column(table, scalars->of[s], COLUMN_SCALAR, 0, layout->dtype == FLOAT64 ? FLOAT64 : FLOAT32);
    if (!layout->shots) add_column(table, "family", COLUMN_FAMILY, 0, FLOAT32)->bytes = sizeof(int32_t);
    for (Column *column = table->columns; column < table->columns + table->column_count; column++) {
        if (is_as_stored(layout, column)) continue;
        column->values = column->memory = malloc(column->bytes);
        if (!column->memory) return error_no_memory(error);
    }
    return true;
}

void table_close(Table *table) {
    for (int c = 0; c < table->column_count; c++) free(table->columns[c].memory);
    text_free(&table->parameters);
}

static void copy_later_rows(Column *column, const Output *traces, const char *stored) {
    size_t shots = (size_t)traces->shape[0], whole = traces->bytes / shots, kept = column->bytes / shots;
    for (size_t shot = 0; shot < shots; shot++)
        memcpy((char *)column->memory + shot * kept, stored + (shot + 1) * whole - kept, kept);
}

// For a column that is not one of the outputs.
static bool read_numbers(const Table *table, const Column *column, Split split, int64_t index, Error *error) {
    if (column->source == COLUMN_FAMILY)
        return dataset_family(table->dataset, split, index, table->catalog->description.families.count,
                              column->memory, error);
    Path path = path_printf("%s%s", column->source == COLUMN_SCALAR ? "scalars/" : "", column->name);
    if (column->dtype == FLOAT64)
        return dataset_numbers(table->dataset, split, index, path.text, column->memory,
                               column->bytes / sizeof(double), error);
    double scalar = 0;
    if (!dataset_numbers(table->dataset, split, index, path.text, &scalar, 1, error)) return false;
    *(float *)column->memory = (float)scalar;
    return true;
}

bool table_read(Table *table, Split split, int64_t index, Error *error) {
    const Layout *layout = &table->catalog->layout;
    const void *fields[MAX_OUTPUTS];
    text_cut(&table->parameters, 0);
    if (!dataset_parameters(table->dataset, split, index, &table->parameters, error) ||
        !dataset_sample(table->dataset, split, index, fields, error))
        return false;
    for (Column *column = table->columns; column < table->columns + table->column_count; column++) {
        if (is_as_stored(layout, column))
            column->values = fields[column->index];
        else if (column->source == COLUMN_OUTPUT)
            copy_later_rows(column, &layout->fields[column->index], fields[column->index]);
        else if (!read_numbers(table, column, split, index, error))
            return false;
    }
    return true;
}
