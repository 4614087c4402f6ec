/* Tells a user how to make a program load its checkpoint. */
#include "recipe/advice.h"

#include <ctype.h>
#include <string.h>

#include "recipe/match.h"
#include "util/text.h"

#define VARIABLE "$AUTORESUME_CHECKPOINT"

static bool has_tail(const char *patterns, const char *path)
{
    while (!recipe_fits(patterns, path)) {
        if (!(path = strchr(path, '/')))
            return false;
        path++;
    }
    return true;
}

const struct recipe *recipes_match_checkpoint(const struct recipes *recipes, const char *name)
{
    for (size_t i = recipes->count; *name && i-- > 0;) {
        if (has_tail(recipes->at[i].value[RECIPE_CHECKPOINTS], name))
            return &recipes->at[i];
    }
    return NULL;
}

static const char *resume_of(const struct recipe *recipe)
{
    return recipe && *recipe->value[RECIPE_RESUME] ? recipe->value[RECIPE_RESUME] : NULL;
}

const char *recipes_resume_advice(const struct recipes *recipes, const char *recipe_name,
                                  const char *checkpoint_name, const char *checkpoint_path,
                                  char *out, size_t size)
{
    /* The path also has the folders above --ckpt-dir, which a pattern may name. */
    const char *path = *checkpoint_path ? checkpoint_path : checkpoint_name;
    const char *text = recipes ? resume_of(recipes_find(recipes, recipe_name)) : NULL;
    if (recipes && !text)
        text = resume_of(recipes_match_checkpoint(recipes, path));
    if (!text)
        text = "have it load " VARIABLE;
    text_copy(out, size, text);
    *out = (char)toupper((unsigned char)*out);
    return out;
}
