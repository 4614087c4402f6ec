/* Reads a job's GPUs, node by node, from its record. Runs as the job's user, in the coordinator. */
#include "cluster/gpu_shares.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cluster/libslurm.h"
#include "util/text.h"

/* From a list such as "gpu:a100:2(IDX:0,3),gpu:1(IDX:4),nic:1". */
static uint32_t count_gpus(const char *list)
{
    uint32_t count = 0;
    for (const char *item = list; item && *item; item += *item == ',') {
        const char *end = item + strcspn(item, "(,");
        const char *colon = memrchr(item, ':', (size_t)(end - item));
        if (text_starts_with(item, "gpu:"))
            count += (uint32_t)strtoul(colon + 1, NULL, 10);
        item = *end == '(' ? end + strcspn(end, ")") : end;
        item += strcspn(item, ",");
    }
    return count;
}

static void place(struct gpu_shares *shares, void *lists[], const char *node, uint32_t gpus)
{
    size_t i = 0;
    while (i < shares->count && shares->at[i].gpus != gpus)
        i++;
    if (i == GPU_SHARES_MAX)
        return;
    if (i == shares->count) {
        shares->at[shares->count++] = (struct gpu_share){ .gpus = gpus };
        lists[i] = slurm_hostlist_create(NULL);
    }
    slurm_hostlist_push_host(lists[i], node);
    shares->at[i].node_count++;
}

static char *write_list(void *list)
{
    for (size_t size = 1024;; size *= 2) {
        char *text = malloc(size);
        if (!text || slurm_hostlist_ranged_string(list, size, text) >= 0)
            return text;
        free(text);
    }
}

static void divide(struct gpu_shares *shares, const slurm_job_info_t *job, const char *skip)
{
    void *lists[GPU_SHARES_MAX] = { 0 };
    void *nodes = slurm_hostlist_create(job->nodes);
    void *skipped = slurm_hostlist_create(skip);
    char *node;
    uint32_t least = UINT32_MAX;
    for (uint32_t i = 0; i < job->gres_detail_cnt && (node = slurm_hostlist_shift(nodes)); i++) {
        uint32_t gpus = count_gpus(job->gres_detail_str[i]);
        least = gpus < least ? gpus : least;
        if (gpus > 0 && slurm_hostlist_find(skipped, node) < 0)
            place(shares, lists, node, gpus);
        free(node);
    }
    for (size_t i = 0; i < shares->count; i++) {
        struct gpu_share *share = &shares->at[i];
        /* Slurm refuses a step more GPUs a node, or a task, than the job has on its poorest node,
         * even if the step is not to run there. */
        share->tasks = share->gpus > least ? share->gpus : 1;
        share->nodes = write_list(lists[i]);
        slurm_hostlist_destroy(lists[i]);
    }
    slurm_hostlist_destroy(nodes);
    slurm_hostlist_destroy(skipped);
}

int gpu_shares_load(struct gpu_shares *shares, uint32_t job, const char *skip, struct fault *fault)
{
    job_info_msg_t *reply;
    shares->count = 0;
    if (slurm_load_job(&reply, job, SHOW_ALL | SHOW_LOCAL | SHOW_DETAIL) != SLURM_SUCCESS)
        return fault_set(fault, EIO, "Slurm says: %s", slurm_strerror(errno));
    for (uint32_t i = 0; i < reply->record_count; i++) {
        const slurm_job_info_t *record = &reply->job_array[i];
        if (ID_OF(record) == job && record->nodes)
            divide(shares, record, skip);
    }
    slurm_free_job_info_msg(reply);
    return shares->count > 0 ? 0 : fault_set(fault, ENODEV, "Slurm lists none on its live nodes");
}

void gpu_shares_free(struct gpu_shares *shares)
{
    while (shares->count > 0)
        free(shares->at[--shares->count].nodes);
}
