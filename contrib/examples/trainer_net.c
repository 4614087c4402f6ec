/* Connects the example's ranks to rank 0, and sums over them. */
#include "trainer_net.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    JOIN_SECONDS = 120,
    GREETING_SECONDS = 5,
    RETRY_MS = 20
};

struct net {
    int rank;
    int peer_count; /* rank 0 has all the others; they have rank 0 */
    int peers[];
};

/* The meeting file. Only its owner can read the token, so no stranger is taken for a rank. */
struct invitation {
    struct sockaddr_storage address;
    socklen_t length;
    uint64_t token;
};

static int send_all(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = send(fd, (const char *)data + done, size - done, MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR)
            return -1;
        done += count > 0 ? (size_t)count : 0;
    }
    return 0;
}

static int receive_all(int fd, void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = recv(fd, (char *)data + done, size - done, 0);
        if (count == 0)
            errno = ECONNRESET;
        if (count <= 0 && errno != EINTR)
            return -1;
        done += count > 0 ? (size_t)count : 0;
    }
    return 0;
}

static const char *variable(const char *name, const char *fallback)
{
    const char *value = getenv(name);

    return value && *value ? value : fallback;
}

static time_t now(void)
{
    struct timespec time;

    if (clock_gettime(CLOCK_MONOTONIC, &time) < 0)
        err(1, "cannot read the clock");
    return time.tv_sec;
}

/* Finds this node's address on the way to srun: the cluster's network, or loopback without srun.
 * Connecting a UDP socket picks the route and sends nothing. */
static void find_address(struct invitation *invitation)
{
    const char *srun = variable("SLURM_LAUNCH_NODE_IPADDR", "127.0.0.1");
    struct addrinfo hints = { .ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_DGRAM }, *found;
    int error = getaddrinfo(srun, "9", &hints, &found);

    if (error)
        errx(1, "SLURM_LAUNCH_NODE_IPADDR=%s: %s", srun, gai_strerror(error));
    int fd = socket(found->ai_family, SOCK_DGRAM, 0);
    invitation->length = sizeof(invitation->address);
    if (fd < 0 || connect(fd, found->ai_addr, found->ai_addrlen) < 0 ||
        getsockname(fd, (struct sockaddr *)&invitation->address, &invitation->length) < 0)
        err(1, "cannot find a route to %s", srun);
    close(fd);
    freeaddrinfo(found);
}

static int listen_for_ranks(struct invitation *invitation)
{
    struct sockaddr *address = (struct sockaddr *)&invitation->address;

    find_address(invitation);
    if (address->sa_family == AF_INET6)
        ((struct sockaddr_in6 *)address)->sin6_port = 0;
    else
        ((struct sockaddr_in *)address)->sin_port = 0;
    int fd = socket(address->sa_family, SOCK_STREAM, 0);
    if (fd < 0 || bind(fd, address, invitation->length) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, address, &invitation->length) < 0)
        err(1, "cannot listen for the other ranks");
    if (getrandom(&invitation->token, sizeof(invitation->token), 0) < 0)
        err(1, "cannot draw a token");
    return fd;
}

static void write_invitation(const char *path, const struct invitation *invitation)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);

    if (fd < 0 || write(fd, invitation, sizeof(*invitation)) != (ssize_t)sizeof(*invitation) ||
        close(fd) < 0)
        err(1, "cannot write %s", path);
}

/* Returns -1 while the file is missing or half written. */
static int read_invitation(const char *path, struct invitation *invitation)
{
    int fd = open(path, O_RDONLY);

    if (fd < 0 && errno != ENOENT)
        err(1, "cannot read %s", path);
    if (fd < 0)
        return -1;
    ssize_t count = read(fd, invitation, sizeof(*invitation));
    close(fd);
    return count == (ssize_t)sizeof(*invitation) ? 0 : -1;
}

static int set_patience(int fd, int seconds)
{
    struct timeval limit = { .tv_sec = seconds };

    return setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
}

/* Checks that the caller knows the token. */
static int admit(int fd, uint64_t token)
{
    uint64_t heard;

    if (set_patience(fd, GREETING_SECONDS) < 0 || receive_all(fd, &heard, sizeof(heard)) < 0)
        return -1;
    return heard == token ? set_patience(fd, 0) : -1;
}

