/* Tells a file's format, and hands it to that format's judge. */
#include "survey/formats.h"

#include <string.h>

#include "survey/name.h"
#include "util/text.h"

/* The pickled integer 0x1950a86a20f9469cfc6c, with which the format before PyTorch 1.6 begins. */
static const char LEGACY_MAGIC[] = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";

#define MAGIC(literal) literal, sizeof(literal) - 1

/* The formats that their first bytes give away. */
static const struct {
    size_t offset;
    const char *magic;
    size_t length;
    int (*judge)(struct source *source, struct finding *finding);
} SIGNED[] = {
    { 0, MAGIC("PK\3\4"), torch_judge_zip },
    { 0, MAGIC("PK\5\6"), torch_judge_zip },
    { 0, MAGIC("\x89HDF\r\n\x1a\n"), containers_judge_hdf5 },
    { 0, MAGIC("\0\2\x9f\x29"), simulations_judge_gromacs },
    { 0, MAGIC(LAMMPS_MARK), simulations_judge_lammps },
    { 0, MAGIC(" # Version information for this restart file"), simulations_judge_cp2k },
    { 257, MAGIC("ustar"), containers_judge_tar },
};

bool formats_holds_tensors(const char *name)
{
    return name_ends_in(name, "pt pth ckpt bin safetensors keras cpt pdparams pdopt") ||
           text_ends_with(name, ".pth.tar") || text_ends_with(name, ".pt.tar");
}

bool formats_is_container(const char *name)
{
    return name_ends_in(name, "pkl pickle npz zip tar h5 hdf5 state");
}

bool formats_is_index(const char *name)
{
    return text_ends_with(name, ".safetensors.index.json") ||
           text_ends_with(name, ".bin.index.json");
}

static bool named_metadata(const char *name)
{
    return strcmp(name, ".metadata") == 0 ||
           (text_starts_with(name, "__") && text_ends_with(name, ".metadata"));
}

bool formats_worth_opening(const char *name)
{
    bool holds_state = formats_holds_tensors(name) || formats_is_container(name);
    bool describes =
        formats_is_index(name) || named_metadata(name) || !strcmp(name, "trainer_state.json");
    return holds_state || describes;
}

bool formats_means_optimizer(const char *key)
{
    bool is_field = !strcmp(key, "param_groups") || !strcmp(key, "opt_state");
    bool is_below = text_starts_with(key, "optimizer.") || text_starts_with(key, "torch.optim.");
    return is_field || is_below || strstr(key, "exp_avg");
}

/* Raw data can begin like a pickle by chance, so the name has to suggest one too. */
static bool seems_pickle(const char *name, const unsigned char *start, size_t size)
{
    bool named =
        formats_holds_tensors(name) ? !name_ends_in(name, "bin") : formats_is_container(name);
    bool known_protocol = size < 2 || (start[1] >= 2 && start[1] <= 5);
    return named && start[0] == 0x80 && known_protocol;
}

int formats_judge(struct source *source, const char *name, struct finding *finding,
                  struct table *needs)
{
    finding->layout = "unknown";
    unsigned char start[264] = { 0 };
    size_t size = source->size < (int64_t)sizeof(start) ? (size_t)source->size : sizeof(start);
    if (size == 0 || source_peek(source, 0, start, size) < 0)
        return finding_torn(finding, "it is empty");
    for (size_t i = 0; i < COUNT_OF(SIGNED); i++) {
        /* A file may be cut inside its magic number. */
        size_t length = SIGNED[i].offset == 0 && size < SIGNED[i].length ? size : SIGNED[i].length;
        bool telling = length == SIGNED[i].length || formats_holds_tensors(name);
        if (telling && memcmp(start + SIGNED[i].offset, SIGNED[i].magic, length) == 0)
            return SIGNED[i].judge(source, finding);
    }
    if (start[0] == 0x80 && memmem(start, 32, LEGACY_MAGIC, sizeof(LEGACY_MAGIC) - 1))
        return torch_judge_legacy(source, finding);
    if (name_ends_in(name, "safetensors") || memcmp(start + 4, "\0\0\0\0{\"", 6) == 0)
        return jsonfile_judge_safetensors(source, finding);
    if (formats_is_index(name))
        return jsonfile_judge_index(source, finding, needs);
    if (text_ends_with(name, ".json"))
        return jsonfile_judge(source, finding);
    if (named_metadata(name))
        return dcp_judge_metadata(source, finding, needs);
    if (seems_pickle(name, start, size))
        return torch_judge_pickle(source, finding);
    return finding_opaque(finding, "its format is unknown");
}
