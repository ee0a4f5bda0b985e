#include "generator/base/text.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *memory_allocate(size_t count, size_t size, Error *error) {
    void *memory = calloc(count ? count : 1, size);
    if (!memory) error_write_no_memory(error);
    return memory;
}

const char *text_get(const Text *text) {
    return text->bytes ? text->bytes : "";
}

char *text_take(Text *text) {
    text_add(text, "");
    if (text->failed) text_free(text);
    char *bytes = text->bytes;
    *text = (Text){0};
    return bytes;
}

void text_cut(Text *text, size_t length) {
    if (length >= text->length) return;
    text->length = length;
    text->bytes[length] = '\0';
}

void text_free(Text *text) {
    free(text->bytes);
    *text = (Text){0};
}

static bool reserve(Text *text, size_t more) {
    if (text->failed) return false;
    if (text->bytes && text->length + more < text->capacity) return true;
    size_t capacity = 2 * text->capacity + more + 256;
    char *bytes = realloc(text->bytes, capacity);
    text->failed = !bytes;
    if (!bytes) return false;
    text->bytes = bytes;
    text->capacity = capacity;
    return true;
}

void text_add_bytes(Text *text, const char *bytes, size_t length) {
    if (!reserve(text, length)) return;
    memcpy(text->bytes + text->length, bytes, length);
    text->length += length;
    text->bytes[text->length] = '\0';
}

void text_add(Text *text, const char *string) {
    text_add_bytes(text, string, strlen(string));
}

void text_printf(Text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *string = NULL;
    int length = vasprintf(&string, format, arguments);
    va_end(arguments);
    text->failed |= length < 0;
    if (length < 0) return;
    text_add_bytes(text, string, (size_t)length);
    free(string);
}

void text_add_quoted(Text *text, const char *string) {
    text_add(text, "\"");
    for (const char *at = string, *plain = string;; at++) {
        unsigned char byte = (unsigned char)*at;
        if (byte >= 0x20 && byte != 0x7f && byte != '"' && byte != '\\') continue;
        text_add_bytes(text, plain, (size_t)(at - plain));
        if (!byte) break;
        text_printf(text, byte == '"' || byte == '\\' ? "\\%c" : "\\u%04x", byte);
        plain = at + 1;
    }
    text_add(text, "\"");
}

// Rounds a number from 1e-15 to 1e15 to the fewest of 15, 16 or 17 digits that read back as it. The result is
// digits / 10^*places. With the number as m 2^e, its product with 10^k is m 5^k / 2^(-e - k), which 128 bits
// hold exactly, and the next double lies 5^k away in that numerator.
static uint64_t round_to_digits(double number, int *places) {
    int exponent = 0;
    uint64_t mantissa = (uint64_t)(int64_t)(frexp(number, &exponent) * 0x1p53), digits = 0;
    *places = 31 - (int)(exponent * 0.30102999566398120 + 15); // gives 16 or 17 digits
    __int128 gap = 1;
    for (int k = 0; k < *places; k++) gap *= 5;
    int shift = 53 - exponent - *places;
    if ((mantissa * gap) >> shift < 10000000000000000) gap *= 5, shift--, ++*places;
    __int128 exact = mantissa * gap;
    for (uint64_t unit = 100; unit > 0; unit /= 10) {
        digits = (uint64_t)(exact >> shift) / unit * unit;
        __int128 step = (__int128)unit << shift, error = exact - ((__int128)digits << shift);
        if (2 * error > step || (2 * error == step && digits / unit % 2)) digits += unit, error -= step;
        // Just below a power of two, the doubles lie twice as close.
        if (-2 * error < gap && (mantissa == UINT64_C(1) << 52 ? 4 : 2) * error < gap) break;
    }
    return digits;
}

// As printf's %g, in a tenth of its time. Every sample records dozens of numbers.
static void add_usual_number(Text *text, double number) {
    int places = 0, count = 0;
    uint64_t digits =
        number == (double)(int64_t)number ? (uint64_t)fabs(number) : round_to_digits(fabs(number), &places);
    for (; places > 0 && digits % 10 == 0; places--) digits /= 10;
    char buffer[48], *end = buffer + sizeof buffer, *at = end;
    if (places > 0 && fabs(number) < 1e-4) {
        int power = places;
        for (uint64_t rest = digits; rest >= 10; rest /= 10) power--;
        memcpy(at -= 4, (char[]){'e', '-', (char)('0' + power / 10), (char)('0' + power % 10)}, 4);
        places -= power;
    }
    for (; digits || count <= places; digits /= 10, count++) {
        if (count && count == places) *--at = '.';
        *--at = (char)('0' + digits % 10);
    }
    if (number < 0) *--at = '-';
    text_add_bytes(text, at, (size_t)(end - at));
}

