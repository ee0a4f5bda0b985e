// NumPy's .npy, version 1.0: a file for each column, and one of JSON lines for what was drawn.
#include "generator/export/arrays.h"

#include <inttypes.h>
#include <math.h>

void npy_add_header(Text *text, const Column *column, int64_t count) {
    enum { PREAMBLE = 10, ALIGNMENT = 64 };
    SCOPED(text_free) Text header = {0};
    text_printf(&header, "{'descr': '<%c%zu', 'fortran_order': False, 'shape': (%" PRId64 "%s",
                column->is_family ? 'i' : 'f', number_type_size(column->dtype), count,
                column->rank ? "" : ",");
    for (int a = 0; a < column->rank; a++) text_printf(&header, ", %d", column->shape[a]);
    text_add(&header, "), }");
    text_printf(&header, "%*s\n", (int)(ALIGNMENT - 1 - (PREAMBLE + header.length) % ALIGNMENT), "");
    text_printf(text, "\x93NUMPY\1%c%c%c%s", 0, (int)(header.length & 0xff), (int)(header.length >> 8),
                text_get(&header));
    text->failed |= header.failed;
}

// The file after the last column's holds the parameters.
static Path path_of(const Table *table, Shard portion, int file) {
    if (file > table->column_count) return (Path){0};
    bool is_array = file < table->column_count;
    Path name = path_printf("%s_%05" PRId64 ".%s", is_array ? table->columns[file].name : "parameters",
                            portion.number, is_array ? "npy" : "jsonl");
    return export_split_path(table->export, portion.split, name.text);
}

static bool start_file(Draft *draft, const Table *table, Shard portion, int file, Error *error) {
    SCOPED(text_free) Text header = {0};
    if (file < table->column_count) npy_add_header(&header, &table->columns[file], portion.count);
    return draft_open(draft, path_of(table, portion, file).text, OWNED_ARRAYS, error) &&
           draft_append_text(draft, &header, error);
}

static bool append_row(Draft *drafts, Table *table, Error *error) {
    for (int c = 0; c < table->column_count; c++)
        if (!draft_append(&drafts[c], table->columns[c].values, table->columns[c].bytes, error)) return false;
    text_add(&table->export->reader.parameters, "\n");
    return draft_append_text(&drafts[table->column_count], &table->export->reader.parameters, error);
}

static bool write_portion(Table *table, Shard portion, Error *error) {
    Draft drafts[MAX_COLUMNS + 1];
    int started = 0;
    bool ok = true;
    for (; ok && started <= table->column_count; started++)
        ok = start_file(&drafts[started], table, portion, started, error);
    for (int64_t row = 0; ok && row < portion.count; row++)
        ok = table_read(table, portion.split, portion.first + row, error) && append_row(drafts, table, error);
    for (int file = 0; file < started; file++) {
        ok = ok && draft_publish(&drafts[file], error);
        draft_close(&drafts[file]);
    }
    return ok;
}

static void add_loading(const Export *export, const char *array, Text *text) {
    text_printf(text,
                "Each array has its own files, `SPLIT/NAME_00000.npy` and on. A line of "
                "`parameters_00000.jsonl` holds\n"
                "all that was drawn for a sample.\n\n"
                "```python\n"
                "import numpy\n\n"
                "%s = numpy.load(\"%s/%s_00000.npy\", mmap_mode=\"r\")[0]\n"
                "```\n",
                array, split_names[first_split(export->samples)], array);
}

const ArrayFormat npy_format = {"npy", INFINITY, path_of, write_portion, add_loading};
