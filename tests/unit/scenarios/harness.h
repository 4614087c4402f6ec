/* Scripted scenarios on the simulated world. Each changes the calm job of harness.c, sets its cues,
 * plays, and asserts on what a user could have seen. The promises are checked throughout.
 *
 * A PATTERN is "TYPE [KEY=GLOB...]", and picks facts; facts.c lists the types and their keys. In a
 * GLOB, @CODE stands for a message of tests/e2e/messages.txt. "said CODE [NAME=GLOB...]" picks the
 * log's lines that hold that message. An unknown type, key, code or name is a failure. */
#ifndef SCENARIOS_HARNESS_H
#define SCENARIOS_HARNESS_H

#include "scenarios/cues.h"
#include "scenarios/facts.h"
#include "sim/world.h"

#define SCENARIO(name)                                                                             \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void add_##name(void)                                      \
    {                                                                                              \
        harness_add(#name, name);                                                                  \
    }                                                                                              \
    static void name(void)

void harness_add(const char *name, void (*body)(void));

extern struct scenario *const job;
extern struct settings *const options;
extern struct plan *const site;

void resume_on(enum reason reason);
void use_either_tracker(void);          /* by the seed */
void use_program(enum program program); /* one task, with no srun */
void play(void);

/* The place of the assertion that is being made, for its failure. */
extern const char *asserting_file;
extern int asserting_line;
#define HERE(call) (asserting_file = __FILE__, asserting_line = __LINE__, call)

#define assert_that(condition) HERE(REQUIRE(condition, "%s does not hold", #condition))
#define assert_between(value, least, most) HERE(expect_between(#value, value, least, most))
#define assert_count(count, pattern)                                                               \
    HERE(expect_between(pattern, facts_count(pattern), count, count))
#define assert_fact(pattern) HERE(REQUIRE(facts_count(pattern), "there is no '%s'", pattern))
#define refute_fact(pattern) assert_count(0, pattern)
/* The steps of all such facts, as in "0 20 20". */
#define assert_steps(pattern, steps) HERE(expect_steps(pattern, steps))
/* From the first of one to the first of the other. */
#define assert_gap(from, to, least, most) assert_between(time_of(to) - time_of(from), least, most)

/* The script's last line has run just once, after a program that trained to its end. */
#define assert_completes(attempts) HERE(expect_completion(attempts))
/* That line has not run. A `code` of -1 is any. */
#define assert_ends(state, code, attempts) HERE(expect_ending(state, code, attempts))
/* The first attempt stopped with a save, and the second began at that step. */
#define assert_saved_first() HERE(expect_saved_first())

void expect_between(const char *what, int64_t value, int64_t least, int64_t most);
void expect_steps(const char *pattern, const char *steps);
void expect_completion(unsigned attempts);
void expect_ending(enum slurm_state state, int code, unsigned attempts);
void expect_saved_first(void);

#endif
