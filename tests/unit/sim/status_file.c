/* A stand-in for the coordinator's status file, and for a user who gives commands. */
#include <inttypes.h>
#include <string.h>

#include "sim/world.h"

bool status_file_post(enum request_verb verb)
{
    struct posted *posted = &world.posted;
    if (posted->count == COUNT_OF(posted->requests) || world.slurm.state != SLURM_RUNNING)
        return false;
    struct request *request = &posted->requests[posted->count];
    *request = (struct request){ .verb = verb };
    posted->steps[posted->count] = world.tasks[0].step;
    posted->shelves[posted->count] = disk_shelf();
    text_format(request->id, sizeof request->id, "%u", posted->count++);
    TRACE("autoresume %s", request_verb_name(verb));
    if (verb == REQUEST_STOP)
        world.truth.lasting_excuse = "autoresume stop was given";
    if (witness || chance(80))
        slurm_signal(false, true, SIGCONT);
    return true;
}

static void collect(void *subject)
{
    const struct pending *pending = subject;
    struct request found[COUNT_OF(world.posted.requests)];
    struct event event = { .type = EVENT_REQUESTS, .posted.requests = found };
    for (unsigned i = 0; i < world.posted.count; i++) {
        if (world.posted.requests[i].state <= REQUEST_TAKEN)
            found[event.posted.count++] = world.posted.requests[i];
    }
    if (pending->life == world.coordinator.life)
        coordinator_feed(&event);
}

static void check_done(unsigned index, const struct request *answer)
{
    const struct shelf *shelf = world.posted.shelves[index];
    bool handshake = world.scenario.program == PROGRAM_HANDSHAKE;
    if (answer->verb == REQUEST_STOP)
        world.posted.stopped = true;
    /* A save that had begun before the request is up to one step behind it. */
    if (answer->verb == REQUEST_CHECKPOINT && handshake && world.scenario.coupled &&
        shelf == disk_shelf() && !world.truth.attempt.harmed)
        REQUIRE(disk_newest(shelf) >= world.posted.steps[index] - 1,
                "autoresume checkpoint is answered with an old checkpoint");
}

static void take_answer(const struct request *answer)
{
    unsigned index = (unsigned)(*answer->id - '0');
    TRACE("  request %u is answered with %d at step %" PRId64 ": %s", index, answer->state,
          answer->step, answer->detail);
    REQUIRE(world.posted.requests[index].state <= REQUEST_TAKEN, "a request is answered twice");
    world.posted.requests[index].state = answer->state;
    if (answer->state == REQUEST_DONE)
        check_done(index, answer);
}

void status_file_ask(const struct action *action)
{
    struct coordinator *c = &world.coordinator;
    if (action->type == ACTION_WRITE_STATUS)
        agenda_inside(NULL, later(now, world.disk.stuck_until) + 1, collect,
                      pending_create(action));
    if (action->type == ACTION_ANSWER)
        take_answer(action->answer);
    if (action->type == ACTION_CONCLUDE) {
        TRACE("  the attempt's ending is %s", action->conclude.conclusion->ending);
        REQUIRE(!c->concluded, "an attempt is concluded twice");
        REQUIRE(strcmp(action->conclude.conclusion->ending, "finished") != 0 ||
                    world.truth.attempt.misled || world.disk.shelves[world.scenario.stages].trained,
                "promise 3: an unfinished run is recorded as finished");
        c->concluded = true;
    }
}
