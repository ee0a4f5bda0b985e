// NumPy's .npy, version 1.0: a file for each column, and one of JSON lines for what was drawn.
#include "generator/export/arrays.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

void npy_add_header(Text *text, const Column *column, int64_t count) {
    enum { PREAMBLE = 10, ALIGNMENT = 64 };
    Text header = {0};
    text_printf(&header, "{'descr': '<%c%zu', 'fortran_order': False, 'shape': (%" PRId64 "%s",
                column->source == COLUMN_FAMILY ? 'i' : 'f', number_type_size(column->dtype), count,
                column->rank ? "" : ",");
    for (int a = 0; a < column->rank; a++) text_printf(&header, ", %d", column->shape[a]);
    text_add(&header, "), }");
    text_printf(&header, "%*s\n", (int)(ALIGNMENT - 1 - (PREAMBLE + header.length) % ALIGNMENT), "");
    text_add_bytes(text, "\x93NUMPY\1\0", PREAMBLE - 2);
    text_add_bytes(text, (char[]){(char)(header.length & 0xff), (char)(header.length >> 8)}, 2);
    text_add(text, text_get(&header));
    text->failed |= header.failed;
    text_free(&header);
}

// The file after the last column's holds the parameters.
static Path name_file(const Table *table, int file, int64_t number) {
    if (file < table->column_count)
        return path_printf("%s_%05" PRId64 ".npy", table->columns[file].name, number);
    return file == table->column_count ? path_printf("parameters_%05" PRId64 ".jsonl", number) : (Path){0};
}

static bool start_file(Draft *draft, const Table *table, int file, Portion portion, const Export *export,
                       Error *error) {
    Path path = export_split_path(export, portion.split, name_file(table, file, portion.number).text);
    Text header = {0};
    if (file < table->column_count) npy_add_header(&header, &table->columns[file], portion.count);
    bool started =
        draft_open(draft, path.text, OWNED_ARRAYS, error) && draft_append_text(draft, &header, error);
    text_free(&header);
    return started;
}

static bool append_row(Draft *drafts, Table *table, Split split, int64_t index, Error *error) {
    if (!table_read(table, split, index, error)) return false;
    for (int c = 0; c < table->column_count; c++)
        if (!draft_append(&drafts[c], table->columns[c].values, table->columns[c].bytes, error)) return false;
    text_add(&table->parameters, "\n");
    return draft_append_text(&drafts[table->column_count], &table->parameters, error);
}

static bool write_portion(Table *table, Portion portion, const Export *export, Error *error) {
    int files = table->column_count + 1, started = 0;
    Draft *drafts = calloc((size_t)files, sizeof *drafts);
    if (!drafts) return error_no_memory(error);
    bool ok = true;
    for (; ok && started < files; started++)
        ok = start_file(&drafts[started], table, started, portion, export, error);
    for (int64_t row = 0; ok && row < portion.count; row++)
        ok = append_row(drafts, table, portion.split, portion.first + row, error);
    for (int file = 0; file < started; file++) {
        ok = ok && draft_publish(&drafts[file], error);
        draft_close(&drafts[file]);
    }
    free(drafts);
    return ok;
}

static void add_loading(const Table *table, Split split, Text *text) {
    const char *name = table->columns[0].name;
    text_printf(text,
                "Each array has its own files, `SPLIT/NAME_00000.npy` and on. A line of "
                "`parameters_00000.jsonl` holds\n"
                "all that was drawn for a sample.\n\n"
                "```python\n"
                "import numpy\n\n"
                "%s = numpy.load(\"%s/%s_00000.npy\", mmap_mode=\"r\")[0]\n"
                "```\n",
                name, split_names[split], name);
}

const ArrayFormat npy_format = {"npy", INFINITY, name_file, write_portion, add_loading};
