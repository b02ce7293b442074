/* fault/disk.h: stands between the extension and the system calls on files, by the linker's --wrap.
 *
 * It can fail a call, and knows what a power cut could lose. No fsync reaches the real disk. */
#ifndef TEST_FAULT_DISK_H
#define TEST_FAULT_DISK_H

#include <stdbool.h>

/* Asked before each call, unless NULL. An errno makes the call fail. Calls that it makes itself are let through. */
extern int (*disk_before_call)(bool changes_disk);

typedef enum {
    LOSE_NOTHING,     /* only the process died */
    LOSE_CONTENT,     /* files that were not synced are empty */
    LOSE_NAMES,       /* and so are gone the entries of folders that were not synced since */
    LOSE_OLDER_NAMES, /* except for those made by a rename */
    LOSS_COUNT
} disk_loss;

/* From now on, all that is there counts as synced. */
void disk_settle(void);

/* Copies a folder as it would be found after a crash. Removals always reach the disk. */
void disk_image(const char *from, const char *to, disk_loss loss);

#endif
