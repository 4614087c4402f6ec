/* The page that a rank shares with its agent. */
#include "protocol/page.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/futex.h>
#include <linux/memfd.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "protocol/message.h"
#include "util/files.h"
#include "util/text.h"

#define IDENTITY_MAX 96

#ifndef F_ADD_SEALS /* absent before glibc 2.27 */
#define F_ADD_SEALS 1033
#define F_SEAL_SEAL 1
#define F_SEAL_SHRINK 2
#define F_SEAL_GROW 4
#endif

static struct page *map(int fd, int protection)
{
    void *page = mmap(NULL, PAGE_BYTES, protection, MAP_SHARED, fd, 0);
    return page == MAP_FAILED ? NULL : page;
}

struct page *page_create(int *fd)
{
    struct page *page = NULL;
    *fd = (int)syscall(SYS_memfd_create, "autoresume", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (*fd >= 0 && ftruncate(*fd, PAGE_BYTES) == 0 &&
        fcntl(*fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
        page = map(*fd, PROT_READ | PROT_WRITE);
    if (!page) {
        files_close(*fd);
        *fd = -1;
        return NULL;
    }
    page->magic = PAGE_MAGIC;
    page->version = PAGE_VERSION;
    atomic_store(&page->step, -1);
    return page;
}

struct page *page_map(int fd)
{
    struct page *page = map(fd, PROT_READ | PROT_WRITE);
    /* A later version only adds fields. */
    if (page && (page->magic != PAGE_MAGIC || page->version < PAGE_VERSION)) {
        page_unmap(page);
        errno = EPROTO;
        return NULL;
    }
    return page;
}

/* No other file has the same, on any machine. */
static int identify(int fd, char identity[IDENTITY_MAX])
{
    char boot[37] = "";
    struct stat file;
    files_read_start("/proc/sys/kernel/random/boot_id", boot, sizeof boot);
    if (!*boot || fstat(fd, &file) < 0 || file.st_size != PAGE_BYTES)
        return -1;
    return text_format(identity, IDENTITY_MAX, "%s %ju %ju", boot, (uintmax_t)file.st_dev,
                       (uintmax_t)file.st_ino);
}

int page_locate(int fd, struct message *place, struct fields *room)
{
    char identity[IDENTITY_MAX];
    if (identify(fd, identity) < 0)
        return -1;
    message_add(place, room, "/proc/%d/fd/%d", (int)getpid(), fd);
    message_add(place, room, "%s", identity);
    return 0;
}

/* On another machine the path may lead to anything, so it is opened only once it is known. */
struct page *page_find(const struct message *place)
{
    char identity[IDENTITY_MAX];
    char path[32];
    int found = open(message_field(place, 0), O_PATH | O_CLOEXEC);
    bool is_it = identify(found, identity) == 0 && !strcmp(identity, message_field(place, 1));
    text_format(path, sizeof path, "/proc/self/fd/%d", found);
    int fd = is_it ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    struct page *page = fd < 0 ? NULL : map(fd, PROT_READ);
    files_close(fd);
    files_close(found);
    return page;
}

struct message page_report(const struct page *page, struct fields *room)
{
    struct message report = { .type = MSG_STEP,
                              .step = atomic_load(&page->step),
                              .a = atomic_load(&page->busy) != 0 };
    int64_t bytes = atomic_load(&page->device_bytes);
    int64_t total = atomic_load(&page->total);
    if (bytes > 0 || total > 0)
        message_add(&report, room, "%" PRId64, bytes);
    if (total > 0)
        message_add(&report, room, "%" PRId64, total);
    return report;
}

void page_unmap(struct page *page)
{
    if (page)
        munmap(page, PAGE_BYTES);
}

void page_publish(struct page *page, uint32_t request)
{
    atomic_store(&page->request, request);
    syscall(SYS_futex, &page->request, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

uint32_t page_await(struct page *page, uint32_t request, msec_t length)
{
    msec_t end = clock_now() + length;
    uint32_t current;
    while ((current = atomic_load(&page->request)) == request && (length = end - clock_now()) > 0) {
        struct timespec left = { length / SECOND, length % SECOND * 1000000 };
        syscall(SYS_futex, &page->request, FUTEX_WAIT, request, &left, NULL, 0);
    }
    return current;
}
