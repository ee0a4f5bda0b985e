// Colour maps from tables of red, green and blue, as people and programs save them: what each column means.
#include "generator/base/text.h"
#include "generator/pictures/colormap.h"
#include "generator/pictures/colormap_table.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_BYTES = 4 << 20, NO_COLUMN = -1, LONG_TABLE = 64 };

// What the cells of one column have in common.
typedef struct {
    bool numeric, rises, falls; // a constant column both rises and falls
    double first, last, highest;
    double unevenness; // the furthest that a cell lies from even steps, as a share of the span
} Trend;

static Trend trend_of(const ColourTable *table, int column, bool (*read)(const char *, double *)) {
    Trend trend = {.rises = true, .falls = true, .highest = -INFINITY};
    trend.numeric = read(row_cell(&table->rows[0], column), &trend.first) &&
                    read(row_cell(&table->rows[table->count - 1], column), &trend.last);
    double previous = trend.first, value = 0;
    for (int i = 0; trend.numeric && i < table->count; i++) {
        trend.numeric = read(row_cell(&table->rows[i], column), &value) && isfinite(value);
        trend.rises &= value >= previous;
        trend.falls &= value <= previous;
        previous = value;
        trend.highest = fmax(trend.highest, value);
        double share = (value - trend.first) / (trend.last - trend.first);
        trend.unevenness = fmax(trend.unevenness, fabs(share - (double)i / (table->count - 1)));
    }
    trend.rises &= trend.numeric;
    trend.falls &= trend.numeric;
    return trend;
}

static Trend column_trend(const ColourTable *table, int column) {
    return trend_of(table, column, cell_position);
}

static double highest_of_three(const ColourTable *table, int column) {
    return fmax(column_trend(table, column).highest,
                fmax(column_trend(table, column + 1).highest, column_trend(table, column + 2).highest));
}

static void set_colour_columns(ColourTable *table, int red) {
    for (int i = 0; i < 3; i++) table->columns[i] = red + i;
}

// ---- Tables without names

// pandas heads the columns of a bare array 0, 1, 2, which is also a colour.
static bool take_numbered_header(ColourTable *table, Error *error) {
    static const char *const numbers[] = {"0", "1", "2", "3"};
    TableRow top = table->rows[0];
    int width = top.end - top.first;
    if (width != 3 && width != 4) return true;
    for (int i = 0; i < width; i++)
        if (strcmp(top.cells[top.first + i], numbers[i]) != 0) return true;
    ColourTable rest = *table;
    rest.rows++, rest.count--;
    bool has_index = rest.rows[0].first < top.first;
    if (!has_index && highest_of_three(&rest, top.first) > 1)
        return error_set(
            error, ERROR_USAGE,
            "%s:%d: this line may be a colour, or the header that pandas writes; replace it by a "
            "header that names the columns r, g and b, or put one above it",
            table->path, top.line);
    memmove(table->rows, rest.rows, (size_t)--table->count * sizeof *table->rows);
    for (int i = 0; i < table->count; i++)
        if (table->rows[i].first < top.first) table->rows[i].first = top.first; // leaves out the index
    return true;
}

static bool is_round(double number) {
    return fabs(100 * number - round(100 * number)) < 1e-9;
}

static bool cells_equal(const TableRow *a, int a_column, const TableRow *b, int b_column) {
    return strcmp(row_cell(a, a_column), row_cell(b, b_column)) == 0;
}

// A last column that is full throughout may also be the blue of a map from blue to white. Such a map has few
// rows, and positions that have round ends and repeat only between them. A ramp of greys is taken as that.
static bool may_hold_stops(const ColourTable *table, int column, Trend trend) {
    const TableRow *top = table->rows, *bottom = top + table->count - 1;
    bool is_grey = table->count > 3;
    for (const TableRow *row = top; row <= bottom; row++)
        is_grey &= cells_equal(row, column, row, column + 1) && cells_equal(row, column, row, column + 2);
    return trend.rises != trend.falls && table->count < LONG_TABLE && !is_grey && is_round(trend.first) &&
           is_round(trend.last) && !cells_equal(top, column, top + 1, column) &&
           !cells_equal(bottom, column, bottom - 1, column);
}

