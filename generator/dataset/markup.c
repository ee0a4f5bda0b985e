#include "generator/dataset/card.h"

#include <ctype.h>

void markdown_add_plain(Text *text, const char *string) {
    string += strspn(string, " \t\r\n"); // an indent would start a block of code
    size_t number = strspn(string, "0123456789");
    for (size_t i = 0; string[i]; i++) {
        unsigned char byte = (unsigned char)string[i], next = (unsigned char)string[i + 1];
        bool in_word = i > 0 && isalnum((unsigned char)string[i - 1]) && isalnum(next);
        bool starts_list = i == number && strchr(i == 0 ? "-+=" : ".)", byte);
        bool is_markup =
            strchr("\\`*[]#|~$", byte) || (byte == '_' && !in_word) || (byte == ':' && next == '/');
        if (byte == '<' || byte == '>' || byte == '&') {
            text_add(text, byte == '<' ? "&lt;" : byte == '>' ? "&gt;" : "&amp;");
            continue;
        }
        if (starts_list || is_markup) text_add(text, "\\");
        text_add_bytes(text, byte < ' ' || byte == 0x7f ? " " : &string[i], 1);
    }
}

// The block is indented, not fenced, since a line of the string could close a fence.
void markdown_add_block(Text *text, const char *string) {
    text_add(text, "    ");
    for (const char *at = string; *at; at++) {
        if (at[0] == '\r' && at[1] == '\n') continue;
        if (*at == '\r' || *at == '\n')
            text_add(text, at[1] ? "\n    " : "");
        else
            text_add_bytes(text, (unsigned char)*at < ' ' || *at == 0x7f ? " " : at, 1);
    }
    text_add(text, "\n");
}

// YAML refuses controls and takes some other characters for line breaks. Tags and links are escaped for
// viewers that show the header as Markdown.
static bool needs_escape(int code) {
    return code < ' ' || (code >= 0x7f && code <= 0x9f) || code == 0x2028 || code == 0x2029 ||
           code == 0xfeff || (code >= 0xfffd && code <= 0xffff) || code == '<' || code == '[';
}

void yaml_add_quoted(Text *text, const char *string) {
    text_add(text, "\"");
    while (*string) {
        const char *start = string;
        int code = utf8_next(&string, NULL);
        if (code == NOT_UTF8) code = 0xfffd;
        if (code == '"' || code == '\\') text_add(text, "\\");
        if (code == '\n')
            text_add(text, "\\n");
        else if (needs_escape(code))
            text_printf(text, "\\u%04x", (unsigned)code);
        else
            text_add_bytes(text, start, (size_t)(string - start));
    }
    text_add(text, "\"");
}
