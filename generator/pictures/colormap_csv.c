// A colour map's file: any titles, an optional header, and then a row of numbers for each colour.
#include "generator/pictures/colormap.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_CELLS = 16, CELL_BYTES = 64, POSITION = 3, NO_COLUMN = -1, BYTE_FULL = 255 };

// One line of the file, divided into cells without their quotes and padding.
typedef struct {
    char cells[MAX_CELLS][CELL_BYTES];
    int first, end; // the filled cells lie between these
    int number;     // of the line
    bool is_comment;
} CsvLine;

typedef struct {
    const char *name;
    Error *error;
    char separator;
    CsvLine top;    // the first row of numbers
    CsvLine header; // its number is 0 if there is none
    int columns[4]; // of red, green, blue and the position
    int count;      // of rows so far
    ColourStop *stops;
    int fractions, above_one, line_above_one; // to tell values up to 1 from values up to 255
} CsvTable;

#define refuse(table, line, words, ...)                                                                      \
    error_set((table)->error, ERROR_USAGE, "%s:%d: " words, (table)->name, line, ##__VA_ARGS__)

// Reads the line at *at, and moves on to the next. A cell that is too long is cut short, and read_number then
// refuses it.
static void read_line(const char **at, char separator, CsvLine *line) {
    const char *c = *at + strspn(*at, " "), *end = c + strcspn(c, "\r\n");
    *at = end + (end[0] == '\r' && end[1] == '\n' ? 2 : end[0] != '\0');
    *line = (CsvLine){.number = line->number + 1, .is_comment = c[0] == '#' && isspace((unsigned char)c[1])};
    c += line->is_comment;
    for (int column = 0; c < end && column < MAX_CELLS; column++, c++) {
        char *cell = line->cells[column];
        size_t length = 0;
        c += strspn(c, " ");
        for (bool quoted = false; c < end && (quoted || *c != separator); c++) {
            quoted ^= *c == '"';
            if (*c != '"' && length + 1 < CELL_BYTES) cell[length++] = *c;
        }
        while (length > 0 && isspace((unsigned char)cell[length - 1])) cell[--length] = '\0';
        if (length && !line->end) line->first = column;
        if (length) line->end = column + 1;
    }
}

// A comma within a cell is a decimal mark.
static bool read_number(const char *cell, const char *unit, double *number) {
    char digits[CELL_BYTES] = {0}, *end = NULL;
    for (size_t i = 0; cell[i]; i++) digits[i] = cell[i] == ',' ? '.' : cell[i];
    *number = strtod(digits, &end);
    return end != digits && !digits[CELL_BYTES - 2] && strcmp(end + strspn(end, " "), unit) == 0 &&
           fabs(*number) < 1e300;
}

static bool is_row(const CsvLine *line) {
    int numbers = 0;
    for (int column = line->first; column < line->end; column++)
        numbers += read_number(line->cells[column], "", &(double){0});
    return numbers >= 3 && !line->is_comment;
}

// The first line that has three numbers gives the separator. Semicolons and tabs are tried before commas,
// which beside them are decimal marks.
static bool find_top_row(CsvTable *table, const char *text) {
    for (int number = 0; *text; number++) {
        const char *next = text;
        for (const char *separator = ";\t, "; *separator; separator++) {
            next = text;
            table->top.number = number;
            read_line(&next, table->separator = *separator, &table->top);
            if (is_row(&table->top)) return true;
        }
        text = next;
    }
    return error_set(table->error, ERROR_USAGE,
                     "%s: found no colours; give rows of red, green and blue, such as 0,51,255", table->name);
}

// Patterns for the names of columns. Anything but a letter may follow a name, as in "red (0-255)". Of "Grün",
// only "Gr" is ASCII.
#define NAMED(names) "@(" names ")?([!a-z]*)"
#define COLOUR(names) "?(rgb)*([#_.])" NAMED(names)
#define POSITIONS NAMED("position|pos|x|t|scalar|stop|offset|value|location|level|percent")
#define IGNORED NAMED("a|alpha|o|opacity|id|index")

static bool matches(const char *cell, const char *pattern) {
    return fnmatch(pattern, cell, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static bool find_colour_columns(const CsvLine *line, int columns[3]) {
    static const char *const names[] = {COLOUR("r|red|rot|rouge"), COLOUR("g|green|gr|vert"),
                                        COLOUR("b|blue|blau|bleu")};
    for (int colour = 0; colour < 3; colour++) {
        int found = 0;
        for (int column = line->first; column < line->end; column++)
            if (matches(line->cells[column], names[colour])) found++, columns[colour] = column;
        if (found != 1) return false;
    }
    return true;
}

// Any further column that holds numbers must say what they are.
static bool read_header(CsvTable *table, const CsvLine *line) {
    table->header = *line;
    for (int column = line->first; column < line->end; column++) {
        const char *name = line->cells[column], *value = table->top.cells[column];
        if (column == table->columns[0] || column == table->columns[1] || column == table->columns[2] ||
            matches(name, IGNORED) || !isdigit((unsigned char)value[strspn(value, "+-.,")]))
            continue;
        if (!matches(name, POSITIONS) || table->columns[POSITION] != NO_COLUMN)
            return refuse(table, line->number,
                          "cannot tell what the column \"%s\" holds; name it position or alpha, or remove it",
                          name);
        table->columns[POSITION] = column;
    }
    return true;
}

static bool has_shape_of_row(const CsvTable *table, const CsvLine *line) {
    return line->end == table->top.end && line->end - line->first >= 3;
}

// A line above the first row. One that might be a colour or an unknown header must not pass for a title.
static bool read_heading(CsvTable *table, const CsvLine *line) {
    int columns[3];
    bool names_colours = find_colour_columns(line, columns);
    if (names_colours && !table->header.number && (table->separator != ' ' || line->end == table->top.end)) {
        memcpy(table->columns, columns, sizeof columns);
        return read_header(table, line);
    }
    const char *start = line->cells[line->first];
    double number = 0;
    bool is_value = strcasecmp(start, "nan") == 0 || (read_number(start, "", &number) && number <= BYTE_FULL);
    bool is_divided = table->separator != ' ' && has_shape_of_row(table, line);
    bool gives_order =
        names_colours && !table->header.number && (columns[0] > columns[1] || columns[1] > columns[2]);
    bool is_title = line->is_comment || !(is_value || is_divided || table->header.number);
    return (is_title && !gives_order) || refuse(table, line->number,
                                                "this line is neither a colour nor a header that names the "
                                                "columns r, g and b; correct or remove it");
}

static bool read_row(CsvTable *table, const CsvLine *line) {
    bool has_header = table->header.number;
    if (has_header && line->end > table->header.end)
        return refuse(table, line->number,
                      "more values than the header has columns; with decimal commas, separate the values by "
                      "semicolons");
    int width = line->end - line->first;
    if (!has_header && (line->first != table->top.first || line->end != table->top.end || width > 4))
        return refuse(
            table, line->number,
            "expected red, green and blue, but found %d values; give every row the same three or four",
            width);
    ColourStop *stop = &table->stops[table->count];
    for (int colour = 0; colour < 3; colour++) {
        const char *cell = line->cells[table->columns[colour]];
        double *value = &stop->colour[colour];
        if (!read_number(cell, "", value) || *value < 0 || *value > BYTE_FULL)
            return refuse(table, line->number,
                          "\"%s\" is not a colour value; use numbers from 0 to 1, or from 0 to 255", cell);
        table->fractions += *value > 0 && *value < 1;
        if (*value > 1 + 1e-6 && table->above_one++ == 0) table->line_above_one = line->number;
    }
    stop->position = table->count++;
    if (table->columns[POSITION] == NO_COLUMN) return true;
    const char *cell = line->cells[table->columns[POSITION]];
    bool is_percent = read_number(cell, "%", &stop->position);
    if (is_percent) stop->position /= 100;
    return ((is_percent || read_number(cell, "", &stop->position)) &&
            (table->count == 1 || stop->position >= stop[-1].position)) ||
           refuse(table, line->number,
                  "\"%s\" is not the next position; give numbers that rise from the first row to the last",
                  cell);
}

static bool read_lines(CsvTable *table, const char *text) {
    for (CsvLine line = {0}; *text;) {
        read_line(&text, table->separator, &line);
        // A line that starts with # is a comment, unless it looks like a row with a spreadsheet's #N/A in it.
        line.is_comment |= line.cells[0][0] == '#' && !has_shape_of_row(table, &line) && !is_row(&line);
        if (line.end == 0 || (line.is_comment && table->count)) continue;
        if (!(line.number < table->top.number ? read_heading : read_row)(table, &line)) return false;
    }
    return true;
}

// Without a header, a fourth column is taken for opacity, unless the first could hold positions.
static bool check_bare_columns(const CsvTable *table) {
    const double *top = table->stops[0].colour;
    if (top[0] == 0 && top[1] == 1 && top[2] == 2)
        return refuse(
            table, table->top.number,
            "this line may be a colour, or the header that pandas writes; add a header that names the "
            "columns r, g and b, in its place or above it");
    bool rises = true, falls = true;
    for (const ColourStop *stop = table->stops + 1; stop < table->stops + table->count; stop++) {
        rises &= stop->colour[0] >= stop[-1].colour[0];
        falls &= stop->colour[0] <= stop[-1].colour[0];
    }
    return table->top.end - table->top.first == 3 || rises == falls ||
           refuse(
               table, table->top.number,
               "cannot tell which of the four columns are the colour; add a header that names them, such as "
               "r,g,b,a or position,r,g,b");
}

static bool check_whole(const CsvTable *table) {
    if (table->count < 2)
        return refuse(table, table->top.number, "found only one colour; a colour map needs at least two");
    if (!table->header.number && !check_bare_columns(table)) return false;
    if (table->stops[0].position == table->stops[table->count - 1].position)
        return refuse(table, table->top.number, "all the positions are equal; give numbers that rise");
    // One mistyped value must not make a table of fractions count as bytes, and so come out black.
    return !table->above_one || table->fractions < table->above_one ||
           refuse(table, table->line_above_one,
                  "a value is above 1, but most are fractions; use 0 to 1 or 0 to 255 throughout");
}

bool colormap_parse(Text *text, const char *name, Colormap *colormap, Error *error) {
    CsvTable table = {name, error};
    if (!text_accept(text, name, error) || !find_top_row(&table, text_get(text))) return false;
    memcpy(table.columns, (int[]){table.top.first, table.top.first + 1, table.top.first + 2, NO_COLUMN},
           sizeof table.columns);
    SCOPED(memory_free)
    ColourStop *stops = memory_allocate(text->length / strlen("0,0,0") + 2, sizeof *stops, error);
    table.stops = stops;
    if (!stops || !read_lines(&table, text_get(text)) || !check_whole(&table)) return false;
    *colormap = colormap_from_stops(stops, table.count, table.above_one ? BYTE_FULL : 1);
    return true;
}
