// The header and the rows of colours in a colour map's file, without its titles, comments and blank lines.
#ifndef WAVEGEN_COLORMAP_TABLE_H
#define WAVEGEN_COLORMAP_TABLE_H

#include "kernels/core/error.h"

enum { MAX_COLUMNS = 16, SEPARATOR_KINDS = 5, BYTE_FULL = 255 };

typedef struct {
    const char *cells[MAX_COLUMNS];
    int first, end; // the cells that are filled lie between these
    int line;
    char separator;
} TableRow;

// Titles and comments that hold a number from 0 to 255, and have one shape.
typedef struct {
    int first_line, count;
} Skipped;

typedef struct {
    const char *path;
    TableRow header;          // its line is 0 if there is none
    bool header_may_be_prose; // only spaces divide it
    int columns[3];           // of red, green and blue, if there is a header
    TableRow *rows;           // the caller frees them, also on failure
    int count, capacity;
    Skipped skipped[SEPARATOR_KINDS][MAX_COLUMNS + 1]; // by their separator and their number of cells
} ColourTable;

// The cells point into `text`, which is overwritten.
bool colour_table_parse(ColourTable *table, char *text, Error *error);
// Names the first title or comment that may have been meant as a row. The table has at least one row.
void colour_table_warn_of_skipped(const ColourTable *table, Listener listener);

const char *row_cell(const TableRow *row, int column); // empty past its end
bool cell_number(const char *cell, double *number);
bool cell_position(const char *cell, double *number);       // also a percentage, as a share of 1
bool cell_leading_number(const char *cell, double *number); // whatever follows it, such as a unit

#endif
