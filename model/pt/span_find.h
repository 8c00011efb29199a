// Finds spans by position, time or neighbour. They are decoded on demand, so call these on a worker.
#pragma once

#include "model/pt/span.h"

// Each returns a new reference, or NULL if there is no such span or the search is cancelled. span_next() and
// span_previous() continue across the thread's executions; span_within_execution() does not.
const Span *span_at(Session *session, Position position);
const Span *span_next(Session *session, const Span *span, const Progress *progress);
const Span *span_previous(Session *session, const Span *span, const Progress *progress);
const Span *span_within_execution(Session *session, const Span *span, bool backwards,
                                  const Progress *progress);
const Span *span_first_of_thread(Session *session, uint32_t thread, const Progress *progress);
const Span *span_last_of_thread(Session *session, uint32_t thread, const Progress *progress);
const Span *span_first_of_execution(Session *session, uint32_t execution, const Progress *progress);
const Span *span_last_of_execution(Session *session, uint32_t execution, const Progress *progress);
// The thread's first span with a run at or after `time`, or else its last.
const Span *span_at_time(Session *session, uint32_t thread, uint64_t time, const Progress *progress);
