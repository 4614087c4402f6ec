/* Makes time pass faster for the processes that load it. Runs with their rights.
 *
 * The file fast-clock.conf beside the library holds the speed, and the moment at which the clocks
 * part from the true ones: nanoseconds of CLOCK_REALTIME and of CLOCK_MONOTONIC. So all processes
 * agree on the time, whatever their environment; libfaketime needs variables for that.
 * Alarms, watchdogs and the stamps of files keep the true time. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define BILLION INT64_C(1000000000)
#define MILLION INT64_C(1000000)
#define TRUE_CALLS(X)                                                                              \
    X(clock_gettime)                                                                               \
    X(clock_nanosleep) X(ppoll) X(epoll_wait) X(pthread_cond_timedwait) X(sysinfo) X(timer_settime)
#define DECLARE(name) static __typeof__(name) *true_##name;
#define FIND(name) *(void **)&true_##name = dlsym(RTLD_NEXT, #name);

TRUE_CALLS(DECLARE)
static int64_t speed, wall_origin, steady_origin;

/* Another library's constructor may ask for the time before ours has run. */
__attribute__((constructor)) static void prepare(void)
{
    char path[PATH_MAX], line[80], *rest;
    Dl_info library;
    if (speed)
        return;
    TRUE_CALLS(FIND)
    if (!dladdr(&speed, &library))
        abort();
    int folder = (int)(strrchr(library.dli_fname, '/') - library.dli_fname);
    snprintf(path, sizeof path, "%.*s/fast-clock.conf", folder, library.dli_fname);
    FILE *file = fopen(path, "re");
    if (!file || !fgets(line, sizeof line, file)) {
        perror(path);
        _exit(EXIT_FAILURE);
    }
    fclose(file);
    speed = strtoll(line, &rest, 10);
    wall_origin = strtoll(rest, &rest, 10);
    steady_origin = strtoll(rest, &rest, 10);
}

static int64_t nanos_of(const struct timespec *time)
{
    return time->tv_sec * BILLION + time->tv_nsec;
}

static struct timespec time_of(int64_t nanos)
{
    return (struct timespec){ nanos / BILLION, nanos % BILLION };
}

/* A condition variable does not tell its clock, but only the wall clock has counted for decades. */
static int64_t origin_of(const struct timespec *moment)
{
    return moment->tv_sec > BILLION ? wall_origin : steady_origin;
}

static struct timespec true_moment(const struct timespec *moment)
{
    return time_of(origin_of(moment) + (nanos_of(moment) - origin_of(moment)) / speed);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc has reserved names. */

int clock_gettime(clockid_t clock, struct timespec *now)
{
    prepare();
    int result = true_clock_gettime(clock, now);
    if (result == 0 && (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC))
        *now = time_of(origin_of(now) + (nanos_of(now) - origin_of(now)) * speed);
    return result;
}

/* libmunge waits 2 s for munged, which no setting changes, so it keeps the true time. */
static bool is_munge(void *caller)
{
    struct dl_find_object found;
    return _dl_find_object(caller, &found) == 0 && strstr(found.dlfo_link_map->l_name, "libmunge");
}

int gettimeofday(struct timeval *restrict out, void *restrict zone)
{
    struct timespec now;
    (void)zone;
    prepare();
    if (is_munge(__builtin_return_address(0)))
        true_clock_gettime(CLOCK_REALTIME, &now);
    else
        clock_gettime(CLOCK_REALTIME, &now);
    TIMESPEC_TO_TIMEVAL(out, &now);
    return 0;
}

time_t time(time_t *out)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    if (out)
        *out = now.tv_sec;
    return now.tv_sec;
}

/* Slurm takes a node whose boot time has moved for one that has restarted. */
int sysinfo(struct sysinfo *info)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int result = true_sysinfo(info);
    info->uptime = now.tv_sec;
    return result;
}

int clock_nanosleep(clockid_t clock, int flags, const struct timespec *wanted,
                    struct timespec *left)
{
    prepare();
    if (flags & TIMER_ABSTIME) {
        struct timespec moment = true_moment(wanted);
        return true_clock_nanosleep(clock, flags, &moment, NULL);
    }
    struct timespec length = time_of(nanos_of(wanted) / speed), rest = { 0 };
    int error = true_clock_nanosleep(clock, flags, &length, &rest);
    if (error && left)
        *left = time_of(nanos_of(&rest) * speed);
    return error;
}

int nanosleep(const struct timespec *wanted, struct timespec *left)
{
    int error = clock_nanosleep(CLOCK_MONOTONIC, 0, wanted, left);
    if (error)
        errno = error;
    return error ? -1 : 0;
}

int usleep(useconds_t micros)
{
    struct timespec length = time_of(micros * INT64_C(1000));
    return nanosleep(&length, NULL);
}

unsigned sleep(unsigned seconds)
{
    struct timespec length = { seconds, 0 };
    return nanosleep(&length, &length) == 0 ? 0 : (unsigned)length.tv_sec;
}

int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *wanted, const sigset_t *mask)
{
    prepare();
    struct timespec length = time_of(wanted ? nanos_of(wanted) / speed : 0);
    return true_ppoll(fds, count, wanted ? &length : NULL, mask);
}

int poll(struct pollfd *fds, nfds_t count, int millis)
{
    prepare();
    int64_t stretch = is_munge(__builtin_return_address(0)) ? speed : 1;
    struct timespec length = time_of(millis * MILLION * stretch);
    return ppoll(fds, count, millis < 0 ? NULL : &length, NULL);
}

int epoll_wait(int epoll, struct epoll_event *events, int count, int millis)
{
    int ready = poll(&(struct pollfd){ .fd = epoll, .events = POLLIN }, 1, millis);
    return ready > 0 ? true_epoll_wait(epoll, events, count, 0) : ready;
}

int pthread_cond_timedwait(pthread_cond_t *restrict condition, pthread_mutex_t *restrict mutex,
                           const struct timespec *restrict wanted)
{
    prepare();
    struct timespec moment = true_moment(wanted);
    /* In 26.05 an idle slurmd wakes each second, and a thousand of them fill a core. */
    if (strcmp(program_invocation_short_name, "slurmd") == 0)
        moment.tv_sec++;
    return true_pthread_cond_timedwait(condition, mutex, &moment);
}

/* Slurm sets its timers for one moment each. */
int timer_settime(timer_t timer, int flags, const struct itimerspec *restrict wanted,
                  struct itimerspec *restrict old)
{
    struct itimerspec setting = *wanted;
    prepare();
    if (flags & TIMER_ABSTIME && nanos_of(&wanted->it_value) > 0)
        setting.it_value = true_moment(&wanted->it_value);
    return true_timer_settime(timer, flags, &setting, old);
}

/* The disk is no faster, and a sync would wait for all that the host has written. */
int fsync(int fd)
{
    (void)fd;
    return 0;
}

int fdatasync(int fd)
{
    return fsync(fd);
}

int syncfs(int fd)
{
    return fsync(fd);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
