/* catalog/table.h: a table's name, wherever it is kept: the way to load its latest version and to commit the next.
 * The host's thread only. */
#ifndef ICE_CATALOG_TABLE_H
#define ICE_CATALOG_TABLE_H

#include "catalog/state.h"
#include "meta/change.h"

typedef struct ice_table ice_table;

/* A table folder or one metadata file, as from ice_path_absolute. Does no I/O. */
ICE_CHECKED ice_rc ice_table_at(ice_ctx *ctx, const char *location, ice_table **out);
void ice_table_free(ice_table *table);

/* Names the table, without secrets. */
const char *ice_table_identity(const ice_table *table);

/* Whether one can stand for the other. The name alone does not tell: two catalogs may reach different stores by the
 * same URI, or one store with different rights. */
bool ice_table_equal(const ice_table *a, const ice_table *b);

/* The latest version, as a new reference: the same object as before when nothing has changed, which is cheap to find
 * out. ICE_NOT_FOUND when there is no table. */
ICE_CHECKED ice_rc ice_table_load(ice_ctx *ctx, ice_table *table, const ice_state **out);

/* ICE_DENIED, saying what to do instead, unless commits are possible. */
ICE_CHECKED ice_rc ice_table_check_writable(ice_ctx *ctx, ice_table *table, const ice_state *state);

/* While this is on, a catalog's table that was moved takes a commit too: the one that records where it is now. */
void ice_table_set_relocating(ice_table *table, bool on);

/* Makes the files written through `base->io` durable, then commits. ICE_CONFLICT: nothing happened; load, validate and
 * try again. ICE_COMMIT_UNKNOWN: delete nothing. Any other failure means that the commit did not happen, and once it
 * has happened nothing fails. */
ICE_CHECKED ice_rc ice_table_commit(ice_ctx *ctx, ice_table *table, const ice_state *base, const ice_change *change,
                                    const ice_state **out);

/* ICE_EXISTS when there already is one. */
ICE_CHECKED ice_rc ice_table_create(ice_ctx *ctx, ice_table *table, const ice_table_def *def, const ice_state **out);

/* Undoes that, unless anything has been committed since or a catalog keeps the table. A failure leaves the table. */
void ice_table_retract(ice_ctx *ctx, ice_table *table, const ice_state *created);

#endif
