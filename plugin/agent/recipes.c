/* Tells the core what the recipes say of a process. Runs as the job's user. */
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/edge.h"
#include "recipe/advice.h"
#include "util/files.h"
#include "util/text.h"

#define INPUT_MAX 65536
#define INPUTS_MAX 32

static struct recipes table;

const struct recipes *recipes_table(void)
{
    if (table.count == 0)
        recipes_init(&table, "");
    return &table;
}

void host_add_recipes(const char *packed)
{
    recipes_init(&table, packed);
}

const char *host_find_recipe(const struct process *process, int *signal)
{
    const struct recipe_command *command = programs_read_command(process);
    const struct recipe *recipe = recipes_match(recipes_table(), command);
    *signal = recipe ? recipe_signal(recipe, command) : RECIPE_ANY_SIGNAL;
    return recipe ? recipe->name : NULL;
}

/* Only a plain file is opened: reading a pipe would take the program's input from it. */
static const char *find_timer_line(const struct recipe *recipe, const char *path)
{
    static char text[INPUT_MAX];
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
        files_read_start(path, text, sizeof text) < 0)
        return NULL;
    for (char *rest = text, *line; (line = strsep(&rest, "\r\n"));) {
        line += strspn(line, " \t");
        if (recipe_is_timer_line(recipe, line))
            return line;
    }
    return NULL;
}

/* In its standard input, or in a file that an argument names. */
static const char *find_timer_in_input(const struct recipe *recipe,
                                       const struct recipe_command *command, pid_t pid)
{
    if (!*recipe->value[RECIPE_TIMER_LINE])
        return NULL;
    const char *line = find_timer_line(recipe, process_path(pid, "fd/0").text);
    const char *word = command->words;
    const char *end = word + command->length;
    for (int i = 0; !line && i < INPUTS_MAX && (word += strlen(word) + 1) < end; i++) {
        char path[PATH_MAX];
        if (files_join(path, process_path(pid, *word == '/' ? "root" : "cwd").text, word) == 0)
            line = find_timer_line(recipe, path);
    }
    return line;
}

static void find_end(const struct recipe *recipe, const struct recipe_command *command, pid_t pid,
                     char end[PATH_MAX])
{
    char name[PATH_MAX];
    char here[PATH_MAX] = "";
    bool known = recipe_end(recipe, command, name, sizeof name) &&
                 (*name == '/' || process_read_link(pid, "cwd", here, sizeof here) >= 0) &&
                 files_join(end, here, name) == 0;
    if (known)
        files_tidy(end, false);
    else
        *end = '\0';
}

void host_describe_recipe(const struct process *process, struct message *answer,
                          struct fields *room)
{
    char advice[2 * RECIPE_VALUE_MAX];
    char end[PATH_MAX];
    const struct recipe_command *command = programs_read_command(process);
    const struct recipe *recipe = recipes_match(recipes_table(), command);
    if (!recipe)
        return;
    const char *timer = recipe_timer(recipe, command);
    if (!timer)
        timer = find_timer_in_input(recipe, command, process->id.pid);
    find_end(recipe, command, process->id.pid, end);
    message_add(answer, room, "%s", recipe->name);
    message_add(answer, room, "%s",
                recipes_resume_advice(&table, recipe->name, "", "", advice, sizeof advice));
    message_add(answer, room, "%.80s", timer ? timer : "");
    message_add(answer, room, "%s", end);
    message_add(answer, room, "%s", recipe_warning(recipe, command));
}
