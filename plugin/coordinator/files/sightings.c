#include "coordinator/files/sightings.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "process/observer.h"
#include "util/text.h"

#define SIGHTINGS_MAX 8192

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct sighting all[SIGHTINGS_MAX];
static uint64_t keys[SIGHTINGS_MAX];
static size_t count;
static bool missed;
static enum {
    OBSERVING,
    ENDED,
    SAID
} ending;

/* NULL if there is no room. */
static struct sighting *find(uint32_t agent, const char *path)
{
    uint64_t key = text_fnv1a(path, strlen(path)) + agent;
    for (size_t i = 0; i < count; i++) {
        if (keys[i] == key)
            return &all[i];
    }
    char *copy = count < SIGHTINGS_MAX ? strdup(path) : NULL;
    missed |= !copy;
    if (!copy)
        return NULL;
    keys[count] = key;
    all[count] = (struct sighting){ .path = copy, .agent = agent };
    return &all[count++];
}

/* Bounded, so that no sum of them overflows. */
static int64_t time_of(const char *touch)
{
    int64_t time = strtoll(touch + 1, NULL, 10);
    return time < 0 ? 0 : clock_earlier(time, INT64_MAX / 8);
}

static void note_first(int64_t *first, int64_t time)
{
    if (!*first)
        *first = time;
}

/* Nodes' clocks differ by more than lies between a load on one and a save on another. An agent
 * sends its touches at once, so the least that one of them seems to be late is that difference. */
static int64_t settle_lag(uint32_t agent, const struct message *message)
{
    int64_t last = 0;
    for (const char *at = message->text; at < message->text + message->length && *at;
         at += strlen(at) + 1)
        last = time_of(at);
    int64_t lag = clock_wall_micros() - last;
    for (size_t i = 0; i < count; i++) {
        if (all[i].agent == agent)
            lag = clock_earlier(lag, all[i].lag);
    }
    for (size_t i = 0; i < count; i++) {
        if (all[i].agent != agent)
            continue;
        int64_t *times[] = { &all[i].first_open, &all[i].first_read, &all[i].write_began };
        for (size_t j = 0; j < COUNT_OF(times); j++)
            *times[j] += *times[j] ? lag - all[i].lag : 0;
        all[i].lag = lag;
    }
    return lag;
}

/* `moved` is the file that has just lost its name, or NULL. */
static bool take_touch(struct sighting *file, enum touch touch, int64_t time,
                       struct sighting **moved)
{
    switch (touch) {
    case TOUCH_OPENED:
        note_first(&file->first_open, time);
        return false;
    case TOUCH_READ:
        note_first(&file->first_read, time);
        return false;
    case TOUCH_CHANGED:
        note_first(&file->write_began, time);
        return false;
    case TOUCH_MOVED_FROM:
        *moved = file;
        return false;
    case TOUCH_HELD:
        file->held = file->is_jobs = true;
        note_first(&file->write_began, time);
        return file->writes < WRITES_OF_A_SAVE;
    case TOUCH_NAMED:
        file->is_jobs = true;
        break;
    case TOUCH_MOVED_TO:
        if (*moved && (*moved)->write_began)
            time = (*moved)->write_began;
        else if (*moved && !(*moved)->became)
            (*moved)->became = strdup(file->path);
        *moved = NULL;
        break;
    case TOUCH_WRITTEN:
    case TOUCH_MADE:
        break;
    default:
        return false;
    }
    note_first(&file->write_began, time);
    file->written_at = clock_now();
    file->renamed = touch == TOUCH_MOVED_TO;
    file->held &= touch != TOUCH_WRITTEN;
    return ++file->writes <= WRITES_OF_A_SAVE;
}

static bool take_touches(uint32_t agent, const struct message *message)
{
    bool stirred = false;
    struct sighting *moved = NULL;
    int64_t lag = settle_lag(agent, message);
    for (const char *at = message->text; at < message->text + message->length && *at;
         at += strlen(at) + 1) {
        const char *path = strchr(at, ' ');
        bool is_outside = *at == TOUCH_MADE || *at == TOUCH_NAMED;
        bool is_wanted = path && (!is_outside || count < SIGHTINGS_MAX / 2);
        struct sighting *file = is_wanted ? find(agent, path + 1) : NULL;
        if (!file)
            continue;
        file->lag = lag;
        stirred |= take_touch(file, (enum touch) * at, time_of(at) + lag, &moved);
    }
    return stirred;
}

bool sightings_take(uint32_t agent, const struct message *message)
{
    bool stirred = false;
    if (message && message->type != MSG_FILES)
        return false;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < count && (!message || message->b); i++) {
        if (all[i].agent != agent || !all[i].held)
            continue;
        stirred |= all[i].writes == 1;
        if (all[i].writes > 0) /* a look that is under way has passed over it */
            all[i].written_at = clock_now();
        all[i].held = false;
    }
    stirred |= message && take_touches(agent, message);
    missed |= message && (message->a || message->step);
    if (message && message->a && ending == OBSERVING)
        ending = ENDED;
    pthread_mutex_unlock(&lock);
    return stirred;
}

bool sightings_are_complete(void)
{
    pthread_mutex_lock(&lock);
    bool complete = !missed;
    pthread_mutex_unlock(&lock);
    return complete;
}

bool sightings_have_ended(void)
{
    pthread_mutex_lock(&lock);
    bool is_news = ending == ENDED;
    ending = is_news ? SAID : ending;
    pthread_mutex_unlock(&lock);
    return is_news;
}

static const char *name_below(const char *dir, const char *path)
{
    size_t length = strlen(dir);
    return !strncmp(path, dir, length) && path[length] == '/' ? path + length + 1 : NULL;
}

bool sightings_each(const char *dir, sightings_visitor *visit, void *context)
{
    bool found = false;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < count && !found; i++) {
        const char *name = name_below(dir, all[i].path);
        found = name && visit(context, name, &all[i]);
    }
    pthread_mutex_unlock(&lock);
    return found;
}

void sightings_forget(const char *dir, msec_t before)
{
    pthread_mutex_lock(&lock);
    for (size_t i = count; i-- > 0;) {
        if (!name_below(dir, all[i].path) || all[i].held)
            continue;
        all[i].writes = all[i].written_at >= before;
        if (all[i].writes)
            continue;
        free(all[i].path);
        free(all[i].became);
        all[i] = all[--count];
        keys[i] = keys[count];
    }
    pthread_mutex_unlock(&lock);
}
