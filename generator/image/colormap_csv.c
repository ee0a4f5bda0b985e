// Colour maps from tables of red, green and blue, as people and spreadsheets save them.
#include "generator/base/text.h"
#include "generator/image/colormap.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_COLUMNS = 16, MAX_BYTES = 4 << 20, BYTE_FULL = 255 };

typedef struct {
    char *cells[MAX_COLUMNS];
    int first, end; // the cells that are filled lie between these
} Row;

typedef struct {
    const char *path;
    int line;
    bool has_header;
    int columns[3]; // of red, green and blue
    int width;      // cells of the header
    double *stops;
    int count;
    double highest;
    int highest_line;
} Table;

// Semicolons and tabs come first, because the commas beside them are decimal marks.
static char line_separator(const char *line) {
    line += strspn(line, " \t");
    size_t length = strlen(line);
    while (length > 0 && isspace((unsigned char)line[length - 1])) length--;
    for (const char *mark = ";|\t,"; *mark; mark++)
        if (strchrnul(line, *mark) < line + length) return *mark;
    return ' ';
}

// Also of quotes, no-break spaces, and the comma of "1,<tab>2".
static char *cell_trim(char *cell) {
    static const char padding[] = " \t,\"'\xc2\xa0";
    size_t length = strlen(cell);
    while (length > 0 && strchr(padding, cell[length - 1])) cell[--length] = '\0';
    while (*cell && *cell != ',' && strchr(padding, *cell)) cell++;
    return cell;
}

static Row row_split(char *line) {
    Row row = {0};
    char separator = line_separator(line);
    for (int column = 0; line && column < MAX_COLUMNS; column++) {
        if (separator == ' ') line += strspn(line, " ");
        char *cell = line;
        for (bool quoted = false; *line && (quoted || *line != separator); line++) quoted ^= *line == '"';
        if (*line)
            *line++ = '\0';
        else
            line = NULL;
        row.cells[column] = cell_trim(cell);
        if (*row.cells[column] && row.end == 0) row.first = column;
        if (*row.cells[column]) row.end = column + 1;
    }
    return row;
}

static bool cell_number(const char *cell, double *number) {
    char digits[64], *end = NULL;
    size_t length = strlen(cell);
    if (length == 0 || length >= sizeof digits || strspn(cell, "0123456789.,eE+-") != length) return false;
    for (size_t i = 0; i <= length; i++) digits[i] = cell[i] == ',' ? '.' : cell[i];
    *number = strtod(digits, &end);
    return *end == '\0';
}

// A spreadsheet's #N/A or #DIV/0!, which must not pass for a comment.
static bool cell_is_error(const char *cell) {
    return cell[0] == '#' && !strchr(cell, ' ') && strpbrk(cell, "/!?");
}

// "R", "Red", "red (0-255)" and "RGB_r" all name red.
static bool cell_names(const char *cell, const char *colour) {
    if (strncasecmp(cell, "rgb", 3) == 0) cell += 3;
    cell += strspn(cell, "#_ .");
    size_t letters = 0;
    while (isalpha((unsigned char)cell[letters])) letters++;
    return (letters == 1 || letters == strlen(colour)) && strncasecmp(cell, colour, letters) == 0;
}

static void table_try_header(Table *table, const Row *row) {
    static const char *const colours[] = {"red", "green", "blue"};
    int columns[3];
    for (int i = 0; i < 3; i++) {
        columns[i] = row->first;
        while (columns[i] < row->end && !cell_names(row->cells[columns[i]], colours[i])) columns[i]++;
        if (columns[i] == row->end) return;
    }
    table->has_header = true;
    table->width = row->end;
    memcpy(table->columns, columns, sizeof columns);
}

static int row_numbers(const Row *row) {
    int count = 0;
    double number = 0;
    for (int column = row->first; column < row->end; column++)
        count += cell_number(row->cells[column], &number);
    return count;
}

