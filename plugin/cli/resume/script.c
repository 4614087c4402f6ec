/* Finds the script that a run was submitted with. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/resume/resume.h"
#include "store/base/names.h"
#include "store/base/tree.h"
#include "store/private.h"
#include "util/files.h"
#include "util/text.h"

int script_read(struct resumption *resumption)
{
    char path[PATH_MAX];
    const struct origin *origin = &resumption->origin;
    struct origin_name name = origin_script_name(origin);
    char *text = resumption->script = private_read(resumption->part, name.text);
    int error = text ? 0 : errno;
    if (text && text_hash(text, strlen(text)) == origin->script_hash)
        return STATUS_OK;
    private_path(resumption->run->where.dir, name.text, path);
    return COMPLAIN(!error || error == EPERM || error == ENOENT ? STATUS_REFUSED : STATUS_TROUBLE,
                    "the copy of job %s's script, %s, %s%s, so it is not run; submit your own "
                    "script with --ckpt-dir=%s",
                    resumption->run->where.label, path,
                    !error           ? "is not what the job ran"
                    : error == EPERM ? "could have been written by another user"
                                     : "cannot be read: ",
                    error && error != EPERM ? strerror(error) : "", resumption->run->where.dir);
}

/* sbatch opens its script by name, and whoever can write in the run's folder could by then have put
 * another in the place of ours. Nobody can in /tmp, which TMPDIR does not promise. */
static int make_copy(struct resumption *resumption)
{
    const char *name = name_last(resumption->origin.script);
    char dir[] = "/tmp/autoresume-resume.XXXXXX";
    if (mkdtemp(dir))
        text_copy(resumption->copy_dir, PATH_MAX, dir);
    if (*resumption->copy_dir && files_join(resumption->script_path, dir, name) == 0 &&
        tree_write(AT_FDCWD, resumption->script_path, resumption->script,
                   strlen(resumption->script), false) == 0)
        return STATUS_OK;
    return COMPLAIN(STATUS_TROUBLE, "cannot put a copy of the script in /tmp: %s; make room there",
                    strerror(errno));
}

static void tell_of_copy(const struct resumption *resumption, bool is_there)
{
    const char *typed = resumption->origin.script;
    const char *label = resumption->run->where.label;
    if (*typed != '/') /* it came from standard input */
        return;
    if (is_there)
        say("%s has changed; the run goes on with the script as job %s had it. For the file as it "
            "is now, give --current-script",
            typed, label);
    else
        say("%s is gone; the run goes on with the script as job %s had it", typed, label);
}

int script_place(struct resumption *resumption)
{
    struct stat file;
    const struct origin *origin = &resumption->origin;
    const char *typed = origin->script;
    bool is_there = *typed == '/' && stat(typed, &file) == 0 && S_ISREG(file.st_mode);
    if (resumption->wishes->current_script && !is_there)
        return COMPLAIN(STATUS_REFUSED, "%s%s; leave out --current-script",
                        *typed == '/' ? typed : "the script came from no file",
                        *typed == '/' ? " is gone" : "");
    if (!*typed)
        return STATUS_OK;
    if (is_there && (resumption->wishes->current_script || files_hold(typed, resumption->script))) {
        text_copy(resumption->script_path, PATH_MAX, typed);
        return STATUS_OK;
    }
    tell_of_copy(resumption, is_there);
    if (!resumption->wishes->dry_run)
        return make_copy(resumption);
    private_path(resumption->run->where.dir, origin_script_name(origin).text,
                 resumption->script_path);
    return STATUS_OK;
}

void script_clear(struct resumption *resumption)
{
    if (*resumption->copy_dir) {
        unlink(resumption->script_path);
        rmdir(resumption->copy_dir);
    }
    *resumption->copy_dir = '\0';
}
