/* catalog/config.h: the catalogs that a user has set up for PyIceberg. */
#ifndef ICE_CATALOG_CONFIG_H
#define ICE_CATALOG_CONFIG_H

#include "base/props.h"

/* Adds the properties of the catalog `name` to `out`, from `.pyiceberg.yaml` in PYICEBERG_HOME or else the home
 * folder, then from the variables PYICEBERG_CATALOG__NAME__KEY. Adds none when neither knows the name.
 *
 * Unlike PyIceberg, it does not look in the working directory, where a stranger's file could give a URI to go with the
 * user's credentials. */
ICE_CHECKED ice_rc ice_catalog_config(ice_ctx *ctx, const char *name, ice_props *out);

#endif
