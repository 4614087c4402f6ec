/* Matches paths against --ckpt-pattern. */
#ifndef SURVEY_PATTERN_H
#define SURVEY_PATTERN_H

#include "survey/survey.h"

#define DEPTH_MAX 8 /* components of a checkpoint's path below the run's folder */

struct pattern {
    char text[SURVEY_PATTERN_MAX]; /* its components, each terminated */
    size_t starts[DEPTH_MAX];
    size_t count; /* 0 without a pattern */
    bool anchored;
    bool folders_only;
};

int pattern_parse(const char *text, struct pattern *pattern, struct fault *fault);

/* `path` is relative to the run's folder. */
bool pattern_matches(const struct pattern *pattern, const char *path, bool folder);

/* Does the pattern spell out a way through this folder? */
bool pattern_leads_through(const struct pattern *pattern, const char *path);

#endif
