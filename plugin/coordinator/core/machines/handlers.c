#include "coordinator/core/machines/handlers.h"

#include <string.h>

#include "util/text.h"

#define IDLE_PATIENCE (3 * SECOND)

struct message handlers_question(const struct plan *plan)
{
    const struct signal_choice *signal = &plan->settings.signal;
    enum probe whose = signal->script           ? PROBE_SCRIPT
                       : plan->trap_comes_first ? PROBE_EITHER
                                                : PROBE_PROGRAMS;
    return (struct message){ .type = MSG_PROBE, .a = whose, .b = signal->number };
}

void handlers_forget(struct handlers *handlers)
{
    handlers->for_stop = (struct stop_count){ .count = -1 };
}

/* The ranks of a program that is just starting install their handlers one by one. */
void handlers_take_count(struct handlers *handlers, const struct round *round)
{
    struct stop_count *last = &handlers->for_stop;
    last->steady = last->count < 0 || last->count == round->count;
    last->count = round->count;
    last->has_trap = round->program != 0;
    last->at = round->since;
}

void handlers_put_off_signal(struct handlers *handlers, msec_t until)
{
    handlers->for_stop.signal_from = until;
}

void handlers_begin_look(struct handlers *handlers, msec_t now)
{
    if (!handlers->for_stop.look_since)
        handlers->for_stop.look_since = now;
}

void handlers_say_none(struct handlers *handlers, struct out *out, const struct plan *plan)
{
    const struct signal_choice *signal = &plan->settings.signal;
    if (!handlers->for_stop.said_none)
        tell(out, "no program has attached, and %s SIG%s; watching %s for checkpoints",
             signal->script ? "the batch script has no trap for" : "none handles",
             signal_name(signal->number), plan->dir);
    handlers->for_stop.said_none = true;
}

static bool is_news(struct handlers *handlers, const char *kind)
{
    char word[sizeof handlers->recipe + 16];
    text_format(word, sizeof word, " %s:%s ", kind, handlers->recipe);
    return !strstr(handlers->told, word) &&
           text_append(handlers->told, sizeof handlers->told, "%s", word) == 0;
}

/* We do not wait for the end file unasked: the timer may be the end that its user means. */
static void warn_of_timer(struct out *out, const char *recipe, const char *timer, const char *end)
{
    bool is_plain = *end && !strpbrk(end, "'%");
    tell(out,
         "WARNING: %s stops on a timer of its own (%s) and exits 0, which would pass for the end "
         "of the run. To go on after it, add --auto-resume-until='%s'%s",
         recipe, timer, is_plain ? end : "FILE",
         is_plain ? "" : ", for a file that only the finished run writes");
    record(out, 0, "timer", -1, is_plain ? end : "FILE");
}

void handlers_take_recipe(struct handlers *handlers, struct out *out, const struct plan *plan,
                          const struct message *done)
{
    const char *timer = message_field(done, 3);
    if (!*message_field(done, 1))
        return;
    text_copy(handlers->recipe, sizeof handlers->recipe, message_field(done, 1));
    text_copy(handlers->advice, sizeof handlers->advice, message_field(done, 2));
    if (is_news(handlers, "seen"))
        record(out, 0, "recipe", -1, handlers->recipe);
    if (*timer && plan->settings.resume && !*plan->settings.until && is_news(handlers, "timer"))
        warn_of_timer(out, handlers->recipe, timer, message_field(done, 4));
    if (*message_field(done, 5) && plan->settings.resume && is_news(handlers, "warning"))
        tell(out, "WARNING, from the recipe %s: %s", handlers->recipe, message_field(done, 5));
}

void handlers_begin_signal(struct handlers *handlers)
{
    handlers->sent = (struct sent_signals){ 0 };
}

void handlers_take_signalled(struct handlers *handlers, const struct message *done)
{
    handlers->sent.mask |= (uint64_t)done->step;
    handlers->sent.by_recipes += clock_earlier(message_number(done, 1), WORLD_SIZE_MAX);
    handlers->sent.count += clock_earlier(larger(done->a, 0), WORLD_SIZE_MAX);
}

bool handlers_follow_recipes(const struct handlers *handlers)
{
    return handlers->sent.count > 0 && handlers->sent.by_recipes == handlers->sent.count;
}

struct signal_names handlers_name_signals(const struct handlers *handlers, const struct plan *plan)
{
    struct signal_names names = { "" };
    int usual = handlers_follow_recipes(handlers) ? 0 : plan->settings.signal.number;
    for (int signal = 1; signal < 64; signal++) {
        if (signal == usual || handlers->sent.mask >> (signal - 1) & 1)
            text_append(names.text, sizeof names.text, "%s%s", *names.text ? " or SIG" : "",
                        signal_name(signal));
    }
    return names;
}

void handlers_count_idly(struct handlers *handlers, struct out *out, const struct agents *agents,
                         const struct plan *plan, bool is_used)
{
    static const struct agents nobody;
    struct message for_recipes = { .type = MSG_PROBE, .a = PROBE_RECIPES };
    round_start(&handlers->idle.round, out, is_used || plan->recipes ? agents : &nobody,
                is_used ? handlers_question(plan) : for_recipes, ASK_ALL);
}

void handlers_await_idle_count(struct handlers *handlers, struct out *out)
{
    struct idle_count *idle = &handlers->idle;
    if (!idle->round.open || !round_await(&idle->round, out, IDLE_PATIENCE))
        return;
    idle->count = idle->round.count;
    idle->at = idle->round.since;
}
