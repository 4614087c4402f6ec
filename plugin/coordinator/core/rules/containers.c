#include "coordinator/core/rules/containers.h"

#include "coordinator/core/moves/stopping.h"

#define MOUNT "srun or sbatch --container-mounts=%s:%s (or apptainer --bind)"

/* A container beside a training that saves well is some other work. */
static bool concerns_run(const struct attempt *a, int64_t sign)
{
    if (sign == CONTAINER_RANK)
        return true;
    if (has_ranks(a) || current_folder(a)->visit.saved)
        return false;
    if (sign == CONTAINER_NAMED || sign == CONTAINER_WROTE)
        return true;
    if (sign == CONTAINER_ASTRAY) /* a checkpoint shows that it knows the way */
        return a->plan->dir_given && !*current_folder(a)->latest;
    return a->plan->dir_given && (sign == CONTAINER_HANDLER || sign == CONTAINER_LACKS);
}

static void tell_doubt(struct attempt *a, const struct message *message)
{
    const char *program = message_field(message, 0);
    const char *dir = message_field(message, 1);
    const char *path = message_field(message, 2);
    if (message->a == CONTAINER_LACKS)
        tell(&a->out,
             "WARNING: %s runs in a container that lacks the job's folder. If it is to save there, "
             "give " MOUNT,
             program, dir, dir);
    else
        tell(&a->out,
             "in the container of %s, the path %s does not lead to the job's folder. If it saves "
             "by that path, %s",
             program, path,
             *path == '/' ? "mount the folder there" : "give it the folder's full path instead");
}

static void tell_mistake(struct attempt *a, const struct message *message)
{
    const char *program = message_field(message, 0);
    const char *dir = message_field(message, 1);
    if (message->a == CONTAINER_HANDLER || message->a == CONTAINER_RANK)
        tell(&a->out, "%s %s, but its container does not let it write in %s", program,
             message->a == CONTAINER_RANK ? "uses our library" : "handles the checkpoint signal",
             dir);
    else
        tell(&a->out, "%s %s %s, which in its container does not lead to the job's folder", program,
             message->a == CONTAINER_NAMED ? "is given" : "has written in",
             message_field(message, 2));
    tell(&a->out,
         "to keep its checkpoints, give " MOUNT
         ", and have it save by that full path. An srun that "
         "does not train can have --auto-resume=0",
         dir, dir);
}

void on_contained(struct attempt *a, const struct message *message)
{
    static const char why[] = "the program's container keeps it from the job's folder";
    if (a->verdict.hopeless || !is_undecided(a) || !concerns_run(a, message->a))
        return;
    if (message->a == CONTAINER_LACKS || message->a == CONTAINER_ASTRAY) {
        tell_doubt(a, message);
        return;
    }
    tell_mistake(a, message);
    if (is_stopping(a)) /* others may be in the middle of their saves */
        verdict_set_hopeless(&a->verdict, why);
    else
        stopping_give_up(a, why);
}
