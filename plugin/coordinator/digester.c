/* Records and checks the digests of the job's checkpoints. Runs as the job's user. */
#include "coordinator/digester.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "coordinator/coordinator.h"
#include "store/base/names.h"
#include "store/digests.h"
#include "util/duration.h"
#include "util/text.h"

#define LINGER_MAX MINUTE
#define WRITE_TIME SECOND /* for the manifest, once the reading has stopped */
#define SHARE_OF_LIMIT 20 /* a check takes no more of an attempt than one part in this many */

struct entry {
    struct entry *older;
    char dir[PATH_MAX];
    char checkpoint[PATH_MAX];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct entry *newest;
static atomic_bool overtaken; /* the one that is being read is not the newest any more */
static _Atomic msec_t stop_at = NEVER;

/* The main thread's own. */
static msec_t lingering_since;
static msec_t wait_until;

static bool must_pause(void)
{
    return overtaken || clock_now() >= stop_at;
}

static struct entry *take_newest(void)
{
    pthread_mutex_lock(&lock);
    struct entry *entry = newest;
    overtaken = false;
    pthread_mutex_unlock(&lock);
    return entry;
}

static void drop(struct entry *entry)
{
    pthread_mutex_lock(&lock);
    struct entry **place = &newest;
    while (*place != entry)
        place = &(*place)->older;
    *place = entry->older;
    pthread_mutex_unlock(&lock);
    free(entry);
}

static void record_all(void *unused)
{
    (void)unused;
    for (struct entry *entry; (entry = take_newest());) {
        struct digests_tally tally;
        struct fault fault;
        int result = digests_record(entry->dir, entry->checkpoint, must_pause, &tally, &fault);
        bool unfinished = result == 0 && tally.covered < tally.total;
        if (unfinished && overtaken)
            continue;
        if (result < 0)
            actions_tell("%s; the checkpoint stands, and only its sizes can be checked",
                         fault.text);
        else if (unfinished && must_pause())
            actions_tell("%s: %s of %s has no digest, since the attempt ends first",
                         name_last(entry->checkpoint), text_size(tally.total - tally.covered).text,
                         text_size(tally.total).text);
        drop(entry);
    }
}

void digester_add(const char *dir, const char *checkpoint)
{
    struct entry *entry = malloc(sizeof *entry);
    if (!entry)
        return;
    text_copy(entry->dir, sizeof entry->dir, dir);
    text_copy(entry->checkpoint, sizeof entry->checkpoint, checkpoint);
    pthread_mutex_lock(&lock);
    entry->older = newest;
    newest = entry;
    overtaken = true;
    pthread_mutex_unlock(&lock);
    worker_submit(WORKER_DIGESTS, record_all, NULL, NULL);
}

void digester_allow(msec_t length, bool last)
{
    if (!lingering_since)
        lingering_since = clock_now();
    wait_until = clock_earlier(clock_now() + clock_earlier(length, LINGER_MAX),
                               lingering_since + LINGER_MAX);
    if (last)
        stop_at = wait_until - WRITE_TIME;
}

msec_t digester_await(void)
{
    return worker_pending(WORKER_DIGESTS) && clock_now() < wait_until ? wait_until : 0;
}

int digester_check(void *context, const char *checkpoint, char reason[REASON_SIZE])
{
    (void)context;
    struct digests_tally tally;
    msec_t budget = clock_earlier(DIGESTS_CHECK_BUDGET, coordinator.length / SHARE_OF_LIMIT);
    int intact = digests_check(checkpoint, clock_now() + budget, &tally, reason);
    if (intact <= 0 || tally.checked == tally.total)
        return intact;
    struct size_text unchecked = text_size(tally.total - tally.checked);
    if (tally.checked < tally.covered)
        actions_tell("%s: %s of %s is unchecked but for its size, since a check may take %s; "
                     "autoresume verify reads all of it",
                     name_last(checkpoint), unchecked.text, text_size(tally.total).text,
                     duration_show(budget).text);
    else
        actions_tell("%s: %s of %s is unchecked but for its size, since it has no digest",
                     name_last(checkpoint), unchecked.text, text_size(tally.total).text);
    return intact;
}
