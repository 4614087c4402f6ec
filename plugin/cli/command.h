/* The subcommands of `autoresume`. Each takes its own name as argv[0] and returns the exit status.
 */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

enum status {
    STATUS_OK = 0,
    STATUS_NO = 1,      /* there is no such checkpoint */
    STATUS_USAGE = 2,   /* the command line is wrong */
    STATUS_TROUBLE = 3, /* something could not be read or written */
};

int command_latest(int argc, char **argv);
int command_list(int argc, char **argv);
int command_keep(int argc, char **argv);
int command_stage(int argc, char **argv);

#endif
