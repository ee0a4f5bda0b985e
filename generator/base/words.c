#include "generator/base/words.h"

#include <string.h>

enum { LONGEST_GUESS = 40 };

// Not tolower: a host program's locale must not change what a config means.
static int lower(char c) {
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

bool keyword_equal(const char *a, const char *b) {
    while (*a && lower(*a) == lower(*b)) a++, b++;
    return !*a && !*b;
}

static int smaller(int a, int b) {
    return a < b ? a : b;
}

// Edits from one word to the other, a swap of neighbours counting as one.
static int edit_distance(const char *a, const char *b) {
    int rows = (int)strnlen(a, LONGEST_GUESS), columns = (int)strnlen(b, LONGEST_GUESS);
    int cost[LONGEST_GUESS + 1][LONGEST_GUESS + 1] = {{0}};
    for (int i = 0; i <= rows; i++)
        for (int j = 0; j <= columns; j++) {
            cost[i][j] = i + j;
            if (i && j)
                cost[i][j] = smaller(smaller(cost[i - 1][j], cost[i][j - 1]) + 1,
                                     cost[i - 1][j - 1] + (lower(a[i - 1]) != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = smaller(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    return cost[rows][columns];
}

const char *word_nearest(const char *given, const char *const *words) {
    const char *nearest = NULL;
    int length = (int)strnlen(given, LONGEST_GUESS), best = smaller(2 + length / 4, length);
    for (; *words; words++) {
        int distance = edit_distance(given, *words);
        if (distance >= best) continue;
        best = distance;
        nearest = *words;
    }
    return nearest;
}
