// libFuzzer target: any bytes are refused with a message that names the file, or read as a colour map that a
// BOM, a comment and Windows' line ends leave as it is.
#include "generator/pictures/colormap.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// Frees the text.
static bool parse(Text *text, Colormap *colormap) {
    Error error = {0};
    bool read = colormap_parse(text, "fuzz", colormap, &error);
    if (!read && (error.kind != ERROR_USAGE || strncmp(error.message, "fuzz", strlen("fuzz")) != 0)) abort();
    text_free(text);
    return read;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Text plain = {0}, dressed = {0};
    Colormap first, second;
    text_add(&plain, "\n");
    text_add(&dressed, "\xef\xbb\xbf# mine\r\n");
    for (const char *at = (const char *)data, *end = at + size; size && at < end; at++) {
        text_add_bytes(&plain, at, 1);
        if (*at == '\n') text_add(&dressed, "\r");
        text_add_bytes(&dressed, at, 1);
    }
    bool read = parse(&plain, &first);
    if (parse(&dressed, &second) != read || (read && memcmp(&first, &second, sizeof first) != 0)) abort();
    return 0;
}
