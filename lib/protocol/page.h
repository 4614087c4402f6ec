/* The page that a rank shares with its agent. Each field has one writer, and neither side trusts
 * what the other wrote. All accesses are sequentially consistent: a rank stores its step and then
 * loads the request, an agent stores the request and then loads the step, so at least one of them
 * sees the other. */
#ifndef PROTOCOL_PAGE_H
#define PROTOCOL_PAGE_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#include "util/clock.h"

struct fields;
struct message;

#define PAGE_BYTES 4096
#define PAGE_MAGIC 0x6d757365u
#define PAGE_VERSION 1

/* A request is 0, or a vote's number above one of these. */
enum {
    PAGE_HOLD = 1,
    PAGE_TARGET = 2
};
#define PAGE_REQUEST(vote, state) ((uint32_t)(vote) << 2 | (state))
#define PAGE_VOTE(request) ((request) >> 2)
#define PAGE_STATE(request) ((request)&3)

struct page {
    /* Written by the rank. */
    _Atomic int64_t step; /* -1 before the first poll */
    _Atomic uint32_t busy;
    uint32_t padding;
    _Atomic int64_t device_bytes; /* of GPU memory in use, or 0 */
    _Atomic int64_t total;        /* the step at which the run ends, or 0 */
    uint32_t reserved_for_rank[8];

    /* Written by the agent. */
    _Atomic uint32_t request;  /* a futex */
    _Atomic uint32_t patience; /* how long to wait for a target, in milliseconds */
    _Atomic int64_t target;
    _Atomic int64_t limit;  /* the job's end by the wall clock, or 0 */
    _Atomic uint32_t alone; /* the coordinator is gone for good */
    uint32_t magic;
    uint32_t version;
};

_Static_assert(offsetof(struct page, busy) == 8, "the page layout is public");
_Static_assert(offsetof(struct page, device_bytes) == 16, "the page layout is public");
_Static_assert(offsetof(struct page, total) == 24, "the page layout is public");
_Static_assert(offsetof(struct page, request) == 64, "the page layout is public");
_Static_assert(offsetof(struct page, target) == 72, "the page layout is public");
_Static_assert(offsetof(struct page, version) == 96, "the page layout is public");

/* For the agent. The page is sealed, so that a rank cannot shrink it under the agent's feet. */
struct page *page_create(int *fd);

/* For the rank. */
struct page *page_map(int fd);

/* For the agent: says where the page behind `fd` can be found, for as long as that is open. */
int page_locate(int fd, struct message *place, struct fields *room);

/* For the coordinator, and only to be read. NULL if it is on another machine, or out of reach. */
struct page *page_find(const struct message *place);

/* What the rank has written, as a MSG_STEP. */
struct message page_report(const struct page *page, struct fields *room);

/* Takes NULL. */
void page_unmap(struct page *page);

/* Stores a request, and wakes a rank that waits on the old one. */
void page_publish(struct page *page, uint32_t request);

/* Waits until the request is no longer `request`, at most for `length`. Returns the request. */
uint32_t page_await(struct page *page, uint32_t request, msec_t length);

#endif