static void host(struct net *net, const char *path)
{
    struct invitation invitation = { 0 };
    struct pollfd listener = { .fd = listen_for_ranks(&invitation), .events = POLLIN };
    time_t deadline = now() + JOIN_SECONDS;

    write_invitation(path, &invitation);
    for (int joined = 0; joined < net->peer_count;) {
        if (now() > deadline)
            errx(1, "only %d of %d other ranks joined through %s", joined, net->peer_count, path);
        if (poll(&listener, 1, 1000) <= 0)
            continue;
        int fd = accept(listener.fd, NULL, NULL);
        if (fd < 0)
            err(1, "cannot accept a rank");
        if (admit(fd, invitation.token) == 0)
            net->peers[joined++] = fd;
        else
            close(fd);
    }
    close(listener.fd);
    if (unlink(path) < 0)
        warn("cannot remove %s", path);
}

static int try_host(const char *path)
{
    struct invitation invitation;

    if (read_invitation(path, &invitation) < 0)
        return -1;
    int fd = socket(invitation.address.ss_family, SOCK_STREAM, 0);
    if (fd < 0)
        err(1, "cannot make a socket for the address in %s", path);
    if (connect(fd, (struct sockaddr *)&invitation.address, invitation.length) == 0 &&
        send_all(fd, &invitation.token, sizeof(invitation.token)) == 0)
        return fd;
    close(fd);
    return -1;
}

/* NFS remembers for up to a minute that a name was missing, unless its folder is opened. */
static void look_again(const char *dir)
{
    int fd = open(dir, O_RDONLY | O_DIRECTORY);

    if (fd >= 0)
        close(fd);
}

static void visit(struct net *net, const char *dir, const char *path)
{
    time_t deadline = now() + JOIN_SECONDS;

    while ((net->peers[0] = try_host(path)) < 0) {
        if (now() > deadline)
            errx(1, "cannot reach rank 0 through %s; all nodes must share that folder", path);
        (void)poll(NULL, 0, RETRY_MS);
        look_again(dir);
    }
}

/* The file's name keeps a rank from meeting those of another job, attempt or step. */
static void meet(struct net *net, const char *dir)
{
    char path[PATH_MAX];
    int on = 1;

    if (snprintf(path, sizeof(path), "%s/.meet-%s-%s-%s", dir, variable("SLURM_JOB_ID", "0"),
                 variable("SLURM_RESTART_COUNT", "0"),
                 variable("SLURM_STEP_ID", "0")) >= (int)sizeof(path))
        errx(1, "the name of %s is too long", dir);
    if (mkdir(dir, 0777) < 0 && errno != EEXIST)
        err(1, "cannot make %s", dir);
    if (net->rank == 0)
        host(net, path);
    else
        visit(net, dir, path);
    for (int i = 0; i < net->peer_count; i++)
        if (setsockopt(net->peers[i], IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) < 0)
            err(1, "cannot set TCP_NODELAY");
}

struct net *net_join(const char *dir, int rank, int world_size)
{
    int peer_count = rank == 0 ? world_size - 1 : 1;
    struct net *net = calloc(1, sizeof(*net) + (size_t)peer_count * sizeof(int));

    if (!net)
        err(1, "cannot join %d ranks", world_size);
    net->rank = rank;
    net->peer_count = peer_count;
    if (peer_count > 0)
        meet(net, dir);
    return net;
}

static void add_from_peers(const struct net *net, int64_t *values, size_t count)
{
    int64_t *theirs = calloc(count, sizeof(*theirs));

    if (!theirs)
        err(1, "cannot sum %zu values", count);
    for (int peer = 0; peer < net->peer_count; peer++) {
        if (receive_all(net->peers[peer], theirs, count * sizeof(*theirs)) < 0)
            err(1, "rank 0 lost another rank");
        for (size_t i = 0; i < count; i++)
            values[i] += theirs[i];
    }
    free(theirs);
}

void net_sum(struct net *net, int64_t *values, size_t count)
{
    size_t size = count * sizeof(*values);

    if (net->rank == 0)
        add_from_peers(net, values, count);
    for (int peer = 0; peer < net->peer_count; peer++)
        if (send_all(net->peers[peer], values, size) < 0)
            err(1, "rank %d lost another rank", net->rank);
    if (net->rank != 0 && receive_all(net->peers[0], values, size) < 0)
        err(1, "rank %d lost rank 0", net->rank);
}

void net_leave(struct net *net)
{
    for (int peer = 0; peer < net->peer_count; peer++)
        close(net->peers[peer]);
    free(net);
}
