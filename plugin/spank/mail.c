/* Runs as the user, in sbatch. */
#include "spank/mail.h"

#include <string.h>

#include "spank/command.h"
#include "spank/plugin.h"
#include "util/say.h"

/* Slurm sends END only for a job that is COMPLETED or CANCELLED, except in an array's summary,
 * which is also the one mail for all its requeues. */
void mail_remark(void)
{
    static bool has_looked; /* for an earlier component */
    char types[256];
    bool resumes = plugin_given[OPTION_RESUME] && !plugin_is_switched_off();
    if (has_looked || !command_get("mail-type", types, sizeof types))
        return;
    has_looked = true;
    if (command_has("array") && !strstr(types, "ARRAY_TASKS"))
        return;
    if (resumes && (strstr(types, "BEGIN") || strstr(types, "REQUEUE")))
        say("with this --mail-type Slurm sends mail for every attempt; for one mail, when the run "
            "finishes or needs you, write --mail-type=END,FAIL");
    else if (strstr(types, "END") && !strstr(types, "FAIL"))
        say("with this --mail-type Slurm sends no mail if the run ends unfinished; write "
            "--mail-type=END,FAIL");
}
