// A growing string. Start from a zeroed Text; running out of memory sets `failed`, to be checked once.
#ifndef WAVEGEN_TEXT_H
#define WAVEGEN_TEXT_H

#include "kernels/core/error.h"

#include <stddef.h>

// Zeroed memory, or NULL with the error set. `SCOPED(memory_free) double *values = memory_allocate(...);`
// frees it where its scope ends.
void *memory_allocate(size_t count, size_t size, Error *error);

typedef struct {
    char *bytes;
    size_t length, capacity;
    bool failed;
} Text;

const char *text_get(const Text *text); // never NULL
char *text_take(Text *text);            // the caller frees it; NULL if the text failed
void text_cut(Text *text, size_t length);
void text_free(Text *text);

void text_add(Text *text, const char *string);
void text_add_bytes(Text *text, const char *bytes, size_t length);
void text_printf(Text *text, const char *format, ...) PRINTF_LIKE(2, 3);

// As JSON, which YAML reads too: a quoted string; the fewest digits that read back exactly; a list.
void text_add_quoted(Text *text, const char *string);
void text_add_number(Text *text, double number);
void text_add_numbers(Text *text, const double *numbers, int count);

// For people: "4.02 GB", "3 min 20 s".
typedef struct {
    char text[32];
} Label;
Label label_printf(const char *format, ...) PRINTF_LIKE(1, 2); // cut to fit
Label label_bytes(double bytes);
Label label_seconds(double seconds);
static inline Label label_count(long long count, const char *noun) {
    return label_printf("%lld %s%s", count, noun, count == 1 ? "" : "s");
}

// Appends a whole file of at most `limit` bytes.
bool text_read_file(Text *text, const char *path, size_t limit, ErrorKind kind, Error *error);
// For a file that a user saved: drops a BOM, and refuses (ERROR_USAGE) zero bytes, which UTF-16 and binary
// files have.
bool text_accept(Text *text, const char *name, Error *error);

enum { NOT_UTF8 = -1 };
// Takes one character off a text that is not empty, and returns its code. `end` may be NULL for a C string.
int utf8_next(const char **at, const char *end);
bool text_is_utf8(const char *bytes, size_t length);

#endif
