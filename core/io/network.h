/* io/network.h: libcurl as loaded at run time, and the connections that an environment keeps. Private to core/io. */
#ifndef ICE_IO_NETWORK_H
#define ICE_IO_NETWORK_H

#include "io/http.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

#define ICE_CURL_FUNCTIONS(X)                                                                                          \
    X(global_init)                                                                                                     \
    X(easy_init)                                                                                                       \
    X(easy_reset)                                                                                                      \
    X(easy_cleanup)                                                                                                    \
    X(easy_setopt)                                                                                                     \
    X(easy_getinfo)                                                                                                    \
    X(easy_strerror)                                                                                                   \
    X(multi_init)                                                                                                      \
    X(multi_cleanup)                                                                                                   \
    X(multi_add_handle)                                                                                                \
    X(multi_remove_handle)                                                                                             \
    X(multi_perform)                                                                                                   \
    X(multi_poll)                                                                                                      \
    X(multi_info_read)                                                                                                 \
    X(slist_append)                                                                                                    \
    X(slist_free_all)                                                                                                  \
    X(getdate)

#define ICE_CURL_MEMBER(name) __typeof__(curl_##name) *(name);
typedef struct {
    ICE_CURL_FUNCTIONS(ICE_CURL_MEMBER)
} ice_curl;

/* Handles for one request at a time, and the connections that they hold open between requests. */
typedef struct ice_line {
    const ice_curl *curl;
    CURLM *multi;
    CURL *easy;
    struct ice_line *next;
} ice_line;

ICE_CHECKED ice_rc ice_line_take(ice_ctx *ctx, ice_line **out);
void ice_line_give_back(ice_ctx *ctx, ice_line *line);

/* Milliseconds since 1970 for the date in a header, or ICE_ABSENT. Only after a request. */
int64_t ice_http_date_ms(ice_ctx *ctx, const char *text);

enum { ICE_SHA256_BYTES = 32, ICE_SHA256_TEXT_BYTES = 2 * ICE_SHA256_BYTES + 1 };

/* By the TLS library that libcurl brought along. */
ICE_CHECKED ice_rc ice_sha256(ice_ctx *ctx, ice_slice bytes, uint8_t out[ICE_SHA256_BYTES]);
ICE_CHECKED ice_rc ice_sha256_text(ice_ctx *ctx, ice_slice bytes, char out[ICE_SHA256_TEXT_BYTES]);
void ice_digest_text(const uint8_t digest[ICE_SHA256_BYTES], char out[ICE_SHA256_TEXT_BYTES]);

/* http.c: pieces of its policy, for back ends with retries and redirects of their own. */

ICE_CHECKED ice_rc ice_http_retries(ice_ctx *ctx, const ice_props *settings, int64_t *out);

/* Waits longer the more failures there were, and for as long as the reply asks. */
ICE_CHECKED ice_rc ice_http_pause(ice_ctx *ctx, int64_t failures, const ice_http_reply *reply, int64_t deadline_ms);

bool ice_http_is_redirect(const ice_http_reply *reply);

/* Appends the URL that a redirect leads to. */
ICE_CHECKED ice_rc ice_http_redirect(ice_ctx *ctx, const char *from, const ice_http_reply *reply, ice_buf *out);

/* transfer.c: one attempt. */

typedef struct {
    const ice_http_request *request;
    const ice_props *headers; /* in place of the request's */
    bool sent;                /* some of the request left this machine */
    bool transient;           /* it failed in a way that another attempt might not */
} ice_attempt;

ICE_CHECKED ice_rc ice_http_attempt(ice_ctx *ctx, ice_attempt *attempt, ice_http_reply *reply);

#endif
