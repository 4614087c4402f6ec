/* Notices another coordinator below the same batch script. Runs as the job's user. */
#include "coordinator/duplicates.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "util/files.h"
#include "util/say.h"
#include "util/text.h"

static int claim = -1;

/* Refusing would end the script, and the other program with it. */
void duplicates_enter(const struct plan *plan)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    text_format(address.sun_path + 1, sizeof address.sun_path - 1, /* abstract */
                "autoresume-lead-%u-%" PRIu32 "-%.64s", getuid(), plan->job, plan->node);
    claim = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool is_taken = claim >= 0 && bind(claim, (struct sockaddr *)&address, sizeof address) < 0 &&
                    errno == EADDRINUSE;
    if (is_taken && !plan->taking_over)
        say("WARNING: another command of this job is watched over separately, and the first to "
            "stop ends the other UNSAVED. Cover the whole script instead, and start each with: "
            "autoresume stage NAME -- COMMAND");
}

void duplicates_leave(void)
{
    files_close(claim);
    claim = -1;
}
