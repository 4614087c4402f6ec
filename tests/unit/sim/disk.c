/* A stand-in for the store and the survey: file work is done in order, and may be slow or fail. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "sim/world.h"

#define PREFIX "step-"

struct shelf *disk_shelf(void)
{
    return &world.disk.shelves[world.scenario.stages ? 1 + world.script.line : 0];
}

int64_t disk_newest(const struct shelf *shelf)
{
    return shelf->count ? shelf->checkpoints[shelf->count - 1].step : -1;
}

int64_t disk_step_of(const char *path)
{
    return *path ? strtoll(path + strlen(PREFIX), NULL, 10) : -1;
}

static const char *path_of(int64_t step)
{
    static char paths[1024][WORD_MAX];
    REQUIRE(step < (int64_t)COUNT_OF(paths), "the simulated disk has no name for so high a step");
    if (step >= 0 && !*paths[step])
        text_format(paths[step], WORD_MAX, PREFIX "%" PRId64, step);
    return step < 0 ? "" : paths[step];
}

struct draft *disk_draft(struct shelf *shelf, uint32_t save)
{
    for (size_t i = 0; i < COUNT_OF(shelf->drafts); i++) {
        if (shelf->drafts[i].save == save)
            return &shelf->drafts[i];
    }
    struct draft *draft = &shelf->drafts[shelf->draft_count++ % COUNT_OF(shelf->drafts)];
    *draft = (struct draft){ .save = save };
    return draft;
}

static void take_out(struct shelf *shelf, int index)
{
    struct checkpoint *at = &shelf->checkpoints[index];
    memmove(at, at + 1, (size_t)(--shelf->count - index) * sizeof *at);
}

void disk_add(struct shelf *shelf, struct checkpoint checkpoint)
{
    if (checkpoint.step != disk_newest(shelf))
        shelf->deaths = 0;
    for (int i = shelf->count - 1; i >= 0; i--) {
        if (shelf->checkpoints[i].step != checkpoint.step)
            continue;
        checkpoint.keep |= shelf->checkpoints[i].keep;
        take_out(shelf, i);
    }
    REQUIRE(shelf->count < (int)COUNT_OF(shelf->checkpoints), "the simulated disk is full");
    shelf->checkpoints[shelf->count++] = checkpoint;
    if (checkpoint.step > shelf->best)
        note_progress();
    shelf->best = later(shelf->best, checkpoint.step);
}

static void prune(struct shelf *shelf)
{
    int64_t keep = world.plan.settings.keep;
    for (int i = shelf->count - 1 - (int)keep; keep != KEEP_ALL && i >= 0; i--) {
        if (shelf->checkpoints[i].keep)
            continue;
        check_pruning(shelf, i);
        take_out(shelf, i);
    }
}

static bool is_full(void)
{
    return now < world.disk.full_until;
}

static void commit(struct shelf *shelf, const struct action *action, struct event *event)
{
    struct draft *draft = disk_draft(shelf, action->commit.save);
    event->type = EVENT_COMMITTED;
    event->stored = (struct stored){ .save = action->commit.save,
                                     .path = path_of(action->commit.step),
                                     .bytes = 1 };
    if (draft->published && !draft->whole) {
        event->stored.progress = action->commit.step >= shelf->best;
    } else if (is_full() || !draft->exists || !draft->whole) {
        event->error = is_full() ? "No space left on device" : "nothing was written";
    } else {
        check_commit(draft, action);
        event->stored.progress = action->commit.step > shelf->best;
        disk_add(shelf,
                 (struct checkpoint){ action->commit.step, action->commit.keep, draft->keep });
        prune(shelf);
        draft->published = true;
        shelf->last_save = action->commit.save;
        tally.commits++;
        WITNESS("commit step=%" PRId64 " reason=%s", action->commit.step, action->commit.reason);
    }
    TRACE("  disk: commit of step %" PRId64 ": %s", action->commit.step,
          event->error ? event->error : "done");
    draft->exists = false;
    draft->whole = 0;
}

static struct look_result look(const struct shelf *shelf, bool survey)
{
    struct look_result found = { .stop_file = world.disk.stop_file,
                                 .surveyed = survey,
                                 .step = -1 };
    if (!survey || world.scenario.program == PROGRAM_HANDSHAKE || world.scenario.saves_elsewhere)
        return found;
    found.stamp = shelf->stamp;
    found.finished_stamp = shelf->finished_stamp;
    found.step = disk_newest(shelf);
    found.name = path_of(found.step);
    found.writing = shelf->writing;
    if (shelf->stamp > shelf->stamp_at_open && found.step < shelf->offered)
        found.regress = found.name;
    found.advice = "Have it load";
    return found;
}

static void open_shelf(struct shelf *shelf, struct event *event)
{
    static struct opening opening;
    struct memory *memory = &shelf->memory;
    event->type = EVENT_OPENED;
    if (is_full() && world.plan.generation == 0) {
        event->error = "No space left on device";
        excuse("a folder could not be opened");
        return;
    }
    if (memory->reject) {
        check_rejection(shelf);
        TRACE("  disk: step %" PRId64 " is set aside", disk_newest(shelf));
        take_out(shelf, shelf->count - 1);
        shelf->deaths = 0;
        memory->load_crashes = 0;
        memory->reject = false;
        memory->fell_back = true;
    }
    shelf->offered = world.scenario.saves_elsewhere ? -1 : disk_newest(shelf);
    shelf->stamp_at_open = shelf->stamp;
    opening =
        (struct opening){ .dir = "/run",
                          .run_id = "id",
                          .staging = "tmp",
                          .last_save = shelf->last_save,
                          .checkpoint = path_of(shelf->offered),
                          .step = shelf->offered,
                          .ours = world.scenario.program == PROGRAM_HANDSHAKE && shelf->count > 0,
                          .has_older = shelf->count > 1,
                          .stalls = world.disk.stalls,
                          .memory = *memory,
                          .found = look(shelf, true) };
    opening.latest = opening.ours ? opening.checkpoint : "";
    opening.latest_step = opening.ours ? opening.step : -1;
    event->opening = &opening;
}

static void remember(struct shelf *shelf, const struct pending *pending)
{
    if (is_full()) {
        world.truth.lasting_excuse = "the disk lost our notes";
        return;
    }
    if (pending->memory.succeeded && !shelf->memory.succeeded)
        note_progress();
    shelf->memory = pending->memory;
    world.disk.stalls = pending->action.remember.stalls;
    world.truth.remembered_finish |= shelf == world.disk.shelves && shelf->memory.finished;
}

static void work(void *subject)
{
    struct pending *pending = subject;
    const struct action *action = &pending->action;
    struct event *event = &pending->event;
    if (pending->life != world.coordinator.life)
        return;
    struct shelf *shelf = &world.disk.shelves[world.coordinator.shelves[action->folder]];
    switch (action->type) {
    case ACTION_OPEN:
        open_shelf(shelf, event);
        break;
    case ACTION_BEGIN:
        event->type = EVENT_BEGUN;
        event->stored = (struct stored){ .save = action->save, .path = "draft" };
        disk_draft(shelf, action->save)->exists |= !is_full();
        event->error = disk_draft(shelf, action->save)->exists ? NULL : "No space left on device";
        break;
    case ACTION_COMMIT:
        commit(shelf, action, event);
        break;
    case ACTION_LOOK:
        event->type = EVENT_LOOKED;
        event->found = look(shelf, action->depth != LOOK_BRIEF);
        break;
    case ACTION_DISCARD:
        disk_draft(shelf, action->save)->exists = false;
        return;
    case ACTION_REMEMBER:
        remember(shelf, pending);
        return;
    default:
        world.disk.stop_file = false;
        return;
    }
    coordinator_feed(event);
}

void disk_ask(const struct action *action)
{
    struct coordinator *c = &world.coordinator;
    if (action->type == ACTION_RECORD)
        return;
    if (action->type == ACTION_OPEN) {
        REQUIRE(strlen(action->name) <= 1, "the job's one program is given a further run");
        c->shelves[action->folder] = *action->name ? *action->name - 'a' + 1 : 0;
    }
    c->disk_until = later(later(now, c->disk_until), world.disk.stuck_until) + 1 +
                    delay(world.scenario.disk_time);
    agenda_inside(NULL, c->disk_until, work, pending_create(action));
}
