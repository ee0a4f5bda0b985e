// A line that may be a colour becomes a row, and is refused later if it is a bad one. A title or comment that
// only has the shape of one is skipped with a warning.
#include "generator/pictures/colormap_table.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

// Semicolons and tabs come first, because the commas beside them are decimal marks.
static const char separators[SEPARATOR_KINDS + 1] = ";|\t, ";

const char *row_cell(const TableRow *row, int column) {
    return column < row->end ? row->cells[column] : "";
}

static const char number_marks[] = "0123456789.,eE+-";

// Returns what follows the number, or NULL if the cell begins with none.
static const char *after_number(const char *cell, double *number) {
    char digits[64], *end = NULL;
    size_t length = strspn(cell, number_marks);
    if (length >= sizeof digits) return NULL;
    for (size_t i = 0; i < length; i++) digits[i] = cell[i] == ',' ? '.' : cell[i];
    digits[length] = '\0';
    *number = strtod(digits, &end);
    return end == digits ? NULL : cell + (end - digits);
}

bool cell_number(const char *cell, double *number) {
    const char *rest = after_number(cell, number);
    return rest && !*rest;
}

bool cell_position(const char *cell, double *number) {
    const char *rest = after_number(cell, number);
    if (!rest || !*rest) return rest != NULL;
    *number /= 100;
    return strcmp(rest + strspn(rest, " \xc2\xa0"), "%") == 0;
}

bool cell_leading_number(const char *cell, double *number) {
    return cell_position(cell, number) || after_number(cell, number);
}

// Also of quotes, no-break spaces, and the comma of "1,<tab>2".
static char *cell_trim(char *cell) {
    static const char padding[] = " \t,\"'\xc2\xa0";
    size_t length = strlen(cell);
    while (length > 0 && strchr(padding, cell[length - 1])) cell[--length] = '\0';
    while (*cell && *cell != ',' && strchr(padding, *cell)) cell++;
    return cell;
}

// "R", "Red", "red (0-255)" and "RGB_r" all name red.
static bool cell_names(const char *cell, const char *colour) {
    if (strncasecmp(cell, "rgb", 3) == 0) cell += 3;
    cell += strspn(cell, "#_ .");
    size_t letters = 0;
    while (isalpha((unsigned char)cell[letters])) letters++;
    return (letters == 1 || letters == strlen(colour)) && strncasecmp(cell, colour, letters) == 0;
}

// What stands where a value should: #ff8000, nan, or a spreadsheet's #N/A or #DIV/0!.
static bool cell_is_failed_value(const char *cell) {
    if (cell[0] != '#') return strcasecmp(cell, "nan") == 0 || strcmp(cell, "NA") == 0;
    size_t digits = strspn(cell + 1, "0123456789abcdefABCDEF");
    return ((digits == 6 || digits == 8) && !cell[1 + digits]) ||
           (!strchr(cell, ' ') && strpbrk(cell, "/!?"));
}

// ---- Rows

