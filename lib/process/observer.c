/* Runs as the job's user. */
#include "process/observer.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#include "process/tree.h"
#include "process/watches.h"
#include "util/files.h"
#include "util/fresh.h"
#include "util/text.h"

#define FOLDERS_WATCHED 256 /* in each tree, as it is first found */
#define READS_MAX 8         /* of the kernel's queue, in a turn */
#define HELD_MAX 32
#define SAMPLE_GAP (2 * SECOND)
#define SHARED_GAP (SECOND / 2) /* less than the coordinator waits for the rest of a save */
#define SCAN_SHARE 50           /* reading /proc takes at most one part in so many of the time */
#define WINDOW (10 * SECOND)
#define QUICK_TURNS 200 /* in a window; then it naps between turns */
#define NAP (SECOND / 5)
#define BYTES_MAX (2 << 20) /* in a window */

struct observer {
    const struct observer_plan *plan;
    struct watches watches;
    struct touches touches;
    struct tree tree;    /* for this turn, if there was time to read it */
    char real[PATH_MAX]; /* the run's folder, as /proc names it */
    int64_t stamp;
    int64_t scan_from;     /* in microseconds */
    uint64_t held;         /* a hash of what was last listed */
    uint64_t told[256][2]; /* hashes of files whose reading, and whose change, has been told */
    bool was_written;
    bool rests;
    bool is_shared; /* other nodes may write in the run's folder */
    bool saw_close; /* in this turn, so perhaps of a file that /proc had just shown open */
    msec_t window_end;
    size_t turns, bytes;
};

static int64_t microseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void flush(struct observer *o)
{
    struct touches *touches = &o->touches;
    o->bytes += touches->length;
    touches->is_last |= o->bytes > BYTES_MAX;
    if (touches->length || touches->lists_held || touches->is_last)
        o->plan->tell(o->plan->context, touches);
    touches->length = touches->lists_held = 0;
}

/* No two times are the same, so that they give the order. */
static void add(struct observer *o, enum touch touch, const char *path)
{
    char entry[PATH_MAX + 32];
    struct touches *touches = &o->touches;
    int64_t now = microseconds(CLOCK_REALTIME);
    o->stamp = now > o->stamp ? now : o->stamp + 1;
    text_format(entry, sizeof entry, "%c%" PRId64 " %s", touch, o->stamp, path);
    size_t size = strlen(entry) + 1;
    if (touches->length + size > sizeof touches->data)
        flush(o);
    memcpy(touches->data + touches->length, entry, size);
    touches->length += size;
}

/* Whether a word of the job's command lines ends in the last two parts of the folder's path. */
static bool is_named(const struct observer *o, const char *folder)
{
    char pattern[PATH_MAX] = "*";
    const char *slash = strrchr(folder, '/');
    const char *above = memrchr(folder, '/', (size_t)(slash - folder));
    for (const char *at = above ? above + 1 : folder; *at; at++)
        text_append(pattern, sizeof pattern, "\\%c", *at);
    for (size_t i = 0; i < o->tree.count; i++) {
        if (process_has_string(o->tree.at[i].id.pid, "cmdline", pattern))
            return true;
    }
    return false;
}

static void add_new(void *observer, const struct watch *watch, const char *file)
{
    struct observer *o = observer;
    o->was_written |= !watch->is_around;
    o->saw_close = true;
    if (!watch->is_around)
        add(o, TOUCH_WRITTEN, file);
    else
        add(o, is_named(o, watch->path) ? TOUCH_NAMED : TOUCH_MADE, file);
}

static bool looks_around(const struct observer *o)
{
    return *o->plan->around[0] && !*o->plan->settled;
}

static void take_use(struct observer *o, uint32_t mask, const char *path)
{
    uint64_t hash = text_fnv1a(path, strlen(path));
    uint64_t *told = o->told[hash % COUNT_OF(o->told)];
    bool is_change = mask & IN_MODIFY;
    if (mask & IN_OPEN) {
        told[0] = told[1] = 0;
        add(o, TOUCH_OPENED, path);
    } else if (told[is_change] != hash) {
        told[is_change] = hash;
        add(o, is_change ? TOUCH_CHANGED : TOUCH_READ, path);
    }
}

