/* Tells a user how to make a program load its checkpoint. */
#ifndef RECIPE_ADVICE_H
#define RECIPE_ADVICE_H

#include "recipe/table.h"

/* By the last parts of a checkpoint's path; or NULL. */
const struct recipe *recipes_match_checkpoint(const struct recipes *recipes, const char *name);

/* Writes one sentence, with a capital and no full stop, and returns `out`. The recipe that was seen
 * by its process outranks the checkpoint's name. Each of the three texts may be "", and `recipes`
 * may be NULL. */
const char *recipes_resume_advice(const struct recipes *recipes, const char *recipe_name,
                                  const char *checkpoint_name, const char *checkpoint_path,
                                  char *out, size_t size);

#endif
