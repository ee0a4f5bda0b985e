#include "generator/dataset/readme_header.h"

#include "generator/base/disk.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

#define RULE "---\n"
#define MARK_START "# gen rewrites these "

static Path ending_for(const char *keys, size_t length) {
    return path_printf(MARK_START "%zu bytes (CRC-32 %08" PRIx32 ") unless you edit them.\n" RULE "\n",
                       length, libdeflate_crc32(0, keys, length));
}

Span header_find(const char *file, size_t length) {
    for (const char *at = strstr(file, MARK_START); at; at = strstr(at + 1, MARK_START)) {
        size_t keys = strtoull(at + strlen(MARK_START), NULL, 10), offset = (size_t)(at - file);
        if (offset < strlen(RULE) || keys > offset - strlen(RULE)) continue;
        Path ending = ending_for(at - keys, keys);
        Span span = {offset - keys - strlen(RULE), offset + strlen(ending.text)};
        if (span.end <= length && strncmp(file + span.start, RULE, strlen(RULE)) == 0 &&
            strncmp(at, ending.text, strlen(ending.text)) == 0)
            return span;
    }
    return (Span){0};
}

static bool starts_with_header(const char *text) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0) text += strlen(byte_order_mark);
    text += strspn(text, " \t\r\n");
    return strncmp(text, "---", 3) == 0 && strstr(text + 3, "\n---");
}

bool header_renew(const char *file, size_t length, const Text *keys, Text *content) {
    Span old = header_find(file, length);
    Text rest = {0};
    text_add_bytes(&rest, file, old.start);
    text_add_bytes(&rest, file + old.end, length - old.end);
    bool is_free = !starts_with_header(text_get(&rest));
    if (is_free && keys->length)
        text_printf(content, RULE "%s%s", text_get(keys), ending_for(text_get(keys), keys->length).text);
    text_add_bytes(content, text_get(&rest), rest.length);
    content->failed |= rest.failed || keys->failed;
    text_free(&rest);
    return is_free;
}
