/* One run's attempts in the real core, with measurements given to it by hand. */
#ifndef TESTS_TIMING_SUPPORT_H
#define TESTS_TIMING_SUPPORT_H

#include "../core/check.h"
#include "coordinator/core/attempt.h"
#include "coordinator/core/machines/estimates.h"
#include "coordinator/core/moves/notes.h"
#include "coordinator/core/queries/resume.h"
#include "coordinator/core/queries/timing.h"
#include "coordinator/core/rules/steps.h"
#include "coordinator/core/rules/vote.h"

#define DAY (24 * HOUR)
#define TIMING_TEST(name) cmocka_unit_test_teardown(name, end_run)

extern struct plan plan;
extern struct attempt *attempt;
extern struct folder *folder;

/* A run that has measured nothing, on one node, with all settings on auto. */
void new_run(msec_t limit);
/* The next attempt knows only what the last one asked to have remembered. */
void next_attempt(msec_t limit);
int end_run(void **state);

void update_deadline(void);

/* Saves that take `length` each. No time passes. */
void measure_saves(int count, msec_t length);

/* How long before the limit the attempt will ask. */
msec_t lead(void);

/* How long after the last save the next periodic one is due, or NEVER. */
msec_t interval(void);

#endif
