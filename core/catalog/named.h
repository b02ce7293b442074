/* catalog/named.h: the part that tables known to a catalog by name have in common. */
#ifndef ICE_CATALOG_NAMED_H
#define ICE_CATALOG_NAMED_H

#include "catalog/backend.h"

/* The first member of a back end's own struct. */
typedef struct {
    ice_table table;
    ice_name name;
    const char *home; /* of `table.io`; may be NULL */
} ice_named_table;

/* `scope` tells this catalog from others with the same URI. */
ICE_CHECKED ice_rc ice_named_table_new(ice_ctx *ctx, const ice_table_ops *ops, size_t size, ice_catalog *catalog,
                                       const char *scope, const ice_name *name, ice_table **out);

/* Like ice_table_connect for a path that the catalog gave, but keeps the storage for as long as the server is the
 * same, though every version has a path of its own. */
ICE_CHECKED ice_rc ice_named_table_connect(ice_ctx *ctx, ice_named_table *self, const char *path);

#endif
