/* base/utf8.h: code points and their bytes. */
#ifndef ICE_BASE_UTF8_H
#define ICE_BASE_UTF8_H

#include "base/slice.h"

enum { ICE_FIRST_SURROGATE = 0xd800, ICE_LAST_SURROGATE = 0xdfff, ICE_LAST_CODE_POINT = 0x10ffff };

static inline bool ice_is_surrogate(uint32_t code_point)
{
    return code_point >= ICE_FIRST_SURROGATE && code_point <= ICE_LAST_SURROGATE;
}

bool ice_is_utf8(ice_slice text);

/* Both return the bytes of one code point. Decoding takes a text that is not empty, and gives 0 if it is malformed. */
size_t ice_utf8_decode(ice_slice text, uint32_t *out);
size_t ice_utf8_encode(uint32_t code_point, uint8_t out[4]);

/* The bytes that the first `characters` code points take. */
size_t ice_utf8_prefix(ice_slice text, size_t characters);

#endif
