/* catalog/moved.h: finds a table that was moved or copied along with its catalog, whose pointer still names the old
 * place. */
#ifndef ICE_CATALOG_MOVED_H
#define ICE_CATALOG_MOVED_H

#include "base/arena.h"
#include "io/io.h"

/* Looks for the metadata file `pointer` in `folder`, under each ending of its path, the longest first. Leaves `*out`
 * NULL unless it is there and that is another place. Only local files are looked for, and only those with a UUID in
 * their name, which no other table has. */
ICE_CHECKED ice_rc ice_find_moved(ice_ctx *ctx, ice_arena *arena, ice_io *io, const char *pointer, const char *folder,
                                  const char **out);

#endif
