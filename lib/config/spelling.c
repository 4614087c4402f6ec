/* Finds the word that somebody meant. */
#include "config/spelling.h"

#include <ctype.h>
#include <string.h>

#define LETTERS_MAX 48

static int fold(char letter)
{
    return letter == '_' ? '-' : (unsigned char)letter;
}

bool spelling_same(const char *a, const char *b)
{
    while (*a && fold(*a) == fold(*b)) {
        a++;
        b++;
    }
    return !*a && !*b;
}

static bool alike(char a, char b)
{
    return tolower(fold(a)) == tolower(fold(b));
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

size_t spelling_distance(const char *a, const char *b)
{
    size_t rows = strnlen(a, LETTERS_MAX);
    size_t columns = strnlen(b, LETTERS_MAX);
    size_t cost[LETTERS_MAX + 1][LETTERS_MAX + 1];
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            size_t best = i + j;
            if (i > 0 && j > 0)
                best = least(least(cost[i - 1][j], cost[i][j - 1]) + 1,
                             cost[i - 1][j - 1] + !alike(a[i - 1], b[j - 1]));
            bool has_pair = i > 1 && j > 1;
            if (has_pair && alike(a[i - 1], b[j - 2]) && alike(a[i - 2], b[j - 1]))
                best = least(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[rows][columns];
}
