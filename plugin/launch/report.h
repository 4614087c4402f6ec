/* How `autoresume doctor` asks the plugin about itself. It runs `sbatch --help` with the variable
 * set, and the plugin that Slurm really loads prints lines of the prefix and KEY=VALUE. */
#ifndef LAUNCH_REPORT_H
#define LAUNCH_REPORT_H

#define REPORT_VARIABLE "AUTORESUME_DOCTOR"
#define REPORT_PREFIX "autoresume-plugin: "

#define REPORT_RELEASE "release"
#define REPORT_SLURM "slurm" /* the series that it was built for, such as 24.11 */
#define REPORT_PATH "path"
#define REPORT_PROGRAMS "programs"
#define REPORT_SITE "site"
#define REPORT_OPTION "option"   /* empty if option= is bad */
#define REPORT_MISTAKE "mistake" /* in its line of plugstack.conf */

#endif