void text_add_number(Text *text, double number) {
    if (number == 0 || (fabs(number) >= 1e-15 && fabs(number) < 1e15)) {
        add_usual_number(text, number);
        return;
    }
    char digits[40];
    bool whole = number == floor(number) && fabs(number) < 1e16;
    for (int precision = whole ? 17 : 15; precision <= 17; precision++) {
        if (snprintf(digits, sizeof digits, "%.*g", precision, number) < 0) text->failed = true;
        if (precision == 17 || strtod(digits, NULL) == number) break;
    }
    char *comma = strchr(digits, ','); // a host program may have set a locale
    if (comma) *comma = '.';
    text_add(text, digits);
}

void text_add_numbers(Text *text, const double *numbers, int count) {
    text_add(text, "[");
    for (int i = 0; i < count; i++) {
        if (i) text_add(text, ", ");
        text_add_number(text, numbers[i]);
    }
    text_add(text, "]");
}

Label label_printf(const char *format, ...) {
    Label label;
    va_list arguments;
    va_start(arguments, format);
    if (vsnprintf(label.text, sizeof label.text, format, arguments) < 0) label.text[0] = '\0';
    va_end(arguments);
    return label;
}

Label label_bytes(double bytes) {
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
    int unit = 0;
    for (; bytes >= 999.5 && unit + 1 < COUNT_OF(units); unit++) bytes /= 1000;
    return label_printf("%.3g %s", bytes, units[unit]);
}

Label label_seconds(double seconds) {
    double whole = round(seconds);
    if (seconds < 59.5) return label_printf(seconds < 10 ? "%.2f s" : "%.0f s", seconds);
    if (whole < 3600) return label_printf("%.0f min %.0f s", floor(whole / 60), fmod(whole, 60));
    if (whole < 172800)
        return label_printf("%.0f h %.0f min", floor(whole / 3600), floor(fmod(whole, 3600) / 60));
    return label_printf("%.3g days", seconds / 86400);
}

bool text_read_file(Text *text, const char *path, size_t limit, ErrorKind kind, Error *error) {
    FILE *file = fopen(path, "rbe");
    char block[16384];
    size_t total = 0;
    for (size_t got = sizeof block; file && total <= limit && got == sizeof block; total += got)
        text_add_bytes(text, block, got = fread(block, 1, sizeof block, file));
    int cause = !file || ferror(file) ? errno : 0;
    if (file) (void)fclose(file); // nothing was written
    if (cause) return error_set(error, kind, "%s: %s; check the path", path, strerror(cause));
    if (total > limit)
        return error_set(error, kind, "%s: larger than the limit of %s; is it the right file?", path,
                         label_bytes((double)limit).text);
    return !text->failed || error_no_memory(error);
}

bool text_accept(Text *text, const char *name, Error *error) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    size_t skipped = strlen(byte_order_mark);
    if (text->failed) return error_no_memory(error);
    if (strncmp(text_get(text), byte_order_mark, skipped) == 0) {
        text->length -= skipped;
        memmove(text->bytes, text->bytes + skipped, text->length + 1);
    }
    return strlen(text_get(text)) == text->length ||
           error_set(
               error, ERROR_USAGE,
               "%s is not UTF-8 text; save it with that encoding, and not as UTF-16 (which Windows calls "
               "Unicode) or in a program's own format",
               name);
}

int utf8_next(const char **at, const char *end) {
    static const int least[] = {0, 0x80, 0x800, 0x10000};
    int code = (unsigned char)*(*at)++;
    if (code < 0x80) return code;
    if (code < 0xc0 || code > 0xf4) return NOT_UTF8;
    int following = code >= 0xf0 ? 3 : code >= 0xe0 ? 2 : 1;
    code &= 0x3f >> following;
    for (int i = 0; i < following; i++) {
        if (*at == end || (**at & 0xc0) != 0x80) return NOT_UTF8;
        code = code << 6 | (*(*at)++ & 0x3f);
    }
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < least[following] || code > 0x10ffff || is_surrogate ? NOT_UTF8 : code;
}

bool text_is_utf8(const char *bytes, size_t length) {
    for (const char *end = bytes + length; bytes < end;)
        if (utf8_next(&bytes, end) == NOT_UTF8) return false;
    return true;
}
