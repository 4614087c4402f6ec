/* A stand-in for the agents of a job too large for one host: each has a TCP connection to the job's
 * real coordinator, and one rank that arrives at once. Run it in a job of one node, with a short
 * --ckpt-interval. For each vote it prints the seconds from the first hold to the last go.
 *
 *     crowd AGENTS VOTES */
#include <arpa/inet.h>
#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "protocol/contact.h"
#include "protocol/link.h"
#include "protocol/variables.h"
#include "util/files.h"
#include "util/text.h"

#define AGENTS_MAX 16384
#define VOTES_MAX 100
#define SECONDS_MAX 120
#define AGENTS_A_NODE 8
#define BATCH 256

static struct {
    struct contact contact;
    struct link links[AGENTS_MAX];
    int64_t size;
    int64_t step;
    int64_t told;
    int64_t committed;
    double held_at; /* 0 between votes */
} crowd;

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void dial(int epoll, uint32_t rank)
{
    struct sockaddr_in address = { .sin_family = AF_INET,
                                   .sin_port = htons(strtol(crowd.contact.port, NULL, 10)),
                                   .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    struct epoll_event event = { .events = EPOLLIN, .data.u32 = rank };
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
        epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event) < 0)
        err(EXIT_FAILURE, "agent %u cannot connect (see ulimit -Hn)", rank);
    struct fields room;
    struct message hello = { .type = MSG_HELLO };
    message_add(&hello, &room, "%s", crowd.contact.secret);
    message_add(&hello, &room, "node%u", rank / AGENTS_A_NODE);
    link_open(&crowd.links[rank], fd);
    link_send(&crowd.links[rank], &hello);
    link_flush(&crowd.links[rank]);
}

static void fill(const char *folder)
{
    char path[PATH_MAX];
    FILE *file = files_join(path, folder, "state") < 0 ? NULL : fopen(path, "w");
    if (!file || fclose(file) != 0)
        err(EXIT_FAILURE, "cannot write in %s", folder);
}

static void note_go(int64_t step)
{
    if (++crowd.told < crowd.size)
        return;
    printf("vote %.6f\n", seconds() - crowd.held_at);
    crowd.step = step;
    crowd.told = 0;
    crowd.held_at = 0;
}

/* An answer of type 0 is none. */
static struct message answer(uint32_t rank, const struct message *order)
{
    switch (order->type) {
    case MSG_WELCOME:
        return (struct message){ .type = MSG_ATTACH, .a = rank, .b = crowd.size, .step = 1 };
    case MSG_HOLD:
        if (crowd.held_at == 0)
            crowd.held_at = seconds();
        return (struct message){ .type = MSG_STEP, .id = order->id, .step = crowd.step };
    case MSG_GLANCE:
        return (struct message){ .type = MSG_STEP, .step = crowd.step };
    case MSG_TARGET:
        return (struct message){ .type = MSG_ARRIVE, .id = order->id, .step = order->step };
    case MSG_GO:
        note_go(order->step);
        return (struct message){ .type = MSG_BEGIN, .step = order->step };
    case MSG_FOLDER:
        if (rank == 0)
            fill(message_field(order, 0));
        return (struct message){ .type = MSG_COMMIT };
    case MSG_FLUSH:
        return (struct message){ .type = MSG_FLUSHED };
    case MSG_COMMITTED:
        crowd.committed++;
        return (struct message){ 0 };
    case MSG_REFUSED:
        errx(EXIT_FAILURE, "rank %u was refused: %s", rank, message_field(order, 0));
    default:
        return (struct message){ 0 };
    }
}

static void serve(uint32_t rank)
{
    struct link *link = &crowd.links[rank];
    struct message order;
    int got;
    while ((got = link_receive(link, &order)) > 0) {
        struct message reply = answer(rank, &order);
        reply.slot = 1;
        if (reply.type)
            link_send(link, &reply);
    }
    if (got < 0 || link_flush(link))
        errx(EXIT_FAILURE, "agent %u has lost the coordinator", rank);
}

static void allow_many_files(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

int main(int argc, char **argv)
{
    int64_t votes;
    if (argc != 3 || text_to_number(argv[1], AGENTS_MAX, &crowd.size) < 0 ||
        text_to_number(argv[2], VOTES_MAX, &votes) < 0)
        errx(EXIT_FAILURE, "give at most %d agents, and at most %d votes", AGENTS_MAX, VOTES_MAX);
    if (contact_parse(&crowd.contact, getenv(VAR_CONTACT)) < 0 ||
        strcmp(crowd.contact.host, CONTACT_LOOPBACK) != 0)
        errx(EXIT_FAILURE, "run me in a job of one node, with --auto-resume");
    alarm(SECONDS_MAX);
    allow_many_files();
    int epoll = epoll_create1(0);
    for (uint32_t rank = 0; rank < crowd.size; rank++)
        dial(epoll, rank);
    while (crowd.committed < votes * crowd.size) {
        struct epoll_event events[BATCH];
        int count = epoll_wait(epoll, events, BATCH, -1);
        for (int i = 0; i < count; i++)
            serve(events[i].data.u32);
    }
    return EXIT_SUCCESS;
}
