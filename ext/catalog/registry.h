/* ext/catalog/registry.h: the catalogs that a connection knows, and how a name or a URI leads to one.
 *
 * A URI may come from a stranger's database file, so it never brings credentials of its own: it has only those of a
 * catalog that was defined with that very URI. */
#ifndef ICE_EXT_CATALOG_REGISTRY_H
#define ICE_EXT_CATALOG_REGISTRY_H

#include "catalog/catalog.h"
#include "ext/connection.h"

/* In both, a relative path starts at `base`, or at the working directory when that is NULL. */

/* Defines a name, or defines it again. */
ICE_CHECKED ice_rc ice_catalog_define(ice_ctx *ctx, ice_connection *connection, const char *base, const char *name,
                                      const char *uri, const ice_props *properties);

/* Tries a defined name, then one set up for PyIceberg, then a URI or a folder. `*reference` names the same catalog
 * from anywhere. Both results are borrowed from the connection. */
ICE_CHECKED ice_rc ice_catalog_find(ice_ctx *ctx, ice_connection *connection, const char *base, const char *text,
                                    ice_catalog **out, const char **reference);

void ice_catalogs_free(ice_connection *connection);

#endif
