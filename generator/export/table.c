#include "generator/export/table.h"

#include <stdlib.h>
#include <string.h>

int table_first_trace_row(const Layout *layout) {
    const Output *target = layout_target(layout);
    return target && target->axes[1] == AXIS_TRACE_TIME && !layout->fields[0].time_varying;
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

static void add_array(Table *table, const Output *array, ColumnSource source, int index, NumberType dtype) {
    const Layout *layout = &table->catalog->layout;
    Column *column = add_column(table, array->name, source, index, dtype);
    if (!layout->fields[0].time_varying && array->role == ROLE_CONDITION) add_axis(column, "channel", 1);
    for (int a = 0; a < array->rank; a++)
        add_axis(column, axis_names[array->axes[a]],
                 array->shape[a] - (array->axes[a] == AXIS_TRACE_TIME ? table_first_trace_row(layout) : 0));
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
        if (!names_hold(scalars, layout->fields[f].name))
            add_array(table, &layout->fields[f], COLUMN_OUTPUT, f, layout->dtype);
    for (int p = 0; p < MAX_POSITIONS; p++)
        if (catalog->description.positions[p].name)
            add_array(table, &catalog->description.positions[p], COLUMN_POSITIONS, 0, FLOAT64);
    for (int s = 0; s < scalars->count; s++)
        add_column(table, scalars->of[s], COLUMN_SCALAR, 0, layout->dtype == FLOAT64 ? FLOAT64 : FLOAT32);
    if (layout->fields[0].time_varying)
        add_column(table, "family", COLUMN_FAMILY, 0, FLOAT32)->bytes = sizeof(int32_t);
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
