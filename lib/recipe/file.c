/* Checks a file of recipes, and packs it. Runs as the job's user. */
#include "recipe/file.h"

#include <errno.h>
#include <string.h>

#include "config/document.h"
#include "config/spelling.h"
#include "util/files.h"
#include "util/text.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789-_."
#define NAME_LENGTH_MAX 32

struct reader {
    struct document document;
    struct fault *fault;
    const struct recipes *before;
    size_t count;
    const char *name; /* of the recipe being read */
    bool has[RECIPE_KEYS];
    char packed[RECIPES_PACKED_MAX];
};

static bool is_repeat(const void *context, const char *key, const char *earlier)
{
    (void)context;
    return spelling_same(key, earlier);
}

static int pack(struct reader *reader, const char *before, const char *text)
{
    if (text_append(reader->packed, sizeof reader->packed, "%s%s", before, text) == 0)
        return 0;
    return fault_set(
        reader->fault, EFBIG,
        "the site's and the user's recipes hold more than %d bytes of text; remove some",
        RECIPES_PACKED_MAX);
}

static int find_key(struct reader *reader, const char *key)
{
    char known[256] = "";
    const char *nearest = recipe_keys[0];
    for (int id = 0; id < RECIPE_KEYS; id++) {
        if (spelling_same(key, recipe_keys[id]))
            return id;
        if (spelling_distance(key, recipe_keys[id]) < spelling_distance(key, nearest))
            nearest = recipe_keys[id];
        text_append(known, sizeof known, "%s%s", id ? ", " : "", recipe_keys[id]);
    }
    return fault_set(reader->fault, EINVAL,
                     "%s has no key %.80s; the nearest is %s (the keys here are %s)", reader->name,
                     key, nearest, known);
}

/* Gives each its usual name. */
static int read_signals(struct reader *reader, enum recipe_key id, char text[VALUE_MAX])
{
    char names[VALUE_MAX] = "";
    char word[RECIPE_VALUE_MAX];
    for (const char *rest = text; recipe_next_word(&rest, word);) {
        struct signal_choice choice;
        if (value_signal(word, &choice, reader->fault) < 0 || choice.script)
            return fault_set(reader->fault, EINVAL,
                             "%s: %.80s is not a signal to save on; write USR1, USR2, TERM, INT, "
                             "HUP, QUIT, ALRM, URG, XCPU, PWR or none",
                             recipe_keys[id], word);
        text_append(names, sizeof names, "%s%s", *names ? " " : "", signal_name(choice.number));
    }
    return text_copy(text, VALUE_MAX, names);
}

static int read_value(struct reader *reader, enum recipe_key id, yaml_node_t *node,
                      char text[VALUE_MAX])
{
    const char *key = recipe_keys[id];
    bool is_sentence = id == RECIPE_RESUME || id == RECIPE_WARNING || id == RECIPE_WHY;
    if (document_words(&reader->document, key, node,
                       is_sentence || id == RECIPE_SIGNAL ? NULL : "\n", text) < 0)
        return -1;
    if (!is_sentence && (strpbrk(text, " \t") || strstr(text, "\xc2\xa0")))
        return fault_set(reader->fault, EINVAL, "%s has a space in a word; %s", key,
                         id == RECIPE_SIGNAL
                             ? "name one signal"
                             : "give several as [one, two], and a space in a pattern as ?");
    for (char *at = text; (at = strpbrk(at, "\t\r\n"));)
        *at = ' ';
    while (text_ends_with(text, " "))
        *strrchr(text, ' ') = '\0';
    text_make_printable(text);
    if (strlen(text) >= RECIPE_VALUE_MAX)
        return fault_set(reader->fault, EINVAL, "%s is too long; keep it below %d bytes", key,
                         RECIPE_VALUE_MAX);
    bool is_name = id == RECIPE_EXECUTABLE || id == RECIPE_PROGRAM || id == RECIPE_LAUNCHERS;
    if (is_name && strchr(text, '/'))
        return fault_set(reader->fault, EINVAL,
                         "%s takes a name without its folder; drop all up to the last /", key);
    return id == RECIPE_SIGNAL || id == RECIPE_KEEPS ? read_signals(reader, id, text) : 0;
}

