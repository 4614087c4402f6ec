/* Lists one folder. */
#include "survey/listing.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "util/text.h"

static const struct {
    const char *glob;
    unsigned mark;
} MARKS[] = {
    { ".autoresume", MARK_RUN },
    { "pyvenv.cfg", MARK_ENVIRONMENT },
    { "conda-meta", MARK_ENVIRONMENT },
    { "trainer_state.json", MARK_TRAINER_STATE | MARK_TRAINER },
    { "training_args.bin", MARK_TRAINER },
    { "checkpoint-is-incomplete.txt", MARK_INCOMPLETE | MARK_TRAINER },
    { "config.json", MARK_CONFIG },
    { "adapter_config.json", MARK_CONFIG },
    { "model.safetensors*", MARK_MODEL },
    { "model-*-of-*.safetensors", MARK_MODEL },
    { "pytorch_model[-.]*", MARK_MODEL },
    { "adapter_model.*", MARK_MODEL },
    { "diffusion_pytorch_model[-.]*", MARK_MODEL },
    { "optimizer.pt", MARK_OPTIMIZER_PT },
    { "optimizer.bin", MARK_OPTIMIZER_BIN },
    { "random_states_*.pkl", MARK_RANDOM_STATES },
    { "__*.distcp", MARK_DISTCP },
    { "mp_rank_*_model_states.pt", MARK_DEEPSPEED },
    { "zero_pp_rank_*_model_states.pt", MARK_DEEPSPEED },
    { "mp_rank_*[0-9]", MARK_MEGATRON },
    { "common.pt", MARK_MEGATRON },
    { "_CHECKPOINT_METADATA", MARK_ORBAX },
    { "default", MARK_DEFAULT },
};

unsigned listing_mark(const char *name)
{
    /* Every glob starts with a plain character, which spares most names the full match. */
    for (size_t i = 0; i < COUNT_OF(MARKS); i++)
        if (MARKS[i].glob[0] == name[0] && fnmatch(MARKS[i].glob, name, 0) == 0)
            return MARKS[i].mark;
    return 0;
}

static int type_of(DIR *folder, const struct dirent *entry)
{
    struct stat status;
    if (entry->d_type == DT_UNKNOWN &&
        fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
        return IFTODT(status.st_mode);
    return entry->d_type;
}

static int read_entries(DIR *folder, int64_t *budget, struct listing *listing)
{
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry)
            return errno ? -1 : 0;
        if (--*budget < 0) {
            errno = E2BIG;
            return -1;
        }
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        listing->marks |= listing_mark(entry->d_name);
        if (table_add(&listing->entries, entry->d_name, type_of(folder, entry)) < 0)
            return -1;
    }
}

int listing_read(const char *path, int64_t *budget, struct listing *listing)
{
    *listing = (struct listing){ 0 };
    DIR *folder = opendir(path);
    if (!folder)
        return -1;
    int result = read_entries(folder, budget, listing);
    int error = errno;
    closedir(folder);
    errno = error;
    return result;
}
