/* Mishaps that strike when a fact is seen. A cue that never strikes fails its scenario. */
#ifndef SCENARIOS_CUES_H
#define SCENARIOS_CUES_H

#include "scenarios/facts.h"

enum blow {
    /* To the task that the fact is about. */
    CRASH,      /* with `code`, or else by SIGKILL */
    HANG,       /* for good */
    DAWDLE,     /* what it does next takes `length` */
    SET_PACE,   /* its steps take `length` from now on */
    FAIL_WRITE, /* its next write fails, and it aborts the save */
    LAST_STEP,  /* a program that is not ours finds that its training ends with this step */
    /* To that task's node, for `length`. */
    SILENCE_LINK,
    RESET_LINK,
    /* Through Slurm. */
    SET_LIMIT, /* to `length`, from the attempt's start */
    SUSPEND,   /* for `length` */
    SCANCEL,
    SCONTROL_REQUEUE,
    SIGNAL_BATCH, /* the checkpoint signal, or SIGTERM if that is the `code` */
    SIGNAL_FULL,
    SIGNAL_STEPS,
    STOP_CONTROLLER, /* for `length` */
    KILL_COORDINATOR,
    /* In the folder. */
    STOP_DISK, /* for `length` */
    MAKE_STOP_FILE,
    REMOVE_STOP_FILE,
    MAKE_FINISHED_FILE,
    ASK_CHECKPOINT,
    ASK_REQUEUE,
    ASK_STOP,
};

struct cue {
    const char *pattern;
    enum blow blow;
    int skip;    /* so many such facts pass first */
    bool always; /* and not only once */
    msec_t after;
    msec_t length;
    int code;
};

/* when(PATTERN, BLOW [, .MEMBER = VALUE...]) */
#define when(text, ...) cues_add((struct cue){ .pattern = text, .blow = __VA_ARGS__ })

void cues_add(struct cue cue);
void cues_clear(void);
void cues_hear(const struct fact *fact);
void cues_check_all_struck(void);

#endif
