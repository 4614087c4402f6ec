/* What has been seen in a scenario, in order, and the patterns that pick from it. */
#ifndef SCENARIOS_FACTS_H
#define SCENARIOS_FACTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/clock.h"

#define GLOB_MAX 512

struct fact {
    msec_t time;
    char *line; /* "TYPE KEY=VALUE... [detail=TEXT]" */
};

struct pattern {
    char type[16];
    int count;
    struct clause {
        char key[16];
        char glob[GLOB_MAX];
    } clauses[5];
};

void pattern_parse(struct pattern *pattern, const char *text);
bool pattern_picks(const struct pattern *pattern, const struct fact *fact);
int64_t fact_number(const struct fact *fact, const char *key); /* 0 if it has none */

void facts_clear(void);
const struct fact *facts_add(const char *line);
int facts_count(const char *text);
void facts_list_steps(const char *text, char *steps, size_t size);

/* Of the first such fact, which must be there. */
msec_t time_of(const char *text);
int64_t step_of(const char *text);

#endif
