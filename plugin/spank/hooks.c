/* The plugin's entry points. Those that slurmstepd calls as root register the options, carry three
 * numbers for launch/wish.h, or fork and become the user. All else of the user's is looked at as
 * the user.
 *
 * No hook returns an error. Under `required` that can drain a node, and under `optional` it is
 * ignored; a refusal ends the user's own process instead. */
#include <stdlib.h>
#include <string.h>

#include "spank/limit.h"
#include "spank/plugin.h"
#include "spank/pyxis.h"
#include "spank/typed.h"
#include "util/say.h"

SPANK_PLUGIN(autoresume, 1)

struct spank_option plugin_options[OPTION_COUNT];
char *plugin_given[OPTION_COUNT];

bool plugin_is_switched_off(void)
{
    return plugin_given[OPTION_RESUME] && !strcmp(plugin_given[OPTION_RESUME], "0");
}

bool plugin_is_wanted(void)
{
    return plugin_given[OPTION_DIR] || (plugin_given[OPTION_RESUME] && !plugin_is_switched_off());
}

static bool in_command(void)
{
    return spank_context() == S_CTX_ALLOCATOR || spank_context() == S_CTX_LOCAL;
}

/* Values are judged together, once all are known. But an option that one has swallowed is lost even
 * if a later value outranks it. */
static int take_option(int id, const char *value, int remote)
{
    struct fault fault;
    if (remote)
        return 0;
    if (in_command() && options_check_given(id, value, &fault) < 0) {
        say("%s", fault.text);
        exit(EXIT_FAILURE);
    }
    free(plugin_given[id]);
    plugin_given[id] = strdup(value ? value : "");
    return 0;
}

static void register_options(spank_t spank)
{
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        plugin_options[id] = (struct spank_option){
            .name = (char *)(id == OPTION_RESUME ? plugin_flag : option_rows[id].name),
            .arginfo = (char *)option_rows[id].argument,
            .usage = (char *)option_rows[id].help,
            .has_arg = option_rows[id].may_be_bare ? 2 : 1,
            .val = (int)id,
            .cb = take_option,
        };
        if (plugin_options[id].name)
            spank_option_register(spank, &plugin_options[id]);
    }
}

int slurm_spank_init(spank_t spank, int count, char **arguments)
{
    line_read(count, arguments);
    if (in_command() || spank_context() == S_CTX_REMOTE)
        register_options(spank);
    if (spank_context() == S_CTX_REMOTE)
        pyxis_note_root();
    if (in_command()) {
        typed_check();
        submit_init();
    }
    return ESPANK_SUCCESS;
}

int slurm_spank_init_post_opt(spank_t spank, int count, char **arguments)
{
    (void)count, (void)arguments;
    if (in_command())
        submit_check(spank);
    else if (spank_context() == S_CTX_REMOTE)
        limit_hook_open(spank);
    return ESPANK_SUCCESS;
}

int slurm_spank_local_user_init(spank_t spank, int count, char **arguments)
{
    (void)count, (void)arguments;
    submit_step_created(spank);
    return ESPANK_SUCCESS;
}

int slurm_spank_task_init(spank_t spank, int count, char **arguments)
{
    (void)count, (void)arguments;
    task_start(spank);
    return ESPANK_SUCCESS;
}

int slurm_spank_task_exit(spank_t spank, int count, char **arguments)
{
    (void)count, (void)arguments;
    oom_follow(spank);
    return ESPANK_SUCCESS;
}

int slurm_spank_exit(spank_t spank, int count, char **arguments)
{
    (void)count, (void)arguments;
    if (spank_context() == S_CTX_REMOTE)
        limit_hook_close(spank);
    return ESPANK_SUCCESS;
}
