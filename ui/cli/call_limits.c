#include "ui/cli/call_limits.h"

#include "model/open/selection_text.h"

bool call_limits_read(const Arguments *arguments, CallLimits *limits, GError **error)
{
    *limits = (CallLimits){0};
    const char *duration = arguments_value(arguments, "min-duration");
    if (duration && !selection_parse_duration(duration, &limits->min_duration))
        return error_usage(
            error, "--min-duration takes a time with its unit, such as 10us or 0.5ms, not '%s'", duration);
    return arguments_number(arguments, "depth", UINT32_MAX, &limits->levels, error);
}
