// The YAML header at the top of README.md. It has a checksum of its own, apart from the card's, because
// people and the Hugging Face Hub edit the header and leave the card alone.
#ifndef WAVEGEN_README_HEADER_H
#define WAVEGEN_README_HEADER_H

#include "generator/base/text.h"

// Some bytes of a file.
typedef struct {
    size_t start, end;
} Span;

// Where the first `length` bytes hold a header just as gen wrote it; empty if they do not.
Span header_find(const char *file, size_t length);

// Appends the first `length` bytes without gen's old header, below a new one of these `keys` if there are
// any. A file can have only one header, so where it starts with someone else's this adds none, and returns
// false.
bool header_renew(const char *file, size_t length, const Text *keys, Text *content);

#endif
