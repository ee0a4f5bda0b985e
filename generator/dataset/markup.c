#include "generator/dataset/markup.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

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

// Indented, since no line can end such a block or pass for one of the card's marks.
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

// Returns its length in bytes.
static int next_character(const char *string, uint32_t *code) {
    const unsigned char *bytes = (const unsigned char *)string;
    int length = 1;
    while ((bytes[length] & 0xc0) == 0x80 && length < 4) length++;
    *code = length == 1 ? bytes[0] : bytes[0] & (0x7fU >> length);
    for (int i = 1; i < length; i++) *code = *code << 6 | (bytes[i] & 0x3fU);
    return length;
}

// YAML refuses controls and takes some other characters for line breaks. Tags and links are escaped for
// viewers that show the header as Markdown.
static bool needs_escape(uint32_t code) {
    return code < ' ' || (code >= 0x7f && code <= 0x9f) || code == 0x2028 || code == 0x2029 ||
           code == 0xfeff || code == 0xfffe || code == 0xffff || code == '<' || code == '[';
}

void yaml_add_quoted(Text *text, const char *string) {
    text_add(text, "\"");
    for (int length = 0; *string; string += length) {
        uint32_t code = 0;
        length = next_character(string, &code);
        if (code == '"' || code == '\\') text_add(text, "\\");
        if (code == '\n')
            text_add(text, "\\n");
        else if (needs_escape(code))
            text_printf(text, "\\u%04x", (unsigned)code);
        else
            text_add_bytes(text, string, (size_t)length);
    }
    text_add(text, "\"");
}
