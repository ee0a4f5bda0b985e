// Keywords, as people type them.
#ifndef WAVEGEN_WORDS_H
#define WAVEGEN_WORDS_H

#include <stdbool.h>

// Ignores letter case, in any locale.
bool keyword_equal(const char *a, const char *b);
// The word that `given` is probably a misspelling of, or NULL. The list ends in NULL.
const char *word_nearest(const char *given, const char *const *words);

#endif
