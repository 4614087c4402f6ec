/* What the recipes say of a command. It touches no file. */
#ifndef RECIPE_MATCH_H
#define RECIPE_MATCH_H

#include "recipe/table.h"

#define RECIPE_NO_SIGNAL 0
#define RECIPE_ANY_SIGNAL (-1) /* the recipe does not say */

struct recipe_command {
    const char *executable; /* without its folder */
    const char *program;    /* the same, as its user would call it: Python's script or module */
    const char *words;      /* the whole command line, each word ending in NUL */
    size_t length;
};

/* Whether `text` fits one of a list of extended shell patterns. */
bool recipe_fits(const char *patterns, const char *text);

bool recipe_matches(const struct recipe *recipe, const struct recipe_command *command);

/* The last recipe that matches and is no runtime's, or NULL. */
const struct recipe *recipes_match(const struct recipes *recipes,
                                   const struct recipe_command *command);

bool recipes_have_launcher(const struct recipes *recipes, const char *name);
bool recipe_keeps(const struct recipe *runtime, int signal);

/* The signal on which this command saves, or one of the two above. */
int recipe_signal(const struct recipe *recipe, const struct recipe_command *command);

/* The argument that makes it stop on a timer and exit 0, or NULL. */
const char *recipe_timer(const struct recipe *recipe, const struct recipe_command *command);
bool recipe_is_timer_line(const struct recipe *recipe, const char *line);

/* What would spoil this command's resume, or "". */
const char *recipe_warning(const struct recipe *recipe, const struct recipe_command *command);

/* The pattern of the file that marks its end, from its working directory. False if not known. */
bool recipe_end(const struct recipe *recipe, const struct recipe_command *command, char *out,
                size_t size);

#endif
