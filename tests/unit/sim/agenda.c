/* Simulated time and chance: a heap of calls, and a seeded generator. */
#include "sim/agenda.h"

#include <stddef.h>

#include "sim/trace.h"

#define ENTRIES_MAX 8192

struct entry {
    msec_t when;
    uint64_t ticket;
    struct timer *timer;
    agenda_call *call;
    void *subject;
    bool inside;
};

msec_t now;
static struct entry heap[ENTRIES_MAX];
static size_t count;
static uint64_t last_ticket;
static uint64_t state;
static msec_t suspended_until;

void agenda_reset(uint64_t seed)
{
    now = DAWN;
    count = 0;
    suspended_until = 0;
    state = seed * 0xd1342543de82ef95U;
}

static bool precedes(const struct entry *a, const struct entry *b)
{
    return a->when != b->when ? a->when < b->when : a->ticket < b->ticket;
}

static void push(struct entry entry)
{
    REQUIRE(count < ENTRIES_MAX, "no loop is endless: work piles up");
    size_t at = count++;
    for (; at > 0 && precedes(&entry, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = entry;
}

static struct entry pop(void)
{
    struct entry first = heap[0];
    const struct entry *last = &heap[--count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && precedes(&heap[child + 1], &heap[child]);
        if (!precedes(&heap[child], last))
            break;
        heap[at] = heap[child];
    }
    heap[at] = *last;
    return first;
}

static void add(struct timer *timer, msec_t when, agenda_call *call, void *subject, bool inside)
{
    last_ticket++;
    if (timer)
        timer->ticket = when == NEVER ? 0 : last_ticket;
    if (when != NEVER)
        push((struct entry){ later(when, now), last_ticket, timer, call, subject, inside });
}

void agenda_inside(struct timer *timer, msec_t when, agenda_call *call, void *subject)
{
    add(timer, when, call, subject, true);
}

void agenda_outside(struct timer *timer, msec_t when, agenda_call *call, void *subject)
{
    add(timer, when, call, subject, false);
}

void agenda_suspend_inside(msec_t until)
{
    suspended_until = until;
}

bool agenda_is_suspended(void)
{
    return now < suspended_until;
}

void agenda_drop_inside(void)
{
    size_t before = count;
    count = 0;
    suspended_until = 0;
    for (size_t i = 0; i < before; i++) {
        if (!heap[i].inside)
            push(heap[i]);
    }
}

bool agenda_step(void)
{
    while (count > 0) {
        struct entry entry = pop();
        if (entry.timer && entry.timer->ticket != entry.ticket)
            continue;
        if (entry.inside && entry.when < suspended_until) {
            entry.when = suspended_until;
            push(entry);
            continue;
        }
        if (entry.timer)
            entry.timer->ticket = 0;
        now = entry.when;
        entry.call(entry.subject);
        return true;
    }
    return false;
}

/* SplitMix64. */
int64_t between(int64_t least, int64_t most)
{
    uint64_t bits = state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return least + (int64_t)((bits >> 32) * (uint64_t)(most - least + 1) >> 32);
}

bool chance(int percent)
{
    return between(0, 99) < percent;
}

msec_t delay(msec_t most)
{
    return between(0, chance(80) ? most / 8 : most);
}
