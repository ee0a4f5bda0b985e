// Keywords, as people type them.
#ifndef WAVEGEN_WORDS_H
#define WAVEGEN_WORDS_H

#include <stdbool.h>

// Ignores letter case, in any locale.
bool keyword_equal(const char *a, const char *b);
// The one of these, ending in NULL, that `given` is probably a slip for; or NULL.
const char *word_nearest(const char *given, const char *const *words);

#endif
