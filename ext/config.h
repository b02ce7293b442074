/* ext/config.h: iceberg_config(key [, value]). */
#ifndef ICE_EXT_CONFIG_H
#define ICE_EXT_CONFIG_H

#include "ext/connection.h"

int ice_register_config(ice_connection *connection);

#endif
