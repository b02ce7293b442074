/* ext/info.h: iceberg_version() and iceberg_scan_stats([table]). */
#ifndef ICE_EXT_INFO_H
#define ICE_EXT_INFO_H

#include "ext/connection.h"

#define ICE_VERSION "0.1.0"

int ice_register_info(ice_connection *connection);

#endif
