/* Runs as the job's user, but for pyxis_note_root. */
#include "spank/pyxis.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "launch/launch.h"
#include "util/say.h"
#include "util/text.h"

/* A step's tasks are not shown its options. */
#define VAR_UNNAMED "SLURM_AUTORESUME_UNNAMED_CONTAINER"
#define VAR_OVERRIDE "ENROOT_FORCE_OVERRIDE"

static struct stat node_root;

static bool has_option(const char *prefix, const char *option, const char *variable,
                       variables_getter *get, void *context)
{
    char name[80];
    text_format(name, sizeof name, "%s_SLURM_SPANK_OPTION_pyxis_container_%s", prefix, option);
    return get(context, name) || get(context, variable);
}

static bool has_unnamed_container(const char *prefix, variables_getter *get, void *context)
{
    return has_option(prefix, "image", "PYXIS_CONTAINER_IMAGE", get, context) &&
           !has_option(prefix, "name", "PYXIS_CONTAINER_NAME", get, context);
}

void pyxis_note_step(void)
{
    bool is_unnamed = has_unnamed_container("", variables_get_own, NULL);
    variables_set_own(NULL, VAR_UNNAMED, is_unnamed ? "1" : NULL);
}

/* Pyxis names such a container after the job and the step, whose numbers come again in the next
 * attempt. What a crash of the node has left would then keep the step from starting. */
void pyxis_prepare_task(bool is_batch, variables_getter *get, variables_setter *set, void *context)
{
    bool is_unnamed = is_batch ? has_unnamed_container("SLURM_SPANK_", get, context)
                               : get(context, VAR_UNNAMED) != NULL;
    set(context, VAR_UNNAMED, NULL);
    if (is_unnamed && get(context, "SLURM_RESTART_COUNT") && !get(context, VAR_OVERRIDE))
        set(context, VAR_OVERRIDE, "y");
}

/* Slurm loads the plugins in the order of their lines. */
static int tell_first(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    const char *name = basename(object->dlpi_name);
    return strstr(name, "pyxis") ? 1 : !strcmp(name, "autoresume.so") ? -1 : 0;
}

bool pyxis_comes_first(void)
{
    return dl_iterate_phdr(tell_first, NULL) > 0;
}

void pyxis_note_root(void)
{
    stat("/", &node_root);
}

/* Every such task would train until the limit and lose it all, so none is let begin. */
void pyxis_refuse_if_entered(void)
{
    struct stat root;
    if (!node_root.st_ino || stat("/", &root) < 0 ||
        (root.st_dev == node_root.st_dev && root.st_ino == node_root.st_ino))
        return;
    say("another plugin, such as pyxis, has put this task in its container before it could get an "
        "agent, so its work would not be saved. Ask your admin to put autoresume first in "
        "plugstack.conf; until then, --auto-resume=0 on srun runs it unprotected");
    _exit(EXIT_UNFINISHED);
}
