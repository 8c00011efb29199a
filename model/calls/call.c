#include "model/calls/call.h"

const char *call_remark(const Call *call)
{
    bool has_end = call->ending != CALL_UNSEEN;
    if (call->is_resumed && !has_end)
        return call->parks ? "resumed, parks" : "resumed, end not seen";
    if (call->is_resumed)
        return "resumed";
    if (call->parks)
        return call->has_start ? "parks" : "start not seen, parks";
    if (!call->has_start)
        return has_end ? "start not seen" : "start and end not seen";
    if (!has_end)
        return "end not seen";
    return call->ending == CALL_JUMPED_OUT ? "jumped out" : NULL;
}
