/* io/link.h: symbolic links, through which a path that seems to lie in a folder may lead out of it. */
#ifndef ICE_IO_LINK_H
#define ICE_IO_LINK_H

#include "base/arena.h"
#include "io/io.h"

/* Whether `path`, or a folder between `root` and it, is a link. Never so for a remote path or one outside `root`. */
ICE_CHECKED ice_rc ice_crosses_link(ice_ctx *ctx, const char *root, const char *path, bool *out);

/* A local path without links, as far as it exists, and as it is from there on. NULL means ICE_NOMEM. */
ICE_CHECKED char *ice_real_path(ice_ctx *ctx, ice_arena *arena, const char *path);

#endif
