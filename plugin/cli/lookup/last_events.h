/* The old name of store/last_events.h. */
#include "store/last_events.h"

#define traces last_events
#define traces_read last_events_read