static TableRow row_split(char *line, char separator) {
    TableRow row = {.separator = separator};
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

static int row_numbers(const TableRow *row) {
    int count = 0;
    double number = 0;
    for (int column = row->first; column < row->end; column++)
        count += cell_number(row->cells[column], &number);
    return count;
}

static bool row_names_colours(const TableRow *row, int columns[3]) {
    static const char *const colours[] = {"red", "green", "blue"};
    for (int i = 0; i < 3; i++) {
        columns[i] = row->first;
        while (columns[i] < row->end && !cell_names(row->cells[columns[i]], colours[i])) columns[i]++;
        if (columns[i] == row->end) return false;
    }
    return true;
}

// A label may hold any mark, so the separator is the first that gives three numbers or a header. Failing
// that, it is the first that divides the line at all. Spaces come last, and divide no cell of another
// separator.
static char find_separator(const char *line, char *scratch) {
    char dividing = '\0';
    for (const char *mark = separators; *mark; mark++) {
        memcpy(scratch, line, strlen(line) + 1);
        TableRow row = row_split(scratch, *mark);
        int columns[3];
        if (*mark == ' ' && dividing && row.end > 3) break;
        if (row_numbers(&row) >= 3 || row_names_colours(&row, columns)) return *mark;
        bool at_ends_only = *mark == '\t' && row.end - row.first < 2;
        if (!dividing && !at_ends_only && (row.end > 1 || strchr(line, *mark))) dividing = *mark;
    }
    return dividing ? dividing : ' ';
}

static bool row_may_be_colour(const TableRow *row) {
    int numeric = 0, hashes = 0;
    for (int column = row->first; column < row->end; column++) {
        const char *cell = row->cells[column];
        numeric += isdigit((unsigned char)cell[strspn(cell, "+-.([{")]) != 0;
        hashes += *cell && !cell[strspn(cell, "#")]; // how a spreadsheet shows a number that is too wide
    }
    const char *first = row->cells[row->first];
    double number = 0;
    if (row_numbers(row) >= 2 || cell_is_failed_value(first) || hashes >= 3) return true;
    if (cell_number(first, &number)) return number <= BYTE_FULL; // a larger one is a year, or a count of rows
    return first[0] != '#' && numeric >= 2;
}

// Under a header: units such as (0-255) or [-], or a rule such as |---|---|---|. A label would make it a
// colour that lacks its values.
static bool row_is_decoration(const TableRow *row) {
    for (int column = row->first; column < row->end; column++) {
        const char *cell = row->cells[column];
        bool is_rule = !cell[strspn(cell, "-=:")], is_range = strstr(cell, "0-") || strstr(cell, "0..");
        bool is_unit = strchr("([", cell[0]) && !strpbrk(cell, "0123456789");
        if (!is_rule && !is_range && !is_unit) return false;
    }
    return true;
}

// ---- Lines

static bool add_row(ColourTable *table, const TableRow *row, Error *error) {
    if (table->count == table->capacity) {
        int capacity = 2 * table->capacity + 256;
        TableRow *rows = realloc(table->rows, (size_t)capacity * sizeof *rows);
        if (!rows) return error_no_memory(error);
        table->rows = rows;
        table->capacity = capacity;
    }
    table->rows[table->count++] = *row;
    return true;
}

static int separator_kind(const TableRow *row) {
    return (int)(strchr(separators, row->separator) - separators);
}

static void note_skipped(ColourTable *table, const TableRow *row) {
    bool has_value = false;
    for (int column = row->first; column < row->end; column++) {
        double number = 0;
        has_value |= cell_number(row->cells[column], &number) && number <= BYTE_FULL;
    }
    Skipped *skipped = &table->skipped[separator_kind(row)][row->end - row->first];
    if (has_value && skipped->count++ == 0) skipped->first_line = row->line;
}

static bool add_line(ColourTable *table, char *line, int number, char *scratch, Error *error) {
    char *start = line + strspn(line, " \t");
    bool remark = start[0] == '#' && isspace((unsigned char)start[1]);
    if (remark) line = start + 1; // NumPy writes its header as a remark
    if (strncmp(start, "```", 3) == 0) return true;
    bool open_quote = false;
    for (const char *at = line; *at; at++) open_quote ^= *at == '"';
    char separator = find_separator(line, scratch);
    TableRow row = row_split(line, separator);
    row.line = number;
    if (row.end == 0) return true;
    int columns[3];
    if (!table->count && row_numbers(&row) < 2 && row_names_colours(&row, columns)) {
        table->header = row;
        table->header_may_be_prose = separator == ' ';
        memcpy(table->columns, columns, sizeof columns);
        return true;
    }
    if (remark) {
        note_skipped(table, &row);
        return true;
    }
    if (table->header.line && open_quote && row_numbers(&row) < 3 && start[0] != '#')
        return error_set(error, ERROR_USAGE, "%s:%d: a quote is left open; keep each row on one line",
                         table->path, number);
    if (table->count && strcasecmp(row.cells[row.first], "total") == 0)
        return error_set(error, ERROR_USAGE, "%s:%d: a total is no colour; remove this row", table->path,
                         number);
    if (!table->count && table->header.line && row_is_decoration(&row)) return true;
    if (row_may_be_colour(&row)) return add_row(table, &row, error);
    bool is_comment = row.cells[row.first][0] == '#';
    bool is_title = !table->count &&
                    (!table->header.line || (table->header_may_be_prose && row.end != table->header.end));
    if (!is_comment && !is_title) return add_row(table, &row, error);
    note_skipped(table, &row);
    return true;
}

bool colour_table_parse(ColourTable *table, char *text, Error *error) {
    char *scratch = malloc(strlen(text) + 1);
    bool parsed = scratch || error_no_memory(error);
    for (int number = 1; parsed && *text; number++) {
        char *line = text, *end = text + strcspn(text, "\r\n");
        text = end + (end[0] == '\r' && end[1] == '\n' ? 2 : end[0] != '\0');
        *end = '\0';
        parsed = add_line(table, line, number, scratch, error);
    }
    free(scratch);
    return parsed;
}

// From three cells up, since a row's label may be the # itself, and its other columns may be empty.
void colour_table_warn_of_skipped(const ColourTable *table, Listener listener) {
    const TableRow *top = &table->rows[0];
    int width = table->header.line && table->header.end > top->end ? table->header.end : top->end;
    Skipped all = {0};
    for (int cells = 3; cells <= width; cells++) {
        Skipped some = table->skipped[separator_kind(top)][cells];
        if (some.count && (!all.count || some.first_line < all.first_line)) all.first_line = some.first_line;
        all.count += some.count;
    }
    if (all.count)
        listener_tell(
            listener, NOTICE_WARNING,
            "%s:%d: this line looks like a colour, but is skipped as a title or comment (%d such in "
            "all); correct or remove it, and put quotes around a label that begins with #",
            table->path, all.first_line, all.count);
}
