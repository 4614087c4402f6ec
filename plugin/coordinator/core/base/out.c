#include "coordinator/core/base/out.h"

#include <stdarg.h>
#include <stdio.h>

#include "util/say.h"

/* Ids of votes and saves carry the generation, so a restarted coordinator repeats none. */
#define GENERATION_SHIFT 24
#define OVERSLEEP (2 * SECOND)
#define LONG_OVERSLEEP (10 * SECOND)

void out_set_time(struct out *out, msec_t now)
{
    msec_t late = out->wake ? now - out->wake : 0;
    out->now = now;
    if (late > OVERSLEEP)
        out->thawed_at = now;
    if (late > LONG_OVERSLEEP) {
        out->slept_from = out->wake;
        out->slept_until = now;
    }
}

void out_begin_pass(struct out *out)
{
    out->moved = false;
    out->wake = NEVER;
}

void out_note_move(struct out *out)
{
    out->moved = true;
}

void out_close(struct out *out)
{
    out->closed = true;
}

bool due(struct out *out, msec_t when)
{
    if (out->now >= when)
        return true;
    out->wake = clock_earlier(out->wake, when);
    return false;
}

bool due_awake(struct out *out, msec_t when, msec_t patience)
{
    return due(out, larger(when, out->thawed_at + patience));
}

msec_t awake_since(const struct out *out, msec_t began)
{
    return out->now - began - larger(out->slept_until - larger(out->slept_from, began), 0);
}

void emit(struct out *out, struct action action)
{
    if (!out->closed)
        out->sink(out->context, &action);
}

void tell(struct out *out, const char *format, ...)
{
    char line[SAY_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    emit(out, (struct action){ ACTION_SAY, .line = line });
}

void record(struct out *out, unsigned folder, const char *event, int64_t step, const char *detail)
{
    emit(out, (struct action){ ACTION_RECORD, folder, .record = { event, step, detail } });
}

uint32_t next_id(struct out *out)
{
    out->last_id = out->last_id % ((1U << GENERATION_SHIFT) - 1) + 1;
    return out->generation << GENERATION_SHIFT | out->last_id;
}

msec_t jitter(struct out *out, msec_t most)
{
    out->random = out->random * 1664525U + 1013904223U;
    return (out->random >> 8) % (most + 1);
}
