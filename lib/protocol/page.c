/* The page that a rank shares with its agent. */
#include "protocol/page.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <linux/memfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "util/files.h"

#ifndef F_ADD_SEALS /* absent before glibc 2.27 */
#define F_ADD_SEALS 1033
#define F_SEAL_SEAL 1
#define F_SEAL_SHRINK 2
#define F_SEAL_GROW 4
#endif

static struct page *map(int fd)
{
    void *page = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return page == MAP_FAILED ? NULL : page;
}

struct page *page_create(int *fd)
{
    struct page *page = NULL;
    *fd = (int)syscall(SYS_memfd_create, "autoresume", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (*fd >= 0 && ftruncate(*fd, PAGE_BYTES) == 0 &&
        fcntl(*fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
        page = map(*fd);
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
    struct page *page = map(fd);
    /* A later version only adds fields. */
    if (page && (page->magic != PAGE_MAGIC || page->version < PAGE_VERSION)) {
        page_unmap(page);
        errno = EPROTO;
        return NULL;
    }
    return page;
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
