/* The socket on which the coordinator waits for the agents of the job's steps. Runs as the job's
 * user. */
#include "coordinator/listener.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "launch/launch.h"
#include "util/files.h"
#include "util/text.h"

static int try_port(struct addrinfo *address, uint16_t port)
{
    int on = 1;
    int off = 0;
    if (address->ai_family == AF_INET6)
        ((struct sockaddr_in6 *)address->ai_addr)->sin6_port = htons(port);
    else
        ((struct sockaddr_in *)address->ai_addr)->sin_port = htons(port);
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (address->ai_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
    if (bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, 65535) == 0)
        return fd;
    files_close(fd);
    return -1;
}

static int try_range(struct addrinfo *address, unsigned first, unsigned last)
{
    unsigned count = last >= first ? last - first + 1 : 1;
    unsigned start = (unsigned)getpid();
    int fd = -1;
    for (unsigned i = 0; i < count && fd < 0; i++)
        fd = try_port(address, (uint16_t)(first + (start + i) % count));
    return fd;
}

static int name_port(int fd, struct contact *contact)
{
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    if (getsockname(fd, (struct sockaddr *)&address, &size) == 0 &&
        getnameinfo((struct sockaddr *)&address, size, NULL, 0, contact->port, sizeof contact->port,
                    NI_NUMERICSERV) == 0)
        return fd;
    files_close(fd);
    return -1;
}

int listener_open(const struct cluster *cluster, struct contact *contact, struct fault *fault)
{
    bool loopback = !strcmp(contact->host, CONTACT_LOOPBACK);
    const char *host = loopback ? contact->host : getenv(LAUNCH_HOST);
    struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_PASSIVE | AI_NUMERICSERV };
    if (!loopback && !cluster->listens_on_one_address)
        host = NULL;
    hints.ai_family = !cluster->has_ipv6 ? AF_INET : host ? AF_UNSPEC : AF_INET6;
    struct addrinfo *address;
    int error = getaddrinfo(host, "0", &hints, &address);
    if (error)
        return fault_set(fault, EINVAL,
                         "cannot find this machine's address %s: %s; tell your admin",
                         host ? host : "", gai_strerror(error));

    int64_t port;
    int fd = text_to_number(contact->port, UINT16_MAX, &port) == 0
                 ? try_port(address, (uint16_t)port)
                 : try_range(address, cluster->ports[0], cluster->ports[1]);
    error = errno;
    freeaddrinfo(address);
    if (fd >= 0 && name_port(fd, contact) >= 0)
        return fd;
    return fault_set(fault, error, "cannot listen for the job's steps: %s%s", strerror(error),
                     cluster->ports[0] ? "; ask your admin to widen SrunPortRange" : "");
}
