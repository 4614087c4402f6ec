/* What the parts of the probe share. Its options are described in probe.c. */
#ifndef PROBE_H
#define PROBE_H

#include <stdbool.h>
#include <stdint.h>

#include "client/autoresume.h"

#define PROBE_MAX_RANKS 256
#define PROBE_MAX_RULES 32

struct probe_times {
    double ms[PROBE_MAX_RANKS];
    int count;
};

struct probe_rule {
    const char *point;
    int64_t rank, step, from, attempt; /* -1: any */
    bool once;
    const struct probe_action *action;
    const char *value;
};

struct probe_options {
    int64_t steps, total, save_bytes, save_every, keep_step, max_saves, print_every;
    int64_t last_attempt, stall_votes, coordinator;
    struct probe_times step_ms, save_ms;
    double jitter_ms;
    bool expect, collective;
    const char *until, *dir;
    struct probe_rule rules[PROBE_MAX_RULES];
    int rule_count;
};

struct probe {
    struct probe_options options;
    autoresume_t *run;
    int rank, ranks;
    int64_t attempt, step;
    uint64_t state;
    bool aborting, skipping;
    struct probe_room *room; /* NULL without --collective */
};

void probe_say(const struct probe *probe, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
_Noreturn void probe_die(const struct probe *probe, const char *cause);
void probe_sleep(double milliseconds);
uint64_t probe_random(void);

void probe_parse(struct probe_options *options, int argc, char **argv);
_Noreturn void probe_refuse(const char *text);
double probe_number(const char *text);

/* Keeps pointers into `text`, which it cuts up. */
void probe_parse_rule(struct probe_rule *rule, char *text);
/* Carries out the rules for this point. */
void probe_reach(struct probe *probe, const char *point);

void probe_join(struct probe *probe);
/* Blocks until all ranks have come, with the same `topic`. */
void probe_meet(struct probe *probe, int64_t topic);

void probe_start_stalls(struct probe *probe);
/* Waits until nothing is frozen; no stall follows. */
void probe_end_stalls(void);

#endif
