/* write/output.h: the data and delete files of one operation: their names, their entries, and their removal when it
 * fails. */
#ifndef ICE_WRITE_OUTPUT_H
#define ICE_WRITE_OUTPUT_H

#include "catalog/state.h"
#include "manifest/entry.h"

/* Starts as { 0 }. */
typedef struct {
    ice_entry *items; /* moves as the list grows */
    size_t count, capacity;
    ice_arena arena;
} ice_entry_list;

/* Copies the entry. */
ICE_CHECKED ice_rc ice_entry_list_add(ice_ctx *ctx, ice_entry_list *list, const ice_entry *entry);
void ice_entry_list_free(ice_entry_list *list);

typedef struct ice_output ice_output;

/* Takes a reference to `state`. */
ICE_CHECKED ice_rc ice_output_new(ice_ctx *ctx, const ice_state *state, ice_output **out);
const ice_state *ice_output_state(const ice_output *output);

/* A quiet one does not report its progress. */
void ice_output_set_quiet(ice_output *output, bool quiet);

/* Every file finished so far, ready to be committed. Not while a writer is at work. */
const ice_entry_list *ice_output_files(const ice_output *output);

/* `outcome` is the operation's. Removes the files unless it is ICE_OK or ICE_COMMIT_UNKNOWN. Close writers first. */
void ice_output_close(ice_ctx *ctx, ice_output *output, ice_rc outcome);

/* For writers, on any thread. */

/* Gives a file, whose content, format and partition are set, a new recorded path, and says where that really is. */
ICE_CHECKED ice_rc ice_output_name(ice_ctx *ctx, ice_output *output, ice_arena *arena, ice_entry *file,
                                   const char **resolved);

/* Rows on their way into a file, for the host's progress hook. */
void ice_output_count_rows(ice_ctx *ctx, ice_output *output, uint32_t count);

/* Adds the entry of a finished file. If that fails, the file is removed. */
ICE_CHECKED ice_rc ice_output_add(ice_ctx *ctx, ice_output *output, const ice_entry *file, const char *resolved);

#endif