static int read_key(void *context, const char *key, yaml_node_t *value)
{
    struct reader *reader = context;
    char text[VALUE_MAX];
    int id = find_key(reader, key);
    if (id < 0 || read_value(reader, (enum recipe_key)id, value, text) < 0)
        return -1;
    reader->has[id] = *text != '\0';
    return pack(reader, "\t", recipe_keys[id]) < 0 ? -1 : pack(reader, "=", text);
}

/* A recipe that could never apply is a slip. */
static int check_whole(struct reader *reader)
{
    const bool *has = reader->has;
    bool has_process = has[RECIPE_EXECUTABLE] || has[RECIPE_PROGRAM] || has[RECIPE_ARGUMENTS];
    bool needs_process =
        has[RECIPE_SIGNAL] || has[RECIPE_TIMER] || has[RECIPE_TIMER_LINE] || has[RECIPE_KEEPS];
    if (!has_process && (needs_process || (has[RECIPE_RESUME] && !has[RECIPE_CHECKPOINTS])))
        return fault_set(
            reader->fault, EINVAL,
            "%s does not say which process it is for; give it program, executable or arguments",
            reader->name);
    if (has[RECIPE_KEEPS] && has[RECIPE_SIGNAL])
        return fault_set(reader->fault, EINVAL,
                         "%s has both keeps and signal; give each a recipe of its own",
                         reader->name);
    return 0;
}

static int read_recipe(void *context, const char *name, yaml_node_t *value)
{
    struct reader *reader = context;
    size_t line = reader->document.line;
    const struct recipe *old = recipes_find(reader->before, name);
    if (!*name || name[strspn(name, NAME_LETTERS)] || strlen(name) > NAME_LENGTH_MAX)
        return fault_set(
            reader->fault, EINVAL,
            "\"%.80s\" is no name for a recipe; use at most %d small letters, digits and dashes",
            name, NAME_LENGTH_MAX);
    if (old && (*old->value[RECIPE_KEEPS] || *old->value[RECIPE_LAUNCHERS]))
        return fault_set(reader->fault, EINVAL,
                         "%s keeps programs from being signalled, and cannot be changed; give your "
                         "recipe another name",
                         name);
    if (!old && ++reader->count > RECIPES_MAX)
        return fault_set(reader->fault, EFBIG,
                         "there are more than %d recipes, with the shipped ones; remove some",
                         RECIPES_MAX);
    reader->name = name;
    for (enum recipe_key key = 0; key < RECIPE_KEYS; key++)
        reader->has[key] = old && *old->value[key];
    if (pack(reader, "", name) < 0 ||
        document_mapping(&reader->document, name, value, read_key) < 0)
        return -1;
    reader->document.line = line;
    return check_whole(reader) < 0 ? -1 : pack(reader, "", "\n");
}

int recipes_add_file(struct recipes *recipes, const char *path, struct fault *fault)
{
    struct reader reader = { .fault = fault, .before = recipes, .count = recipes->count };
    reader.document = (struct document){ .context = &reader,
                                         .read_top = read_recipe,
                                         .is_repeat = is_repeat,
                                         .needs_quotes = "*, {, @ or !",
                                         .fault = fault };
    text_copy(reader.packed, sizeof reader.packed, recipes->added);
    if (document_read(&reader.document, path, RECIPES_BYTES_MAX) < 0)
        return -1;
    recipes_init(recipes, reader.packed);
    return 0;
}

/* A home that cannot be entered, as on a login node without its ticket, must refuse no job. */
static bool find_users(const char *home, char path[PATH_MAX])
{
    struct stat status;
    return *home && files_join(path, home, ".config/autoresume/recipes.yaml") == 0 &&
           lstat(path, &status) == 0;
}

const char *recipes_path(enum recipes_owner owner, const char *site_file, const char *home,
                         char path[PATH_MAX])
{
    bool found = owner == RECIPES_OF_USER
                     ? find_users(home, path)
                     : *site_file && files_beside(path, site_file, "autoresume-recipes.yaml") == 0;
    if (!found)
        *path = '\0';
    return path;
}
