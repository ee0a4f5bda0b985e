// HDF5 as Hugging Face's datasets library reads it: only contiguous arrays, each with a row for each sample.
#include "generator/base/hdf5_guard.h"
#include "generator/dataset/hdf5_scope.h"
#include "generator/export/arrays.h"

#include <inttypes.h>

typedef struct {
    Hdf5Scope scope;
    const char *path;
    hid_t root;
    // After the columns' come those of the parameters.
    hid_t arrays[MAX_COLUMNS + 1], types[MAX_COLUMNS + 1];
} PlainFile;

static Path name_file(const Table *table, int file, int64_t number) {
    (void)table;
    return file == 0 ? path_printf("part-%05" PRId64 ".h5", number) : (Path){0};
}

static Extent extent_of(const Table *table, int array, int64_t rows) {
    Extent extent = {1, {(hsize_t)rows}};
    for (int a = 0; array < table->column_count && a < table->columns[array].rank; a++)
        extent.sizes[extent.rank++] = (hsize_t)table->columns[array].shape[a];
    return extent;
}

// Follows hdf5_enter, and takes the place of hdf5_leave.
static bool leave(const PlainFile *file, bool ok, Error *error) {
    if (!ok) disk_describe(error, "write", file->path, hdf5_errno(), hdf5_cause());
    hdf5_leave();
    return ok;
}

static bool create(PlainFile *file, const char *temporary, const Table *table, int64_t rows, Error *error) {
    Hdf5Scope *scope = &file->scope;
    int last = table->column_count;
    hdf5_enter();
    file->root = hdf5_create_file(scope, temporary);
    for (int c = 0; c < last; c++) {
        const Column *column = &table->columns[c];
        file->types[c] =
            column->source == COLUMN_FAMILY ? H5T_STD_I32LE : hdf5_number_type(scope, column->dtype);
        file->arrays[c] =
            hdf5_array(scope, file->root, column->name, file->types[c], extent_of(table, c, rows), NULL);
    }
    file->types[last] = hdf5_text_type(scope);
    file->arrays[last] = hdf5_array_with(scope, file->root, "parameters", file->types[last],
                                         extent_of(table, last, rows), hdf5_array_properties(scope));
    return leave(file, !scope->failed, error);
}

static bool write_row(const PlainFile *file, const Table *table, int64_t row, Error *error) {
    const char *parameters = text_get(&table->parameters);
    Hdf5Scope scope = {0};
    hdf5_enter();
    for (int a = 0; a <= table->column_count; a++) {
        Extent one = extent_of(table, a, 1);
        hid_t place = hdf5_keep(&scope, H5Dget_space(file->arrays[a]));
        hdf5_check(&scope, H5Sselect_hyperslab(place, H5S_SELECT_SET, (hsize_t[MAX_RANK]){(hsize_t)row}, NULL,
                                               one.sizes, NULL));
        hdf5_check(&scope,
                   H5Dwrite(file->arrays[a], file->types[a], hdf5_space(&scope, one), place, H5P_DEFAULT,
                            a < table->column_count ? table->columns[a].values : (const void *)&parameters));
    }
    return leave(file, hdf5_scope_close(&scope), error);
}

// Closing alone may keep quiet about a full disk, so this flushes first.
static bool close_file(PlainFile *file, Error *error) {
    hdf5_enter();
    hdf5_check(&file->scope, H5Fflush(file->root, H5F_SCOPE_LOCAL));
    return leave(file, hdf5_scope_close(&file->scope), error);
}

static bool write_portion(Table *table, Portion portion, const Export *export, Error *error) {
    Draft draft;
    Path path = export_split_path(export, portion.split, name_file(table, 0, portion.number).text);
    if (!draft_name(&draft, path.text, OWNED_ARRAYS, error)) return false;
    PlainFile file = {.path = draft.path.text};
    bool ok = create(&file, draft.temporary.text, table, portion.count, error);
    for (int64_t row = 0; ok && row < portion.count; row++)
        ok = table_read(table, portion.split, portion.first + row, error) &&
             write_row(&file, table, row, error);
    Error ignored;
    ok = close_file(&file, ok ? error : &ignored) && ok && draft_publish(&draft, error);
    draft_close(&draft);
    return ok;
}

static void add_loading(const Table *table, Split split, Text *text) {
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
        hub_split_name(split), name, name);
}

// The library reads a whole file at once.
const ArrayFormat hdf5_format = {"hdf5", 256e6, name_file, write_portion, add_loading};
