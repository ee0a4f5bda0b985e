// Users' text inside Markdown and YAML, where it must stay text whatever it holds.
#ifndef WAVEGEN_MARKUP_H
#define WAVEGEN_MARKUP_H

#include "generator/base/text.h"

// Appends the string on one line, with nothing in it that Markdown or HTML would act on.
void markdown_add_plain(Text *text, const char *string);
// Appends it as a block of code that keeps its lines. It must follow a paragraph and a blank line.
void markdown_add_block(Text *text, const char *string);
// Appends it in double quotes, on one line.
void yaml_add_quoted(Text *text, const char *string);

#endif
