/* Tells a history as it happens. */
#include "sim/trace.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "sim/agenda.h"
#include "util/text.h"

#define NAME(type) [MSG_##type] = #type

bool tracing;
void (*witness)(const char *line);

static const char *const message_names[] = {
    NAME(ATTACH),     NAME(ARRIVE),   NAME(MISSED),       NAME(BEGIN),       NAME(COMMIT),
    NAME(FLUSHED),    NAME(ABORT),    NAME(STAGE_OPEN),   NAME(STAGE_ENDED), NAME(RESUBMIT),
    NAME(STEP_ENDED), NAME(ATTACHED), NAME(REFUSED),      NAME(CONTINUE),    NAME(GO),
    NAME(FOLDER),     NAME(FLUSH),    NAME(COMMITTED),    NAME(STAGE_RUN),   NAME(HELLO),
    NAME(LEFT),       NAME(REJOIN),   NAME(STEP),         NAME(DONE),        NAME(TERMED),
    NAME(WOKEN),      NAME(ASKED),    NAME(SCRIPT_ENDED), NAME(PING),        NAME(STAGE_REJOIN),
    NAME(WELCOME),    NAME(START),    NAME(LIMIT),        NAME(HOLD),        NAME(TARGET),
    NAME(CLEAR),      NAME(GLANCE),   NAME(RESEND),       NAME(PAUSE),       NAME(DRAIN),
    NAME(RELEASE),    NAME(END),      NAME(PASS_TERM),    NAME(FINISH),      NAME(PONG),
    NAME(PROBE),      NAME(SIGNAL),   NAME(SWEEP),        NAME(OVER),
};

void trace_line(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    printf("%9.3f  ", (double)(now - DAWN) / SECOND);
    vprintf(format, args);
    putchar('\n');
    va_end(args);
}

void trace_fact(const char *format, ...)
{
    char line[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    witness(line);
}

const char *trace_message_name(const struct message *message)
{
    const char *name =
        message->type < COUNT_OF(message_names) ? message_names[message->type] : NULL;
    return name ? name : "an unknown message";
}

static void add_number(char *line, size_t size, const char *name, int64_t number)
{
    if (number)
        text_append(line, size, " %s=%" PRId64, name, number);
}

void trace_message(int agent, const char *verb, const struct message *message)
{
    char line[256] = "the connection's end";
    if (message) {
        text_copy(line, sizeof line, trace_message_name(message));
        add_number(line, sizeof line, "slot", message->slot);
        add_number(line, sizeof line, "id", message->id);
        add_number(line, sizeof line, "step", message->step);
        add_number(line, sizeof line, "a", message->a);
        add_number(line, sizeof line, "b", message->b);
        for (unsigned i = 0; i < 3; i++) {
            if (*message_field(message, i))
                text_append(line, sizeof line, " [%s]", message_field(message, i));
        }
    }
    if (agent == 0)
        trace_line("    lead agent %s %s", verb, line);
    else
        trace_line("    agent of task %d %s %s", agent - 1, verb, line);
}
