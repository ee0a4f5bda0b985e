// A scan that blanks comments and trailing commas, notes lines, and finds what cJSON would let pass.
#include "generator/config/json.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

enum { MAX_NESTING = 32, LAST_LINE = INT_MAX >> MARK_BITS };

typedef struct {
    char *at, *end;
    const char *name;
    Error *error;
    int line, depth;
    int *value_lines, value_count;
    char *comma; // the latest token, if it was a comma after a value
    bool after_value;
} Scan;

static bool fail(const Scan *scan, const char *message) {
    return error_set(scan->error, ERROR_USAGE, "%s:%d: %s", scan->name, scan->line, message);
}

static bool starts(const Scan *scan, const char *prefix) {
    return strncmp(scan->at, prefix, strlen(prefix)) == 0;
}

static bool ends_line(const char *at) {
    return at[0] == '\n' || (at[0] == '\r' && at[1] != '\n');
}

static void blank_until(Scan *scan, const char *stop) {
    for (; scan->at < stop; scan->at++) {
        bool ends = ends_line(scan->at);
        scan->line += ends && scan->line < LAST_LINE;
        *scan->at = ends ? '\n' : ' ';
    }
}

static bool is_good_escape(const char *at) {
    if (at[1] != 'u') return at[1] && strchr("\"\\/bfnrt", at[1]);
    return strspn(at + 2, "0123456789abcdefABCDEF") >= 4 && strncmp(at + 2, "0000", 4) != 0;
}

static bool scan_string(Scan *scan) {
    const char *start = scan->at++;
    for (; *scan->at != '"'; scan->at += *scan->at == '\\' ? 2 : 1) {
        if (!*scan->at || *scan->at == '\n' || *scan->at == '\r')
            return fail(scan, "a string is not closed on its line; end it with \"");
        if (*scan->at == '\\' && !is_good_escape(scan->at))
            return fail(scan, "a string has a bad escape; write a backslash as \\\\, or use / in paths");
    }
    scan->at++;
    return text_is_utf8(start, (size_t)(scan->at - start)) ||
           fail(scan, "a string is not UTF-8; save the file with that encoding");
}

static bool scan_token(Scan *scan) {
    char token = *scan->at, *comma = scan->comma;
    scan->comma = token == ',' && scan->after_value ? scan->at : NULL;
    scan->after_value = !strchr("[{,:", token);
    if (token == ':' && scan->value_count) scan->value_count--; // that string was a key
    if (!strchr("]},:", token)) scan->value_lines[scan->value_count++] = scan->line;
    if (token == '"') return scan_string(scan);
    if (token == ']' || token == '}') {
        scan->depth--;
        if (comma) *comma = ' ';
    }
    if ((token == '[' || token == '{') && ++scan->depth > MAX_NESTING)
        return fail(scan, "nested more than 32 deep; no config needs that");
    scan->at++;
    if (!strchr("[]{},:", token))
        while (isalnum((unsigned char)*scan->at) || (*scan->at && strchr("+-.", *scan->at))) scan->at++;
    return true;
}

static bool scan_all(Scan *scan) {
    while (scan->at < scan->end) {
        if (starts(scan, "//") || starts(scan, "#")) {
            blank_until(scan, scan->at + strcspn(scan->at, "\r\n"));
        } else if (starts(scan, "/*")) {
            const char *close = strstr(scan->at + 2, "*/");
            if (!close) return fail(scan, "a comment is not closed; end it with */");
            blank_until(scan, close + 2);
        } else if (starts(scan, "\xc2\xa0")) { // a no-break space, as pasted from a web page
            blank_until(scan, scan->at + 2);
        } else if ((unsigned char)*scan->at <= ' ') {
            blank_until(scan, scan->at + 1);
        } else if (!scan_token(scan)) {
            return false;
        }
    }
    return scan->value_count ||
           error_set(scan->error, ERROR_USAGE,
                     "%s: the config is empty; it needs at least \"samples\" and \"families\"", scan->name);
}

static void report_syntax(Scan *scan, const char *text, const char *at, bool after_end) {
    const char *start = text;
    scan->line = 1;
    for (const char *c = text; c < at; c++)
        if (*c == '\n') {
            scan->line++;
            start = c + 1;
        }
    if (at - start > 24) start = at - 24;
    while (*start == ' ' || (*start & 0xc0) == 0x80) start++;
    int length = (int)strcspn(start, "\n");
    if (length > 60) length = 60;
    while (length && (start[length - 1] == ' ' || (start[length] & 0xc0) == 0x80)) length--;
    if (after_end)
        error_write(scan->error, ERROR_USAGE,
                    "%s:%d: there is text after the config's end, in `%.*s`; remove it, or a brace that "
                    "closes too early",
                    scan->name, scan->line, length, start);
    else if (scan->depth > 0 && (!*at || !at[1 + strspn(at + 1, " \n")]))
        (void)fail(scan, "the config ends with a bracket still open; close it");
    else
        error_write(scan->error, ERROR_USAGE,
                    "%s:%d: not JSON, in `%.*s`; keys and words need straight double quotes, items need "
                    "commas between them, and numbers look like 0.5 or 1e-3",
                    scan->name, scan->line, length, start);
}

static void assign_lines(cJSON *node, const Scan *scan, int *next) {
    node->valueint = (*next < scan->value_count ? scan->value_lines[(*next)++] : scan->line) << MARK_BITS;
    for (cJSON *child = node->child; child; child = child->next) assign_lines(child, scan, next);
}

cJSON *json_parse(Text *text, const char *name, Error *error) {
    text_add(text, "");
    if (text->failed) return error_write_no_memory(error), NULL;
    SCOPED(memory_free) int *lines = memory_allocate(text->length + 1, sizeof *lines, error);
    Scan scan = {text->bytes, text->bytes + text->length, name, error, .line = 1, .value_lines = lines};
    if (!lines || !scan_all(&scan)) return NULL;
    const char *stop = text->bytes;
    cJSON *root = cJSON_ParseWithOpts(text->bytes, &stop, false);
    if (root) stop += strspn(stop, " \n");
    if (root && !*stop) return assign_lines(root, &scan, &(int){0}), root;
    report_syntax(&scan, text->bytes, stop, root != NULL);
    cJSON_Delete(root);
    return NULL;
}