// Four columns are matplotlib's red, green, blue and opacity, or a position and then the colour.
static bool find_bare_columns(ColourTable *table, int *position, Error *error) {
    const TableRow *top = &table->rows[0];
    int width = top->end - top->first == 4 ? 4 : 3;
    for (const TableRow *row = top; row < top + table->count; row++)
        if (row->end - row->first != width || (width == 4 && row->first != top->first))
            return error_set(
                error, ERROR_USAGE,
                "%s:%d: expected red, green and blue%s, but found %d values; give three a row, or a "
                "header that names the columns r, g and b",
                table->path, row->line, width == 4 ? " and one more, as above" : "", row->end - row->first);
    set_colour_columns(table, width == 4 ? top->first : NO_COLUMN); // three columns may be indented unevenly
    if (width == 3) return true;
    Trend left = column_trend(table, top->first), right = column_trend(table, top->first + 3);
    if (left.rises && left.first == 0 && left.last == 1 && highest_of_three(table, top->first + 1) > 1) {
        *position = top->first;
        set_colour_columns(table, top->first + 1);
        return true;
    }
    bool is_opaque = right.rises && right.falls && (right.first == 1 || right.first == BYTE_FULL);
    bool is_rgba = is_opaque ? !may_hold_stops(table, top->first, left)
                             : left.numeric && right.numeric && left.rises == left.falls;
    return is_rgba ||
           error_set(
               error, ERROR_USAGE,
               "%s:%d: cannot tell which of the four columns are the colour; add a header that names them, "
               "such as r,g,b,a or position,r,g,b",
               table->path, top->line);
}

// ---- Tables with names

static bool is_one_of(const char *cell, const char *const *names) {
    size_t letters = 0;
    while (isalpha((unsigned char)cell[letters])) letters++;
    for (; *names; names++)
        if (strlen(*names) == letters && strncasecmp(cell, *names, letters) == 0) return true;
    return false;
}

static bool find_named_position(const ColourTable *table, int *position, Error *error) {
    static const char *const positions[] = {"position", "pos",   "x",        "t",     "scalar",  "stop",
                                            "offset",   "value", "location", "level", "percent", NULL};
    static const char *const opacities[] = {"a", "alpha", "o", "opacity", "rgba", NULL};
    int doubtful = NO_COLUMN;
    for (int column = table->header.end - 1; column >= 0; column--) {
        const char *name = table->header.cells[column];
        if (column == table->columns[0] || column == table->columns[1] || column == table->columns[2])
            continue;
        Trend trend = trend_of(table, column, cell_leading_number);
        bool has_numbers = strpbrk(row_cell(&table->rows[1], column), "0123456789") ||
                           strpbrk(row_cell(&table->rows[0], column), "0123456789");
        if (is_one_of(name, positions) && has_numbers) *position = column;
        // Even steps that were rounded to two digits still count as even.
        if (trend.rises != trend.falls && trend.unevenness > 0.006 && !is_one_of(name, opacities))
            doubtful = column;
    }
    return *position != NO_COLUMN || doubtful == NO_COLUMN ||
           error_set(error, ERROR_USAGE,
                     "%s:%d: column %d (\"%.40s\") may hold uneven positions; name it \"position\" if so, or "
                     "else remove it",
                     table->path, table->header.line, doubtful + 1, table->header.cells[doubtful]);
}

// "From blue by green to red" is a title, and "Blue Green Red map" may be one.
static bool drop_prose_header(ColourTable *table, Error *error) {
    const int *columns = table->columns, width = table->rows[0].end;
    if (!table->header_may_be_prose || table->header.end <= width) return true;
    if (columns[0] >= width || columns[1] >= width || columns[2] >= width) table->header.line = 0;
    return !table->header.line || (columns[0] < columns[1] && columns[1] < columns[2]) ||
           error_set(error, ERROR_USAGE,
                     "%s:%d: this line may be a title, or give the order of the columns; remove it, or leave "
                     "one name for each column",
                     table->path, table->header.line);
}

static bool check_widths(const ColourTable *table, Error *error) {
    for (const TableRow *row = table->rows; row < table->rows + table->count; row++)
        if (row->end > table->header.end)
            return error_set(error, ERROR_USAGE,
                             "%s:%d: more values than the header has columns; with decimal commas, separate "
                             "the values by semicolons",
                             table->path, row->line);
    return true;
}

// ---- Values

