/* Decides from a rehearsal's facts whether the run would resume, and if not, why. No I/O. */
#include <string.h>

#include "cli/check/check.h"
#include "util/duration.h"
#include "util/text.h"

#define CAUSE(...) text_format(finding->cause, sizeof finding->cause, __VA_ARGS__)
#define FIX(...) text_format(finding->fix, sizeof finding->fix, __VA_ARGS__)
#define RESTLESS (3 * SECOND)
#define STATUS_CANNOT_TELL STATUS_TIMED_OUT

static bool has_ended(const struct start *start, const char *ending)
{
    return !strcmp(start->ending, ending);
}

const char *judge_way(const struct facts *facts)
{
    const struct start *first = &facts->starts[0];
    if (first->trained || first->committed)
        return "handshake";
    return first->signalled ? "signal" : first->saved ? "watch" : "";
}

bool judge_has_saved(const struct start *start)
{
    return start->saved && start->saved >= start->signalled;
}

bool judge_has_loaded(const struct start *second)
{
    if (!*second->offer || second->unloaded)
        return false;
    return second->trained ? second->first_step >= second->offered_step : second->loaded > 0;
}

bool judge_has_progressed(const struct start *second)
{
    bool is_further = second->saved_step < 0 || second->saved_step > second->offered_step;
    return judge_has_loaded(second) &&
           (has_ended(second, "finished") || (second->saved && is_further));
}

static void find(struct finding *finding, enum status status, const char *problem)
{
    finding->status = status;
    finding->problem = problem;
}

static void find_crash(const struct check *check, const struct start *start, bool again,
                       struct finding *finding)
{
    find(finding, STATUS_NO, again ? "restart_fails" : "fails");
    CAUSE("the command %s%s", *start->why ? start->why : "has failed",
          again ? " at its second start" : " before it could be interrupted");
    FIX("See %s%s", check->log,
        again ? ". The same command must be able to start in a folder that it has used before"
              : "");
}

static void find_no_save(const struct check *check, const struct facts *facts,
                         struct finding *finding)
{
    bool signalled = facts->starts[0].signalled;
    find(finding, STATUS_NO, signalled ? "no_save_on_signal" : "no_checkpoint");
    if (signalled)
        CAUSE("the program handles the checkpoint signal, but no checkpoint followed it in %s",
              check->dir);
    else
        CAUSE("in %s, no checkpoint was seen in %s", duration_show(check->timeout).text,
              check->dir);
    if (*facts->pattern)
        FIX("If %s is its checkpoint, add --ckpt-pattern='%s'", facts->pattern, facts->pattern);
    else if (signalled)
        FIX("Point --ckpt-dir at the folder that it saves in. If it saves on another signal, or on "
            "none, say so with --ckpt-signal");
    else
        FIX("Point --ckpt-dir at the folder that it saves in, and have it save more often, or give "
            "a longer --timeout. If it saves on a signal, name that with --ckpt-signal");
}

static void judge_first(const struct check *check, const struct facts *facts,
                        struct finding *finding)
{
    const struct start *first = &facts->starts[0];
    if (*facts->harm) {
        find(finding, STATUS_NO, "signal_crashes");
        CAUSE("the program %s after the signal, and saved nothing", facts->harm);
        FIX("Mend its handler, or name the signal on which it saves with --ckpt-signal; "
            "--ckpt-signal=none goes by its periodic saves");
    } else if (has_ended(first, "finished")) {
        find(finding, STATUS_CANNOT_TELL, "finished_early");
        CAUSE("the command finished before it could be interrupted");
        FIX("Give it more steps, and have it save every ten seconds or so");
    } else if (has_ended(first, "failed")) {
        find_crash(check, first, false, finding);
    } else if (facts->timed_out && (first->trained || judge_has_saved(first))) {
        find(finding, STATUS_CANNOT_TELL, "timed_out");
        CAUSE("it had not saved and ended after %s", duration_show(check->timeout).text);
        if (first->period && first->period < RESTLESS)
            FIX("Have it save less often: it is stopped only once its files are at rest");
        else
            FIX("Have it save more often, or give a longer --timeout");
    } else if (!judge_has_saved(first) && (facts->timed_out || first->signalled)) {
        find_no_save(check, facts, finding);
    } else {
        find(finding, STATUS_NO, "not_resumed");
        CAUSE("it was not started again: %s", *first->why ? first->why : "nothing was saved");
        FIX("See %s", check->log);
    }
}

static void find_no_load(const struct facts *facts, struct finding *finding)
{
    const struct start *second = &facts->starts[1];
    find(finding, STATUS_NO, "does_not_load");
    if (second->trained)
        CAUSE("it was offered step %lld, but was first seen at step %lld",
              (long long)second->offered_step, (long long)second->first_step);
    else
        CAUSE("it saves, but did not load %s at its second start", second->offer);
    FIX("%s", second->trained ? "Load the checkpoint that the library offers, and count on from "
                                "its step"
                              : facts->advice);
}

static void judge_second(const struct check *check, const struct facts *facts,
                         struct finding *finding)
{
    const struct start *second = &facts->starts[1];
    bool has_loaded = judge_has_loaded(second);
    if (!*second->offer) {
        find(finding, STATUS_NO, "no_checkpoint");
        CAUSE("what it saved in %s was torn or gone by its second start", check->dir);
        FIX("Have it keep its last checkpoint; autoresume list says what is wrong with one");
    } else if (second->unloaded || (second->trained && !has_loaded)) {
        find_no_load(facts, finding);
    } else if (has_ended(second, "failed") || *facts->harm) {
        find_crash(check, second, true, finding);
    } else if (facts->refused) {
        find(finding, STATUS_NO, "restart_fails");
        CAUSE("it could not save at its second start: %s", second->why);
        FIX("See %s", check->log);
    } else if (!has_loaded) {
        find(finding, STATUS_CANNOT_TELL, facts->timed_out ? "timed_out" : "load_unseen");
        CAUSE("it was not seen to load %s", second->offer);
        FIX("%s, unless it does so already%s", facts->advice,
            facts->timed_out ? "; or give a longer --timeout" : "");
    } else if (!judge_has_progressed(second)) {
        find(finding, STATUS_CANNOT_TELL, facts->timed_out ? "timed_out" : "no_progress");
        CAUSE("it loaded, but saved no later step");
        FIX("Give it longer, with %s", facts->timed_out ? "--timeout" : "--after");
    }
}

void judge(const struct check *check, const struct facts *facts, struct finding *finding)
{
    *finding = (struct finding){ .status = STATUS_OK, .problem = "" };
    if (*facts->elsewhere) {
        find(finding, STATUS_NO, "saves_elsewhere");
        CAUSE("it saves in %s, and not in %s", facts->elsewhere, check->dir);
        FIX("Give the job --ckpt-dir=%s, or have the program save in $AUTORESUME_CKPT_DIR. To "
            "check again, point both at an empty scratch folder",
            facts->elsewhere);
    } else if (facts->starts[1].began && judge_has_saved(&facts->starts[0])) {
        judge_second(check, facts, finding);
    } else {
        judge_first(check, facts, finding);
    }
}
