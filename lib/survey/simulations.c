/* Judges the restart files of GROMACS, LAMMPS and CP2K, by their first and last bytes. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "survey/formats.h"

#define GROMACS_END "\0\2\x9f\x2b" /* 171819 */
#define GROMACS_OLDEST 14          /* the header has been the same since, up to the step */
#define LAMMPS_FIELDS_MAX 8        /* up to the step */
#define CP2K_REACH 16384

enum lammps_field {
    LAMMPS_VERSION = 0,
    LAMMPS_UNITS = 4,
    LAMMPS_STEP = 5,
};

static void describe(struct finding *finding, const char *layout, uint64_t step)
{
    finding->layout = layout;
    finding->simulation = finding->optimizer = true;
    finding->progress.step = step <= INT64_MAX ? (int64_t)step : 0;
}

static int expect_end(struct source *source, const char *mark, size_t size, struct finding *finding)
{
    char end[16];
    if (source->size < source->at + (int64_t)size ||
        source_peek(source, (uint64_t)source->size - size, end, size) < 0 ||
        memcmp(end, mark, size) != 0)
        return finding_torn(finding, "it is cut short (its closing mark is missing)");
    return 0;
}

/* GROMACS writes XDR: big-endian, with each string padded to four bytes. */
static uint64_t xdr_number(struct source *source, size_t width)
{
    unsigned char bytes[8];
    return source_read(source, bytes, width) < 0 ? 0 : source_decode_big(bytes, width);
}

static bool xdr_skip_strings(struct source *source, int count)
{
    while (count-- > 0)
        if (source_skip(source, (xdr_number(source, 4) + 3) / 4 * 4) < 0)
            return false;
    return true;
}

/* Before the step: the magic number, six strings, the version, the precision, the host, and seven
 * counts. */
int simulations_judge_gromacs(struct source *source, struct finding *finding)
{
    bool found = source_skip(source, 4) == 0 && xdr_skip_strings(source, 6) &&
                 xdr_number(source, 4) >= GROMACS_OLDEST && source_skip(source, 4) == 0 &&
                 xdr_skip_strings(source, 1) && source_skip(source, 7 * sizeof(int32_t)) == 0;
    describe(finding, "gromacs", found ? xdr_number(source, 8) : 0);
    return expect_end(source, GROMACS_END, sizeof(GROMACS_END) - 1, finding);
}

/* Each field is a tag, then an integer or a counted string. */
static uint64_t lammps_step(struct source *source)
{
    uint64_t tag = 0;
    uint64_t value = 0;
    for (int i = 0; i < LAMMPS_FIELDS_MAX; i++) {
        if (source_number(source, 4, &tag) < 0 ||
            source_number(source, tag == LAMMPS_STEP ? 8 : 4, &value) < 0)
            break;
        if (tag == LAMMPS_STEP)
            return value;
        if ((tag == LAMMPS_VERSION || tag == LAMMPS_UNITS) && source_skip(source, value) < 0)
            break;
    }
    return 0;
}

/* The header of a save by several writers ends with the fields MULTIPROC and MPIIO, or just the
 * first, and then -1 and the closing mark. One with atoms in it ends with doubles. */
static bool lammps_lacks_atoms(struct source *source)
{
    unsigned char end[20];
    uint64_t start = (uint64_t)source->size - sizeof(LAMMPS_MARK) - sizeof(end);
    return source_peek(source, start, end, sizeof(end)) == 0 &&
           source_decode(end + 16, 4) == UINT32_MAX &&
           (source_decode(end, 4) == 44 || source_decode(end + 8, 4) == 44);
}

int simulations_judge_lammps(struct source *source, struct finding *finding)
{
    uint64_t revision = 1;
    bool found = source_skip(source, sizeof(LAMMPS_MARK) + 4) == 0 &&
                 source_number(source, 4, &revision) == 0;
    describe(finding, "lammps", found ? lammps_step(source) : 0);
    if (revision == 0)
        return finding_opaque(finding, "its version of LAMMPS writes no closing mark");
    if (!found)
        return finding_torn(finding, "it is cut short inside its header");
    if (expect_end(source, LAMMPS_MARK, sizeof(LAMMPS_MARK), finding) < 0)
        return -1;
    return lammps_lacks_atoms(source) ? finding_opaque(finding, "its atoms are in other files") : 0;
}

/* It is an input file. The atoms are in FORCE_EVAL, which only short sections may follow. */
int simulations_judge_cp2k(struct source *source, struct finding *finding)
{
    char text[CP2K_REACH + 1] = "";
    size_t size = (size_t)MIN(source->size, CP2K_REACH);
    (void)source_peek(source, 0, text, size);
    const char *step = strstr(text, "STEP_START_VAL");
    describe(finding, "cp2k", step ? strtoull(step + strlen("STEP_START_VAL"), NULL, 10) : 0);

    (void)source_peek(source, (uint64_t)source->size - size, text, size);
    const char *last = memrchr(text, '\n', size - 1);
    bool closed = last && strncmp(last, "\n &END ", 7) == 0 && text[size - 1] == '\n';
    if (!closed || !strstr(text, "&END FORCE_EVAL\n"))
        return finding_torn(finding, "it is cut short (its last section does not end)");
    return 0;
}