static bool read_stops(const ColourTable *table, double *stops, double *full, Error *error) {
    double highest = 0;
    int highest_line = 0, fractions = 0, above_one = 0;
    for (const TableRow *row = table->rows; row < table->rows + table->count; row++)
        for (int i = 0; i < 3; i++, stops++) {
            const char *cell =
                row_cell(row, table->columns[0] == NO_COLUMN ? row->first + i : table->columns[i]);
            if (!cell_number(cell, stops) || *stops < 0 || *stops > BYTE_FULL)
                return error_set(
                    error, ERROR_USAGE,
                    "%s:%d: \"%.40s\" is not a colour value; use numbers from 0 to 1, or from 0 to 255",
                    table->path, row->line, cell);
            if (*stops > highest) highest = *stops, highest_line = row->line;
            fractions += *stops > 0 && *stops < 1;
            above_one += *stops > 1;
        }
    *full = highest <= 1 + 1e-6 ? 1 : BYTE_FULL;
    // One mistyped value above 1 must not make a table of fractions count as bytes, and so come out black.
    return *full == 1 || fractions < above_one ||
           error_set(error, ERROR_USAGE,
                     "%s:%d: %g is above 1, but most values are fractions; use 0 to 1 or 0 to 255 throughout",
                     table->path, highest_line, highest);
}

// Scales them to run from 0 to 1.
static bool read_positions(const ColourTable *table, int column, double *positions, Error *error) {
    for (int i = 0; i < table->count; i++) {
        const char *cell = row_cell(&table->rows[i], column);
        if (!cell_position(cell, &positions[i]) || fabs(positions[i]) > 1e300 ||
            (i > 0 && positions[i] < positions[i - 1]) ||
            (i == table->count - 1 && positions[i] == *positions))
            return error_set(error, ERROR_USAGE,
                             "%s:%d: \"%.40s\" is not the next position; give numbers that rise from the "
                             "first row to the last",
                             table->path, table->rows[i].line, cell);
    }
    double first = positions[0], span = positions[table->count - 1] - first;
    for (int i = 0; i < table->count; i++) positions[i] = (positions[i] - first) / span;
    return true;
}

static void reverse_rows(ColourTable *table) {
    for (TableRow *low = table->rows, *high = low + table->count - 1; low < high; low++, high--) {
        TableRow moved = *low;
        *low = *high;
        *high = moved;
    }
}

static bool blend(ColourTable *table, int position, Colormap *colormap, Error *error) {
    if (position != NO_COLUMN) {
        Trend trend = column_trend(table, position);
        if (trend.falls && !trend.rises) reverse_rows(table);
        if (trend.rises != trend.falls && trend.unevenness < 1e-9) position = NO_COLUMN;
    }
    double *stops = calloc(4 * (size_t)table->count, sizeof *stops), full = 1;
    if (!stops) return error_no_memory(error);
    double *positions = position == NO_COLUMN ? NULL : stops + 3 * table->count;
    bool read = read_stops(table, stops, &full, error) &&
                (!positions || read_positions(table, position, positions, error));
    if (read) *colormap = colormap_from_stops(stops, positions, table->count, full);
    free(stops);
    return read;
}

static bool check_count(const ColourTable *table, Error *error) {
    return table->count >= 2 ||
           error_set(error, ERROR_USAGE,
                     "%s: found %s; a colour map needs at least two rows of red, green and blue", table->path,
                     table->count ? "only one colour" : "no colours");
}

static bool interpret(ColourTable *table, Colormap *colormap, Error *error) {
    int position = NO_COLUMN;
    if (!check_count(table, error) || !drop_prose_header(table, error)) return false;
    bool understood = table->header.line
                          ? check_widths(table, error) && find_named_position(table, &position, error)
                          : take_numbered_header(table, error) && check_count(table, error) &&
                                find_bare_columns(table, &position, error);
    return understood && blend(table, position, colormap, error);
}

bool colormap_read_csv(const char *path, Colormap *colormap, Listener listener, Error *error) {
    Text text = {0};
    ColourTable table = {path};
    bool read = text_read_file(&text, path, MAX_BYTES, ERROR_USAGE, error);
    if (read && (!text_decode(&text) || strlen(text_get(&text)) != text.length))
        read = error_set(error, ERROR_USAGE, "%s is not text; save the colour map as CSV", path);
    text_add(&text, "\n");
    read = read && (!text.failed || error_no_memory(error)) &&
           colour_table_parse(&table, text.bytes, error) && interpret(&table, colormap, error);
    if (read) colour_table_warn_of_skipped(&table, listener);
    free(table.rows);
    text_free(&text);
    return read;
}
