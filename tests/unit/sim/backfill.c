/* Stands in for Slurm's backfill, and for the program that sets a requeued job's limits. */
#include "sim/world.h"

void backfill_take_wish(struct next_limits next)
{
    const struct fill *fill = &world.plan.fill;
    REQUIRE(fill->terms.choice != TIME_OFF || !(next.limit || next.least),
            "promise 5: the limits of a job that takes no holes are changed");
    if (!next.least || world.scenario.ignores_wishes)
        return;
    msec_t limit = next.limit ? next.limit : world.scenario.limit;
    REQUIRE(next.least <= limit && limit <= world.scenario.limit && next.least % MINUTE == 0,
            "a job asks for limits that Slurm would refuse");
    REQUIRE(next.least >= clock_earlier(fill->terms.floor, limit), "the site's floor is ignored");
    world.backfill.next = next;
}

msec_t backfill_grant(void)
{
    const struct scenario *s = &world.scenario;
    struct backfill *backfill = &world.backfill;
    struct fill *fill = &world.plan.fill;
    if (fill->terms.choice == TIME_OFF)
        return backfill->granted = s->limit;
    msec_t asked = backfill->next.limit ? backfill->next.limit : s->limit;
    fill->whole = s->limit;
    fill->least = backfill->next.least ? backfill->next.least : fill->least;
    backfill->next.limit = 0;
    backfill->granted = s->hole < fill->least ? asked
                        : fill->stretches     ? clock_earlier(s->hole, asked)
                                              : fill->least;
    backfill->used += backfill->granted;
    if (world.slurm.restarts < COUNT_OF(backfill->history))
        backfill->history[world.slurm.restarts] =
            (struct next_limits){ backfill->granted, fill->least };
    return backfill->granted;
}

/* The attempts before the running one, as the cap on resumes should count them at the least. */
int64_t backfill_count_attempts(void)
{
    const struct backfill *backfill = &world.backfill;
    if (world.plan.fill.terms.choice == TIME_OFF)
        return world.slurm.restarts;
    return (backfill->used - backfill->granted) / world.scenario.limit - 1;
}
