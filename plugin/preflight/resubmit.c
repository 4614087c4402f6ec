/* Catches a script that submits itself again while we are already continuing its job. Runs as the
 * user, below an sbatch inside one of our jobs. */
#include "preflight/resubmit.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "launch.h"
#include "protocol/local.h"
#include "protocol/variables.h"
#include "util/files.h"
#include "util/say.h"
#include "util/text.h"

/* $0 is Slurm's copy of the script, but a script may also name its original. */
static bool is_same_script(const char *path, const char *script)
{
    struct stat ours;
    struct stat theirs;
    if (stat(script, &ours) < 0 || stat(path, &theirs) < 0 || !S_ISREG(theirs.st_mode) ||
        ours.st_size != theirs.st_size)
        return false;
    FILE *files[] = { fopen(script, "re"), fopen(path, "re") };
    bool same = files[0] && files[1];
    for (int byte = 0; same && byte != EOF;)
        same = (byte = getc(files[0])) == getc(files[1]);
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (files[i])
            fclose(files[i]);
    }
    return same;
}

static bool names_script(const char *script)
{
    char path[64];
    text_format(path, sizeof path, "/proc/%d/cmdline", getppid());
    FILE *file = fopen(path, "re");
    char *argument = NULL;
    size_t size = 0;
    bool found = false;
    while (file && !found && getdelim(&argument, &size, '\0', file) > 0)
        found = is_same_script(argument, script);
    free(argument);
    if (file)
        fclose(file);
    return found;
}

bool resubmit_is_needless(void)
{
    static struct packet reply;
    const char *socket = getenv(VAR_SOCKET);
    const char *script = getenv(VAR_SCRIPT);
    if (!socket || !script || !names_script(script))
        return false;
    int fd = local_connect(socket);
    bool refused = fd >= 0 &&
                   local_call(fd, &(struct message){ .type = MSG_RESUBMIT }, &reply, NULL) == 0 &&
                   reply.message.type == MSG_REFUSED;
    files_close(fd);
    if (refused)
        say("the script submits itself again, but %s; no new job is submitted",
            message_field(&reply.message, 0));
    return refused;
}
