/* What looking into one file or folder has shown. A zeroed finding is whole. */
#ifndef SURVEY_FINDING_H
#define SURVEY_FINDING_H

#include "survey/survey.h"

#define REASON_MAX 512

/* How far the run had got, by the file's own word. Zero where it does not say. */
struct progress {
    int64_t epoch;
    int64_t step;
    bool partial; /* the step may start again with each epoch */
};

struct finding {
    enum survey_verdict verdict;
    const char *layout;
    bool opaque;       /* cannot tell, only because we do not know the format */
    bool weights;      /* its format lets us see whether it has an optimizer's state */
    bool optimizer;    /* it has one */
    bool weights_only; /* a layout that is known not to resume */
    bool part;         /* an optimizer's state and nothing else */
    bool modelless;    /* the trainer's state, whose weights are in other files */
    bool simulation;   /* a simulation's whole state */
    bool generic;      /* its format holds data as often as a run's state */
    struct progress progress;
    int64_t tensor_bytes;
    char reason[REASON_MAX]; /* reads after the name and a colon */
};

/* Is something wrong with it, beyond a format that we do not know? */
static inline bool finding_is_flawed(const struct finding *finding)
{
    return finding->verdict != SURVEY_WHOLE && !finding->opaque;
}

/* These return -1, so that a parser can stop with them. The worst verdict stands, and of two that
 * are as bad, the first. */
int finding_torn(struct finding *finding, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
int finding_doubt(struct finding *finding, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
int finding_opaque(struct finding *finding, const char *reason);

/* Adds to a tally of bytes, which stops at INT64_MAX. */
void finding_tally(int64_t *total, int64_t bytes);

#endif
