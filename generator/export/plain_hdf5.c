// HDF5 as Hugging Face's datasets library reads it: only contiguous arrays, each with a row for each sample.
#include "generator/export/arrays.h"

#include <inttypes.h>

static Path path_of(const Table *table, Shard portion, int file) {
    return file ? (Path){0}
                : export_split_path(table->export, portion.split,
                                    label_printf("part-%05" PRId64 ".h5", portion.number).text);
}

// After the columns' arrays comes that of the parameters.
static bool create(Hdf5Scope *file, const char *path, const Table *table, int64_t rows, hid_t *arrays) {
    hdf5_enter();
    hdf5_create_file(file, path);
    for (const Column *column = table->columns; column < table->columns + table->column_count; column++) {
        Hdf5Extent extent = {1 + column->rank, {(hsize_t)rows}};
        for (int a = 0; a < column->rank; a++) extent.sizes[1 + a] = (hsize_t)column->shape[a];
        hid_t type = column->is_family ? H5T_STD_I32LE : hdf5_number_type(file, column->dtype);
        *arrays++ = hdf5_array(file, column->name, type, extent, 0);
    }
    *arrays = hdf5_array(file, "parameters", hdf5_text_type(file), (Hdf5Extent){1, {(hsize_t)rows}}, 0);
    hdf5_leave();
    return !file->failed;
}

static bool write_row(const hid_t *arrays, const Table *table, int64_t row) {
    const char *parameters = text_get(&table->export->reader.parameters);
    Hdf5Scope scope = {0};
    hdf5_enter();
    for (int a = 0; a <= table->column_count; a++) {
        const void *values = a < table->column_count ? table->columns[a].values : (const void *)&parameters;
        hid_t given = 0, place = hdf5_select_row(&scope, arrays[a], row, &given);
        hid_t type = hdf5_keep(&scope, H5Dget_type(arrays[a]));
        hdf5_check(&scope, H5Dwrite(arrays[a], type, given, place, H5P_DEFAULT, values));
    }
    return hdf5_close_and_leave(&scope);
}

static bool write_portion(Table *table, Shard portion, Error *error) {
    SCOPED(draft_close) Draft draft;
    if (!draft_name(&draft, path_of(table, portion, 0).text, OWNED_ARRAYS, error)) return false;
    Hdf5Scope file = {0};
    hid_t arrays[MAX_COLUMNS + 1] = {0};
    bool ok = create(&file, draft.temporary.text, table, portion.count, arrays) ||
              hdf5_fail(error, draft.path.text);
    for (int64_t row = 0; ok && row < portion.count; row++)
        ok = table_read(table, portion.split, portion.first + row, error) &&
             (write_row(arrays, table, row) || hdf5_fail(error, draft.path.text));
    hdf5_enter();
    hdf5_check(&file, H5Fflush(file.root, H5F_SCOPE_LOCAL)); // closing alone may not report a full disk
    bool is_closed = hdf5_close_and_leave(&file);
    return ok && (is_closed || hdf5_fail(error, draft.path.text)) && draft_publish(&draft, error);
}

static void add_loading(const Export *export, const char *array, Text *text) {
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
        export_hub_split(export), array, array);
}

// Files are kept small, since the datasets library reads a whole file at once.
const ArrayFormat hdf5_format = {"hdf5", 256e6, path_of, write_portion, add_loading};
