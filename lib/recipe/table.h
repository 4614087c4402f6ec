/* The table of what we know of other programs: the shipped recipes, and what a site or a user has
 * added. It needs libc only. */
#ifndef RECIPE_TABLE_H
#define RECIPE_TABLE_H

#include <stdbool.h>
#include <stddef.h>

#define RECIPES_MAX 128
#define RECIPES_PACKED_MAX 12288 /* the additions must fit in the agents' welcome */
#define RECIPE_VALUE_MAX 400

enum recipe_key {
    RECIPE_EXECUTABLE,
    RECIPE_PROGRAM,
    RECIPE_ARGUMENTS,
    RECIPE_CHECKPOINTS,
    RECIPE_SIGNAL,
    RECIPE_SIGNAL_IF,
    RECIPE_SIGNAL_UNLESS,
    RECIPE_TIMER,
    RECIPE_TIMER_LINE,
    RECIPE_END,
    RECIPE_RESUME,
    RECIPE_WARN_IF,
    RECIPE_WARNING,
    RECIPE_LAUNCHERS,
    RECIPE_KEEPS,
    RECIPE_WHY,
    RECIPE_KEYS
};

extern const char *const recipe_keys[RECIPE_KEYS];

struct recipe {
    const char *name;
    const char *value[RECIPE_KEYS]; /* "" if it has none; a list's words are parted by spaces */
};

/* It points into itself, so it cannot be copied. */
struct recipes {
    size_t count;
    struct recipe at[RECIPES_MAX];
    char added[RECIPES_PACKED_MAX];
    char text[2 * RECIPES_PACKED_MAX];
};

/* Packed, a recipe is a line: its name, and then a tab before each KEY=VALUE. A later line for the
 * same name replaces the keys that it has. Unknown keys are skipped, since they travel between
 * releases. */
extern const char recipes_shipped[];

/* Makes the shipped table, with the packed recipes of `added`, which is not recipes->added. */
void recipes_init(struct recipes *recipes, const char *added);

const struct recipe *recipes_find(const struct recipes *recipes, const char *name); /* or NULL */

/* Takes the next word off a list. Returns false if there is none. */
bool recipe_next_word(const char **list, char word[RECIPE_VALUE_MAX]);
bool recipe_lists(const char *list, const char *word);

#endif
