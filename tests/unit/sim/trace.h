/* Tells a history as it happens, and ends one that breaks a promise. */
#ifndef SIM_TRACE_H
#define SIM_TRACE_H

#include <stdbool.h>

#include "protocol/message.h"

extern bool tracing;

/* Hears what a user could see, in the words of scenarios/facts.c. NULL in a random history. */
extern void (*witness)(const char *line);

#define TRACE(...) (tracing ? trace_line(__VA_ARGS__) : (void)0)
#define WITNESS(...) (witness ? trace_fact(__VA_ARGS__) : (void)0)
#define REQUIRE(condition, ...) ((condition) ? (void)0 : history_fail(__VA_ARGS__))

void trace_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
void trace_fact(const char *format, ...) __attribute__((format(printf, 1, 2)));
const char *trace_message_name(const struct message *message);

/* A NULL message is the connection's end. */
void trace_message(int agent, const char *verb, const struct message *message);

_Noreturn void history_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
