/* type/wkb.h: well-known binary, the form of geometry and geography values. */
#ifndef ICE_TYPE_WKB_H
#define ICE_TYPE_WKB_H

#include "base/slice.h"

/* Whether the bytes are exactly one point, line, polygon or collection, in ISO's XY, XYZ, XYM or XYZM. */
bool ice_is_wkb(ice_slice bytes);

#endif