static void take_name(struct observer *o, const struct watch *watch, uint32_t mask,
                      const char *path)
{
    bool is_new = mask & (IN_CREATE | IN_MOVED_TO);
    if (mask & IN_ISDIR) {
        if (is_new && *basename(path) != '.')
            watches_add(&o->watches, path, watch->is_around, FOLDERS_WATCHED, add_new, o);
    } else if (watch->is_around || mask & IN_CLOSE_WRITE) {
        add_new(o, watch, path);
    } else if (mask & (IN_OPEN | IN_ACCESS | IN_MODIFY)) {
        take_use(o, mask, path);
    } else if (mask & IN_MOVE) {
        add(o, mask & IN_MOVED_TO ? TOUCH_MOVED_TO : TOUCH_MOVED_FROM, path);
    }
}

static void take_event(struct observer *o, const struct inotify_event *event)
{
    char path[PATH_MAX];
    struct watch *watch = watches_find(&o->watches, event->wd);
    o->touches.has_gap |= (event->mask & IN_Q_OVERFLOW) != 0;
    if (!watch)
        return;
    if (event->mask & IN_IGNORED)
        watches_forget(&o->watches, watch);
    else if (watch->is_around && !looks_around(o))
        inotify_rm_watch(o->watches.fd, watch->id);
    else if (event->len && files_join(path, watch->path, event->name) == 0)
        take_name(o, watch, event->mask, path);
}

static void take_events(struct observer *o)
{
    _Alignas(struct inotify_event) char events[65536];
    for (int reads = 0; reads < READS_MAX && !o->touches.is_last; reads++) {
        ssize_t size = read(o->watches.fd, events, sizeof events);
        if (size <= 0)
            return;
        for (char *at = events; at < events + size;) {
            const struct inotify_event *event = (const void *)at;
            take_event(o, event);
            at += sizeof *event + event->len;
        }
    }
}

/* The link's own mode tells how it was opened, so no file server is asked. */
static bool read_if_held(int descriptors, const char *name, char path[PATH_MAX])
{
    struct stat link;
    if (fstatat(descriptors, name, &link, AT_SYMLINK_NOFOLLOW) < 0 || !(link.st_mode & S_IWUSR))
        return false;
    ssize_t length = readlinkat(descriptors, name, path, PATH_MAX - 1);
    path[length < 0 ? 0 : length] = '\0';
    bool is_device = text_starts_with(path, "/dev/") && !text_starts_with(path, "/dev/shm/");
    return *path == '/' && !is_device && !text_ends_with(path, " (deleted)");
}

static void list_held(const struct observer *o, pid_t pid, char *list, size_t size, size_t *count)
{
    char path[PATH_MAX];
    char name[16];
    DIR *descriptors = opendir(process_path(pid, "fd").text);
    for (int fd; descriptors && *count < HELD_MAX && process_next_number(descriptors, &fd);) {
        text_format(name, sizeof name, "%d", fd);
        if (fd <= STDERR_FILENO || !read_if_held(dirfd(descriptors), name, path))
            continue;
        size_t length = strlen(o->real);
        bool is_below = length && !strncmp(path, o->real, length) && path[length] == '/';
        bool is_wanted = is_below || looks_around(o);
        if (is_wanted && !strchr(path, '\n') && !strstr(list, path + (is_below ? length : 0)))
            *count += text_append(list, size, "%s%s\n", is_below ? o->plan->dir : "",
                                  path + (is_below ? length : 0)) == 0;
    }
    if (descriptors)
        closedir(descriptors);
}

/* Fills `list` with lines. Returns false if it is too soon. */
static bool scan(struct observer *o, char *list, size_t size)
{
    int64_t now = microseconds(CLOCK_MONOTONIC);
    int64_t used = microseconds(CLOCK_THREAD_CPUTIME_ID);
    size_t count = 0;
    if (now < o->scan_from)
        return false;
    tree_read(&o->tree, 0);
    for (size_t i = 0; i < o->tree.count; i++) {
        if (!text_starts_with(o->tree.at[i].name, "autoresume"))
            list_held(o, o->tree.at[i].id.pid, list, size, &count);
    }
    int64_t saved_up = now - WINDOW * 1000;
    o->scan_from = (o->scan_from > saved_up ? o->scan_from : saved_up) +
                   SCAN_SHARE * (microseconds(CLOCK_THREAD_CPUTIME_ID) - used);
    return true;
}

