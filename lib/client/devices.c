/* A rank's GPUs. Runs in the user's program. */
#include "client/devices.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/run.h"
#include "util/duration.h"
#include "util/files.h"
#include "util/say.h"
#include "util/text.h"

#define SETTLE_PATIENCE (5 * MINUTE)
#define SETTLE_PATIENCE_LEAST (5 * SECOND)
#define TRIAL_PATIENCE (30 * SECOND)
#define MEASURE_PATIENCE SECOND

#define BUSY_FIX                                                                                   \
    "If it is never idle, as with a resident kernel, set " VAR_GPU_SYNC                            \
    "=off; if it is only slow, set that to a longer time"

int devices_init(struct devices *devices, struct fault *fault)
{
    const char *given = getenv(VAR_GPU_SYNC);
    devices->patience = SETTLE_PATIENCE;
    if (!given || !*given)
        return 0;
    devices->must_settle = true;
    if (!strcmp(given, "off"))
        devices->patience = 0;
    else if (duration_parse(given, &devices->patience) < 0 || devices->patience == 0)
        return fault_set(fault, EINVAL,
                         "%s=%.40s is not a length of time; write 90s, 10m or off, or unset it",
                         VAR_GPU_SYNC, given);
    return 0;
}

void devices_let_go(struct devices *devices)
{
    while (devices->claim_count > 0)
        files_close(devices->claims[--devices->claim_count].socket);
}

static msec_t share_of_time_left(const autoresume_t *run, int quarters)
{
    double left = autoresume_time_left(run);
    msec_t share = left < 0 ? NEVER : (msec_t)(left * SECOND) * quarters / 4;
    return share > SETTLE_PATIENCE_LEAST ? share : SETTLE_PATIENCE_LEAST;
}

/* Where giving up costs the checkpoint, a slow GPU gets most of the time there is. Where the save
 * is to go on regardless, it needs that time itself. */
static msec_t settle_patience(const autoresume_t *run)
{
    if (run->devices.must_settle)
        return clock_earlier(run->devices.patience, share_of_time_left(run, 3));
    return cuda_is_awaited() ? SECOND : clock_earlier(TRIAL_PATIENCE, share_of_time_left(run, 1));
}

static void warn_once(autoresume_t *run, const char *why, const char *fix)
{
    if (!run->devices.warned)
        say("rank %d saves without checking its GPUs: %s. %s", run->rank, why, fix);
    run->devices.warned = true;
}

/* GPUs that were never idle may run a resident kernel, or wait for the next step's message. If they
 * are hung after all, the program cannot copy its state from them, and never comes to commit. */
int devices_settle(autoresume_t *run, struct fault *fault)
{
    struct devices *devices = &run->devices;
    if (devices->patience == 0)
        return 0;
    int state = cuda_synchronize(settle_patience(run), fault);
    if (state == CUDA_IDLE && run->saving > 0) /* such work may begin only with the first step */
        devices->must_settle = true;
    if (state == CUDA_CAPTURING)
        warn_once(run, "it is capturing a CUDA graph, which the check can spoil",
                  "Save between captures, or set " VAR_GPU_SYNC "=off");
    if (state >= 0)
        return 0;
    if (errno != ETIMEDOUT)
        return -1;
    if (devices->must_settle) {
        text_append(fault->text, sizeof fault->text, ". %s", BUSY_FIX);
        return -1;
    }
    warn_once(run, fault->text, BUSY_FIX);
    return 0;
}

/* The driver says only what all processes together use on a device, so of the ranks that share one,
 * just one may count it: the first to bind a name made of the folder and the device. Nothing
 * listens on that name, and it is free again when the rank ends. */
static int bind_name(const char *dir, const unsigned char uuid[CUDA_UUID_BYTES])
{
    struct sockaddr_un address;
    char name[sizeof address.sun_path];
    text_format(name, sizeof name, "autoresume-gpu-%016" PRIx64 "-", text_fnv1a(dir, strlen(dir)));
    for (int i = 0; i < CUDA_UUID_BYTES; i++)
        text_append(name, sizeof name, "%02x", uuid[i]);
    socklen_t size = local_address(&address, name);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, size) == 0)
        return fd;
    files_close(fd);
    return -1;
}

static bool is_ours_to_count(autoresume_t *run, const unsigned char uuid[CUDA_UUID_BYTES])
{
    struct devices *devices = &run->devices;
    for (int i = 0; i < devices->claim_count; i++) {
        if (!memcmp(devices->claims[i].uuid, uuid, CUDA_UUID_BYTES))
            return true;
    }
    if (run->world_size == 1 || devices->claim_count == CUDA_USAGES_MAX)
        return true;
    struct device_claim *claim = &devices->claims[devices->claim_count];
    claim->socket = bind_name(run->dir, uuid);
    if (claim->socket < 0) /* counting twice only makes the lead longer */
        return errno != EADDRINUSE;
    memcpy(claim->uuid, uuid, CUDA_UUID_BYTES);
    devices->claim_count++;
    return true;
}

void devices_report(autoresume_t *run)
{
    unsigned ordinal = DEVICES_EARLY_POLLS - --run->early_polls;
    bool is_power_of_two = (ordinal & (ordinal - 1)) == 0;
    if (!is_power_of_two || run->socket < 0 || run->devices.patience == 0)
        return;
    struct cuda_usage usages[CUDA_USAGES_MAX];
    int64_t bytes = 0;
    int count = cuda_measure(MEASURE_PATIENCE, usages);
    for (int i = 0; i < count; i++)
        bytes += is_ours_to_count(run, usages[i].uuid) ? usages[i].bytes : 0;
    if (bytes > atomic_load(&run->page->device_bytes))
        atomic_store(&run->page->device_bytes, bytes);
}
