/* fault/services.h: what the server of fault/server.h does with one request. */
#ifndef TEST_FAULT_SERVICES_H
#define TEST_FAULT_SERVICES_H

#include "base/buf.h"
#include "test/fault/rig.h"

typedef struct {
    ice_ctx *ctx;
    const char *method, *path, *query, *head; /* `head` is all the header lines */
    ice_slice body;
    text reply_head;
    ice_buf reply;
} exchange;

/* Returns the status. */
int serve(exchange *self);

#endif