static bool table_add_colour(Table *table, const Row *row, Error *error) {
    if (!table->has_header && row->end - row->first != 3)
        return error_set(error, ERROR_USAGE,
                         "%s:%d: expected red, green and blue, but found %d values; give three a row, or a "
                         "header that names the columns r, g and b",
                         table->path, table->line, row->end - row->first);
    if (table->has_header && row->end > table->width)
        return error_set(error, ERROR_USAGE,
                         "%s:%d: more values than the header has columns; with decimal commas, separate the "
                         "values by semicolons",
                         table->path, table->line);
    for (int i = 0; i < 3; i++) {
        int column = table->has_header ? table->columns[i] : row->first + i;
        const char *cell = column < row->end ? row->cells[column] : "";
        double *value = &table->stops[3 * table->count + i];
        if (!cell_number(cell, value) || *value < 0 || *value > BYTE_FULL)
            return error_set(
                error, ERROR_USAGE,
                "%s:%d: \"%.40s\" is not a colour value; use numbers from 0 to 1, or from 0 to 255",
                table->path, table->line, cell);
        if (*value > table->highest) table->highest = *value, table->highest_line = table->line;
    }
    table->count++;
    return true;
}

static bool table_add_line(Table *table, char *line, Error *error) {
    char *start = line + strspn(line, " \t\"");
    bool remark = start[0] == '#' && isspace((unsigned char)start[1]);
    Row row = row_split(remark ? start + 1 : line); // NumPy writes its header as a remark
    if (row.end == 0) return true;
    bool words = remark || (row_numbers(&row) < 2 && !cell_is_error(row.cells[row.first]));
    bool comment = remark || (words && row.cells[row.first][0] == '#');
    if (table->count == 0 && words) { // a title or the header
        table_try_header(table, &row);
        return true;
    }
    return comment || table_add_colour(table, &row, error);
}

static bool table_parse(Table *table, char *text, Error *error) {
    while (*text) {
        char *line = text, *end = text + strcspn(text, "\r\n");
        text = end + (end[0] == '\r' && end[1] == '\n' ? 2 : end[0] != '\0');
        *end = '\0';
        table->line++;
        if (!table_add_line(table, line, error)) return false;
    }
    return table->count >= 2 ||
           error_set(error, ERROR_USAGE,
                     "%s: found %s; a colour map needs at least two rows of red, green and blue", table->path,
                     table->count ? "only one colour" : "no colours");
}

// One slip in a table of fractions must not turn it into a black one of bytes.
static bool table_full_value(const Table *table, double *full, Error *error) {
    *full = table->highest <= 1 + 1e-6 ? 1 : BYTE_FULL;
    int fractions = 0, above_one = 0;
    for (int i = 0; i < 3 * table->count; i++) {
        fractions += table->stops[i] > 0 && table->stops[i] < 1;
        above_one += table->stops[i] > 1;
    }
    return *full == 1 || fractions < above_one ||
           error_set(error, ERROR_USAGE,
                     "%s:%d: %g is above 1, but most values are fractions; use 0 to 1 or 0 to 255 throughout",
                     table->path, table->highest_line, table->highest);
}

static bool colormap_parse(const char *path, Text *text, Colormap *colormap, Error *error) {
    if (!text_decode(text) || strlen(text_get(text)) != text->length)
        return error_set(error, ERROR_USAGE, "%s is not text; save the colour map as CSV", path);
    text_add(text, "\n");
    // Every value takes a digit and a separator at least.
    Table table = {.path = path, .stops = calloc(text->length / 2 + 3, sizeof(double))};
    double full = 1;
    bool parsed = ((table.stops && !text->failed) || error_no_memory(error)) &&
                  table_parse(&table, text->bytes, error) && table_full_value(&table, &full, error);
    if (parsed) *colormap = colormap_from_stops(table.stops, table.count, full);
    free(table.stops);
    return parsed;
}

bool colormap_read_csv(const char *path, Colormap *colormap, Error *error) {
    Text text = {0};
    bool read = text_read_file(&text, path, MAX_BYTES, ERROR_USAGE, error) &&
                colormap_parse(path, &text, colormap, error);
    text_free(&text);
    return read;
}
