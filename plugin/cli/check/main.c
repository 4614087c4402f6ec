/* `autoresume check`: rehearses an interruption and a resume. Runs as the user. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/base/interrupt.h"
#include "cli/check/check.h"
#include "util/files.h"
#include "util/text.h"

/* For the log, and for the run's folder if the user has named none. */
static int make_room(struct check *check)
{
    char room[PATH_MAX];
    const char *parent = getenv("TMPDIR");
    if (!parent || *parent != '/' || strchr(parent, '%'))
        parent = "/tmp";
    if (files_join(room, parent, "autoresume-check.XXXXXX") < 0 || !mkdtemp(room) ||
        files_join(check->log, room, "log") < 0 ||
        (!*check->dir && text_format(check->dir, sizeof check->dir, "%s/run", room) < 0))
        return COMPLAIN(-1, "cannot make a folder in %s: %s; set TMPDIR to another", parent,
                        strerror(errno));
    return 0;
}

static int conclude(const struct check *check, struct facts *facts)
{
    static struct finding finding;
    if (!facts->starts[0].began) {
        log_show_tail(check->log);
        return COMPLAIN(STATUS_TROUBLE, "the command was not started");
    }
    log_gather(check->log, facts);
    judge(check, facts, &finding);
    if (finding.status != STATUS_OK)
        log_show_tail(check->log);
    show_finding(check, facts, &finding);
    return finding.status;
}

static int check_command(int argc, char **argv)
{
    static struct check check;
    static struct facts facts;
    if (check_read_options(&check, argc, argv) < 0)
        return STATUS_USAGE;
    int status = guard_runs(&check);
    if (status != STATUS_OK)
        return status;
    if (make_room(&check) < 0)
        return STATUS_TROUBLE;

    interrupt_catch();
    int result = rehearse(&check, &facts);
    remains_gather(&check, &facts);
    remains_tidy(&check, &facts);
    if (result == 0 && !interrupt_count())
        return conclude(&check, &facts);
    say("stopped; this leaves %s%s%s", check.log, *facts.left ? ", and " : "", facts.left);
    interrupt_obey();
    return STATUS_TROUBLE;
}

const struct command command_check = {
    "check",       "[OPTION]... -- COMMAND [ARGUMENT]...",
    check_command, "Rehearse an interruption, and say whether a command would resume",
    check_details,
};
