/* Tells a history as it happens, and ends one that breaks a promise. */
#ifndef SIM_TRACE_H
#define SIM_TRACE_H

#include <stdbool.h>

#include "protocol/message.h"

extern bool tracing;

#define TRACE(...) (tracing ? trace_line(__VA_ARGS__) : (void)0)
#define REQUIRE(condition, ...) ((condition) ? (void)0 : history_fail(__VA_ARGS__))

void trace_line(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A NULL message is the connection's end. */
void trace_message(int agent, const char *verb, const struct message *message);

_Noreturn void history_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
