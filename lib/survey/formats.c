/* Tells a file's format, and hands it to that format's judge. */
#include "survey/formats.h"

#include <string.h>

#include "util/text.h"

/* The pickled integer 0x1950a86a20f9469cfc6c, with which the format before PyTorch 1.6 begins. */
static const char LEGACY_MAGIC[] = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";

bool formats_holds_tensors(const char *name)
{
    static const char *const endings[] = { ".pt",      ".pth",    ".ckpt",       ".bin",
                                           ".pth.tar", ".pt.tar", ".safetensors" };
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_ends_with(name, endings[i]))
            return true;
    return false;
}

bool formats_is_index(const char *name)
{
    return text_ends_with(name, ".safetensors.index.json") ||
           text_ends_with(name, ".bin.index.json");
}

static bool named_pickle(const char *name)
{
    return text_ends_with(name, ".pkl") || text_ends_with(name, ".pickle");
}

static bool named_metadata(const char *name)
{
    return strcmp(name, ".metadata") == 0 ||
           (text_starts_with(name, "__") && text_ends_with(name, ".metadata"));
}

bool formats_worth_opening(const char *name)
{
    bool holds_state =
        formats_holds_tensors(name) || named_pickle(name) || text_ends_with(name, ".npz");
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
        named_pickle(name) || (formats_holds_tensors(name) && !text_ends_with(name, ".bin"));
    bool known_protocol = size < 2 || (start[1] >= 2 && start[1] <= 5);
    return named && start[0] == 0x80 && known_protocol;
}

int formats_judge(struct source *source, const char *name, struct finding *finding,
                  struct table *needs)
{
    finding->layout = "unknown";
    unsigned char start[32] = { 0 };
    size_t size = source->size < (int64_t)sizeof(start) ? (size_t)source->size : sizeof(start);
    if (size == 0 || source_peek(source, 0, start, size) < 0)
        return finding_torn(finding, "it is empty");
    if (memcmp(start, "PK\3\4", size < 4 ? size : 4) == 0 || memcmp(start, "PK\5\6", 4) == 0)
        return torch_judge_zip(source, finding);
    if (start[0] == 0x80 && memmem(start, size, LEGACY_MAGIC, sizeof(LEGACY_MAGIC) - 1))
        return torch_judge_legacy(source, finding);
    if (text_ends_with(name, ".safetensors"))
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
