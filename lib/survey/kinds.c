/* Tells checkpoints from other files when there is no pattern: first by name, so that few files are
 * opened, and then by what was found in them. */
#include <ctype.h>
#include <string.h>

#include "survey/formats.h"
#include "survey/scan.h"
#include "util/text.h"

#define TRAITS_OF_RESUMING (TRAIT_CHECKPOINT | TRAIT_RESTART)

static bool has_known_ending(const char *leaf)
{
    return formats_holds_tensors(leaf) || formats_is_index(leaf) || formats_is_container(leaf);
}

/* No ending, and a number at the end: model_10. */
static bool is_bare_series(const char *leaf)
{
    return *leaf && !strchr(leaf, '.') && isdigit((unsigned char)leaf[strlen(leaf) - 1]);
}

bool kinds_may_matter(const char *leaf)
{
    static const char *const stems[] = { "restart", "checkpoint", "ckpt", "chk", "snapshot" };
    char plain[NAME_MAX + 1];
    text_copy(plain, sizeof(plain), leaf);
    name_cut_backup(plain);
    bool matters =
        has_known_ending(plain) || name_ends_in(plain, "rst th model") || is_bare_series(plain);
    for (size_t i = 0; !matters && i < COUNT_OF(stems); i++)
        matters = strcasestr(plain, stems[i]);
    return matters;
}

/* Is its name enough, in a format that may hold anything? */
static bool says_state(unsigned traits)
{
    if (traits & (TRAIT_DATA | TRAIT_META))
        return false;
    if (traits & TRAITS_OF_RESUMING)
        return true;
    bool plain = !(traits & (TRAIT_FOREIGN | TRAIT_SPLIT));
    if (traits & TRAIT_LABELLED)
        return plain || (traits & TRAIT_MODEL);
    return plain && (traits & TRAITS_OF_CHECKPOINTS);
}

/* HDF5 is Keras's format, so there a word for the model is enough. */
static bool says_state_of(const char *leaf, unsigned traits)
{
    bool keras = name_ends_in(leaf, "h5 hdf5") && (traits & TRAIT_MODEL);
    return says_state(keras ? traits & ~(unsigned)TRAIT_FOREIGN : traits);
}

bool kinds_is_plain_state(const char *leaf)
{
    struct name name;
    name_read(leaf, &name);
    return says_state_of(leaf, name.traits);
}

bool kinds_may_be_checkpoint(const char *leaf, const struct name *name)
{
    char plain[NAME_MAX + 1];
    text_copy(plain, sizeof(plain), leaf);
    name_cut_backup(plain);
    if ((name->traits & TRAIT_DATA) && !(name->traits & TRAITS_OF_CHECKPOINTS))
        return false;
    if (formats_holds_tensors(plain) || formats_is_index(plain))
        return true;
    if (name_ends_in(plain, "tar zip state rst th model"))
        return true;
    if (is_bare_series(plain))
        return (name->traits & TRAITS_OF_CHECKPOINTS) || strstr(plain, "_00");
    if (formats_is_container(plain))
        return says_state_of(plain, name->traits);
    return (name->traits & TRAITS_OF_RESUMING) &&
           !name_ends_in(plain, "json yaml yml txt log out err csv lock py sh in");
}

bool kinds_may_accompany(const struct name *name)
{
    if (name->traits & (TRAIT_DATA | TRAIT_TEMPORARY))
        return false;
    if (formats_holds_tensors(name->family) && name->numbering.count > 0)
        return true;
    unsigned telling = TRAIT_PART | TRAIT_META | TRAIT_MODEL | TRAIT_CHECKPOINT | TRAIT_LAST;
    return (name->traits & telling) &&
           (has_known_ending(name->family) || name_ends_in(name->family, "json"));
}

bool kinds_is_mere_data(const struct candidate *candidate)
{
    const struct finding *finding = candidate->finding;
    const char *leaf = basename(candidate->family);
    bool unknown = strcmp(finding->layout, "unknown") == 0;
    if (candidate->folder || candidate->aside)
        return false;
    if (formats_holds_tensors(leaf) || formats_is_index(leaf)) {
        /* Data sets too have names such as shard.bin and train.pt. */
        if (candidate->traits & TRAITS_OF_CHECKPOINTS)
            return false;
        if (candidate->traits & TRAIT_SPLIT)
            return !finding->optimizer;
        return unknown && name_ends_in(leaf, "bin");
    }
    if (formats_is_container(leaf) && says_state_of(leaf, candidate->traits))
        return false;
    if (unknown)
        return !(candidate->traits & TRAIT_RESTART) || finding->opaque;
    /* A zip that is cut short does not show whose it is. */
    bool vague = finding->generic || (name_ends_in(leaf, "zip") && finding_is_flawed(finding));
    return vague && !says_state(candidate->traits);
}
