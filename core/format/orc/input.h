/* orc/input.h: an ORC file opened through the library, which reads it by our ice_file. */
#ifndef ICE_FORMAT_ORC_INPUT_H
#define ICE_FORMAT_ORC_INPUT_H

#include "format/orc/library.h"
#include "io/io.h"

/* Bytes that the library asks for again and again, or in small pieces. */
typedef struct {
    uint64_t offset;
    ice_buf bytes;
} ice_orc_span;

/* Starts as { 0 }, and must not move once open. */
typedef struct {
    ice_orc_link link;
    ice_file *file;
    ice_orc_file *handle;
    ice_orc_footer footer;
    ice_orc_span tail, stripe_footer, stripe_index;
} ice_orc_input;

ICE_CHECKED ice_rc ice_orc_input_open(ice_ctx *ctx, ice_file *file, ice_orc_input *input);
void ice_orc_input_close(ice_orc_input *input);

/* Comes before every other call into the library about a stripe. */
ICE_CHECKED ice_rc ice_orc_input_enter(ice_ctx *ctx, ice_orc_input *input, size_t stripe, ice_orc_stripe_footer *out);

/* Fetches the index of a remote stripe in one request. */
ICE_CHECKED ice_rc ice_orc_input_hold_index(ice_ctx *ctx, ice_orc_input *input, size_t stripe);

/* Replaces what `span` holds. */
ICE_CHECKED ice_rc ice_orc_input_hold(ice_ctx *ctx, ice_orc_input *input, uint64_t offset, uint64_t len,
                                      ice_orc_span *span);

#endif