/* /proc comes first, while the file that woke us is still open; but it is told of last, after the
 * opening. Returns whether /proc is still to be read. */
static bool turn(struct observer *o)
{
    char list[sizeof o->touches.data / 2] = "";
    bool scanned = scan(o, list, sizeof list);
    o->saw_close = false;
    take_events(o);
    flush(o);
    bool owes_scan = !scanned || (*list && o->saw_close);
    free(o->tree.at);
    o->tree = (struct tree){ 0 };
    uint64_t hash = text_fnv1a(list, strlen(list));
    if (!scanned || hash == o->held)
        return owes_scan;
    o->held = hash;
    for (char *rest = list, *end; (end = strchr(rest, '\n')); rest = end + 1) {
        *end = '\0';
        add(o, TOUCH_HELD, rest);
    }
    o->touches.lists_held = true;
    flush(o);
    return owes_scan;
}

static bool is_local(const char *dir)
{
    static const uint32_t types[] = { EXT4_SUPER_MAGIC,  0x58465342 /* XFS */,
                                      BTRFS_SUPER_MAGIC, 0x2fc12fc1 /* ZFS */,
                                      TMPFS_MAGIC,       0x794c7630 /* overlay */ };
    struct statfs system = { 0 };
    statfs(dir, &system);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if ((uint32_t)system.f_type == types[i])
            return true;
    }
    return false;
}

/* inotify does not tell of a folder that another node has made, so only /proc shows that a file in
 * there is being written. -1 if there is no need to look unbidden. */
static msec_t sample_gap(const struct observer *o)
{
    if (o->rests)
        return -1;
    if (o->is_shared && !*o->plan->settled)
        return SHARED_GAP;
    return looks_around(o) && !o->was_written ? SAMPLE_GAP : -1;
}

/* The coordinator opens the folder for each status that it writes, and the kernel cannot leave out
 * just that. Reads at the top matter only where they may be of the offer. */
static void follow_rest(struct observer *o)
{
    struct stat offer;
    eventfd_t rings;
    eventfd_read(o->plan->bell, &rings);
    o->rests = *o->plan->resting;
    bool offers_file = stat(o->plan->offer, &offer) == 0 && !S_ISDIR(offer.st_mode);
    if (!offers_file && strcmp(o->plan->offer, o->plan->dir) != 0)
        watches_heed_reads(&o->watches, o->plan->dir, !o->rests);
}

/* Returns false if it is to stop. */
static bool await_news(struct observer *o, bool owes_scan)
{
    struct pollfd polls[] = { { o->plan->stop_fd, POLLIN, 0 },
                              { o->watches.fd, POLLIN, 0 },
                              { o->plan->bell, POLLIN, 0 } };
    if (clock_now() >= o->window_end) {
        o->window_end = clock_now() + WINDOW;
        o->turns = o->bytes = 0;
    }
    if (o->turns++ > QUICK_TURNS)
        poll(polls, 1, NAP);
    poll(polls, COUNT_OF(polls), (int)(owes_scan ? NAP : sample_gap(o)));
    if (polls[2].revents)
        follow_rest(o);
    return !polls[0].revents;
}

void observer_run(const struct observer_plan *plan)
{
    static struct observer observer;
    struct observer *o = &observer;
    o->plan = plan;
    o->held = text_fnv1a("", 0);
    o->watches.fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    fresh_path(plan->dir);
    fresh_path(plan->offer);
    for (size_t i = 0; i < COUNT_OF(plan->first); i++)
        watches_add(&o->watches, plan->first[i], false, FOLDERS_WATCHED / 2, NULL, NULL);
    o->touches.is_last = !watches_add(&o->watches, plan->dir, false, FOLDERS_WATCHED, NULL, NULL);
    plan->ready(plan->context);
    if (!realpath(plan->dir, o->real))
        *o->real = '\0';
    o->is_shared = !is_local(plan->dir);
    for (size_t i = 0; i < COUNT_OF(plan->around); i++)
        watches_add(&o->watches, plan->around[i], true, FOLDERS_WATCHED / 2, NULL, NULL);
    for (bool owes_scan = false; !o->touches.is_last && await_news(o, owes_scan);)
        owes_scan = turn(o);
    take_events(o);
    flush(o);
    watches_close(&o->watches);
}
