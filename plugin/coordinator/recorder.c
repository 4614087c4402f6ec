/* Runs as the job's user. */
#include "coordinator/recorder.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "coordinator/files/git.h"
#include "coordinator/files/go_on.h"
#include "coordinator/superseded.h"
#include "store/base/folder.h"
#include "store/changes.h"
#include "store/events.h"
#include "store/private.h"
#include "util/files.h"
#include "util/text.h"

/* After a very short attempt. A slow git is not worth the nodes' time. */
#define LINGER SECOND

static msec_t wait_until;

/* The worker's. */
static struct origin now;
static struct origin before;

static void append(json_object *event)
{
    if (!superseded_is_known())
        event_append(now.dir, event);
    json_object_put(event);
}

/* The events are for anybody to read, so they only name what has changed. */
static void tell_of_changes(unsigned changes, const char *more)
{
    if (!changes)
        return;
    append(event_new(&coordinator.folders.job, "changed", -1, changes_list(changes).text));
    actions_tell("changed since attempt %" PRId64 " of job %" PRId64 ": %s%s", before.attempt,
                 before.job, changes_describe(changes).text, more);
}

static bool read_before(int part, const char *name)
{
    if (origin_read(part, name, &before) < 0)
        return false;
    return before.job != now.job || before.attempt != now.attempt;
}

static int keep_script(int part)
{
    struct origin_name name = origin_script_name(&now);
    char *script = now.by_sbatch ? go_on_read_script() : NULL;
    if (!script)
        return 0;
    now.script_hash = text_hash(script, strlen(script));
    char *kept = private_read(part, name.text);
    int result = kept && !strcmp(kept, script) ? 0 : private_write(part, name.text, script, false);
    free(kept);
    free(script);
    return result;
}

static int write_as(int part, const char *last)
{
    if (origin_write(part, origin_name(now.job, now.attempt).text, &now) < 0)
        return -1;
    return origin_write(part, last, &now);
}

static int record_command(int part, struct fault *fault)
{
    int result = keep_script(part);
    if (result == 0 && read_before(part, ORIGIN_LAST))
        tell_of_changes(changes_of_command(&before, &now), "");
    if (result < 0 || write_as(part, ORIGIN_LAST) < 0)
        return folder_fault(fault, "cannot write below %s/" NAME_OWN, now.dir);
    return 0;
}

/* A job may work in a scratch folder, and have its script with the code. */
static int find_code(struct fault *fault)
{
    char beside[PATH_MAX];
    int found = git_describe(now.work_dir, &now.code, fault);
    if (found == 0 && *now.script == '/' && files_beside(beside, now.script, ".") == 0)
        found = git_describe(beside, &now.code, fault);
    return found;
}

static void tell_of_code(int part)
{
    char where[128];
    char more[192];
    json_object *event = event_new(&coordinator.folders.job, "code", -1, now.code.commit);
    record_set_flag(event, "uncommitted", now.code.uncommitted != 0);
    append(event);
    text_format(where, sizeof where, "the code is at commit %.12s%s", now.code.commit,
                now.code.uncommitted ? ", with uncommitted changes" : "");
    if (!read_before(part, ORIGIN_LAST_CODE)) {
        actions_say(where);
        return;
    }
    unsigned changes = changes_of_code(&before.code, &now.code);
    text_format(more, sizeof more, "; %s", where);
    if (changes & CHANGE_COMMIT)
        text_append(more, sizeof more, ", and was at %.12s", before.code.commit);
    tell_of_changes(changes, more);
}

static void record_code(int part)
{
    struct fault fault;
    int found = find_code(&fault);
    if (found < 0)
        actions_tell("the code's commit is not recorded: %s", fault.text);
    if (found <= 0)
        return;
    tell_of_code(part);
    if (part >= 0 && !superseded_is_known())
        write_as(part, ORIGIN_LAST_CODE);
}

static void record(void *unused)
{
    struct fault fault;
    (void)unused;
    now = *go_on_origin();
    text_copy(now.cluster, sizeof now.cluster, coordinator.folders.job.cluster);
    int part = private_make(now.dir, &fault);
    if (part < 0 || record_command(part, &fault) < 0)
        actions_tell("this attempt's command is not recorded for autoresume resume: %s",
                     fault.text);
    record_code(part);
    files_close(part);
}

void recorder_take_action(const struct action *action)
{
    bool is_roots = action->type == ACTION_RECORD && action->folder == 0;
    if (is_roots && !strcmp(action->record.event, "start"))
        worker_submit(WORKER_RECORD, record, NULL, NULL);
    if (action->type == ACTION_FINISH)
        wait_until = clock_now() + clock_earlier(LINGER, action->finish.digests_patience);
}

msec_t recorder_await(void)
{
    return worker_pending(WORKER_RECORD) && clock_now() < wait_until ? wait_until : 0;
}
