// HDF5 as Hugging Face's datasets library reads it: only contiguous arrays, each with a row for each sample.
#include "generator/export/arrays.h"

#include <inttypes.h>

typedef struct {
    Hdf5Scope scope;
    hid_t root, arrays[MAX_COLUMNS + 1]; // after the columns' comes that of the parameters
} PlainFile;

static Path path_of(const Table *table, Shard portion, int file) {
    return file ? (Path){0}
                : export_split_path(table->export, portion.split,
                                    label_printf("part-%05" PRId64 ".h5", portion.number).text);
}

static bool create(PlainFile *file, const char *temporary, const Table *table, int64_t rows) {
    Hdf5Scope *scope = &file->scope;
    hdf5_enter();
    file->root = hdf5_create_file(scope, temporary);
    for (int c = 0; c < table->column_count; c++) {
        const Column *column = &table->columns[c];
        Hdf5Extent extent = {1 + column->rank, {(hsize_t)rows}};
        for (int a = 0; a < column->rank; a++) extent.sizes[1 + a] = (hsize_t)column->shape[a];
        hid_t type = column->is_family ? H5T_STD_I32LE : hdf5_number_type(scope, column->dtype);
        file->arrays[c] = hdf5_array(scope, file->root, column->name, type, extent, NULL);
    }
    file->arrays[table->column_count] = hdf5_texts(scope, file->root, "parameters", NULL, rows);
    hdf5_leave();
    return !scope->failed;
}

static bool write_row(const PlainFile *file, const Table *table, int64_t row) {
    const char *parameters = text_get(&table->parameters);
    Hdf5Scope scope = {0};
    hdf5_enter();
    for (int a = 0; a <= table->column_count; a++) {
        hid_t given = 0, place = hdf5_select_row(&scope, file->arrays[a], row, &given);
        hdf5_check(&scope,
                   H5Dwrite(file->arrays[a], hdf5_keep(&scope, H5Dget_type(file->arrays[a])), given, place,
                            H5P_DEFAULT,
                            a < table->column_count ? table->columns[a].values : (const void *)&parameters));
    }
    bool ok = hdf5_scope_close(&scope);
    hdf5_leave();
    return ok;
}

static bool write_portion(Table *table, Shard portion, Error *error) {
    SCOPED(draft_close) Draft draft;
    if (!draft_name(&draft, path_of(table, portion, 0).text, OWNED_ARRAYS, error)) return false;
    PlainFile file = {0};
    bool ok = create(&file, draft.temporary.text, table, portion.count) || hdf5_fail(error, draft.path.text);
    for (int64_t row = 0; ok && row < portion.count; row++)
        ok = table_read(table, portion.split, portion.first + row, error) &&
             (write_row(&file, table, row) || hdf5_fail(error, draft.path.text));
    hdf5_enter();
    hdf5_check(&file.scope,
               H5Fflush(file.root, H5F_SCOPE_LOCAL)); // closing alone may keep quiet about a full disk
    bool is_closed = hdf5_scope_close(&file.scope);
    hdf5_leave();
    return ok && (is_closed || hdf5_fail(error, draft.path.text)) && draft_publish(&draft, error);
}

static void add_loading(const Table *table, Text *text) {
    const char *name = table->columns[0].name;
    text_printf(
        text,
        "They are in `SPLIT/part-00000.h5` and on, beside `parameters`, the JSON of all that was drawn for "
        "each sample.\nFrom this folder, or with the name of its repository in place of the path:\n\n"
        "```python\n"
        "import os\n\nimport datasets\n\n"
        "samples = datasets.load_dataset(os.getcwd(), split=\"%s\")\n"
        "samples = samples.with_format(\"numpy\", dtype=None)  # or all would become float32\n"
        "%s = samples[0][\"%s\"]\n"
        "```\n",
        export_hub_split(table->export), name, name);
}

// The library reads a whole file at once.
const ArrayFormat hdf5_format = {"hdf5", 256e6, path_of, write_portion, add_loading};
