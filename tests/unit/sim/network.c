/* A stand-in for the links between agents and the coordinator: late, but in order. */
#include <string.h>

#include "sim/world.h"

#define PACKETS_MAX 4096

struct packet {
    struct packet *next_free;
    struct host *host;
    uint32_t connection;
    uint32_t life;
    bool closes;
    struct note note;
};

const char *const node_names[NODES] = { "n0", "n1", "n2" };

static struct packet packets[PACKETS_MAX];
static struct packet *free_packets;
static size_t used;

void network_reset(void)
{
    free_packets = NULL;
    used = 0;
}

void note_copy(struct note *note, const struct message *message)
{
    note->message = *message;
    note->message.text = note->text;
    if (message->length == 0)
        return;
    note->message.length = (uint32_t)clock_earlier(message->length, sizeof note->text);
    memcpy(note->text, message->text, note->message.length);
    note->text[note->message.length - 1] = '\0';
}

static void post(struct host *host, uint32_t connection, const struct message *message,
                 msec_t *sent_until, agenda_call *arrive)
{
    REQUIRE(free_packets || used < PACKETS_MAX, "no loop is endless: messages pile up");
    struct packet *packet = free_packets ? free_packets : &packets[used++];
    free_packets = free_packets ? packet->next_free : NULL;
    packet->host = host;
    packet->connection = connection;
    packet->life = world.coordinator.life;
    packet->closes = !message;
    if (message)
        note_copy(&packet->note, message);
    msec_t leaves = later(now, world.slurm.cut_until[host->node]);
    *sent_until = later(*sent_until, leaves + delay(world.scenario.net_time));
    agenda_inside(NULL, *sent_until, arrive, packet);
}

static void release(struct packet *packet)
{
    packet->next_free = free_packets;
    free_packets = packet;
}

static void arrive_up(void *subject)
{
    struct packet *packet = subject;
    struct host *host = packet->host;
    bool is_refused = !packet->closes && now < world.slurm.reset_until[host->node];
    if (packet->life == world.coordinator.life && world.coordinator.attempt && !is_refused)
        coordinator_hear(host, packet->connection, packet->closes ? NULL : &packet->note.message);
    else if (host->alive && host->connection == packet->connection &&
             host->agent.uplink.state == UPLINK_GREETED)
        edge_hear(host, NULL); /* refused */
    release(packet);
}

static void arrive_down(void *subject)
{
    struct packet *packet = subject;
    if (packet->host->alive && packet->host->connection == packet->connection)
        edge_hear(packet->host, packet->closes ? NULL : &packet->note.message);
    release(packet);
}

void network_send_up(struct host *host, const struct message *message)
{
    post(host, host->connection, message, &host->sent_until, arrive_up);
}

void network_send_down(struct connection *link, const struct message *message)
{
    post(link->host, link->number, message, &link->sent_until, arrive_down);
}

/* The kernel's keep-alive finds that the node knows nothing of them. */
void network_drop_links(int node)
{
    for (uint32_t id = 0; id < CONNECTIONS_MAX && world.coordinator.attempt; id++) {
        struct connection *link = &world.coordinator.connections[id];
        if (link->number && link->host->node == node)
            post(link->host, link->number, NULL, &(msec_t){ now + between(0, MINUTE) }, arrive_up);
    }
}
