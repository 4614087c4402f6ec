/* Reads the values of options. */
#ifndef CONFIG_VALUES_H
#define CONFIG_VALUES_H

#include <stdbool.h>

#include "util/clock.h"
#include "util/fault.h"

#define VALUE_MAX 2048
#define TIME_AUTO ((msec_t)-1)
#define TIME_OFF ((msec_t)0)
#define KEEP_ALL 0

struct signal_choice {
    int number;  /* 0: none */
    bool script; /* B: */
};

/* Each stores its value in `field`. A fault's text goes on from "--option=value ". */
typedef int value_parser(const char *text, void *field, struct fault *fault);

value_parser value_switch;        /* bool */
value_parser value_boolean;       /* bool, as YAML spells one */
value_parser value_path;          /* char[VALUE_MAX] */
value_parser value_folder;        /* char[VALUE_MAX], with % fields */
value_parser value_time;          /* msec_t */
value_parser value_time_or_auto;  /* msec_t */
value_parser value_interval;      /* msec_t */
value_parser value_fill;          /* msec_t; no value is auto */
value_parser value_keep;          /* int64_t */
value_parser value_count;         /* int64_t */
value_parser value_signal;        /* struct signal_choice */
value_parser value_interruptions; /* unsigned: a bit for each enum reason */

/* Without "SIG". */
const char *signal_name(int number);

#endif
