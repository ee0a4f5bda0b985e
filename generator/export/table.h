// A dataset as a table with a row for each sample and an array in each column, read a row at a time.
//
// Columns have the shapes of the shards' arrays, except that shots have OpenFWI's: a medium has a channel
// axis of length 1, and traces lack their first row, which is zero.
#ifndef WAVEGEN_TABLE_H
#define WAVEGEN_TABLE_H

#include "generator/dataset/catalog.h"
#include "generator/dataset/dataset.h"

enum { MAX_COLUMNS = MAX_OUTPUTS + MAX_SCALARS * MAX_DIMS + 3 };

typedef enum { COLUMN_OUTPUT, COLUMN_POSITIONS, COLUMN_SCALAR, COLUMN_FAMILY } ColumnSource;

typedef struct {
    const char *name;
    ColumnSource source;
    int index;        // among the outputs
    NumberType dtype; // but a family is an int32_t
    int rank;
    const char *axes[AXIS_COUNT];
    int shape[AXIS_COUNT];
    size_t bytes;
    // What table_read last read.
    const void *values;
    void *memory; // for values that a shard does not hold in this form
} Column;

typedef struct {
    const Catalog *catalog;
    Dataset *dataset;
    int column_count;
    Column columns[MAX_COLUMNS];
    Text parameters; // of the latest row, as JSON on one line
} Table;

// End with table_close even if it fails.
bool table_open(Table *table, const Catalog *catalog, Dataset *dataset, Error *error);
void table_close(Table *table);
bool table_read(Table *table, Split split, int64_t index, Error *error);

// How many leading rows of the shards' traces the table leaves out.
int table_first_trace_row(const Layout *layout);

#endif
