// Holds the memoised decoder to the plain one.
#pragma once

#include "model/session/session.h"

// Decodes every PSB block both ways, twice over so that the memo also meets what it has learnt, and asserts
// that the paths, events and spans are the same. Returns how many basic blocks ran in fragments.
uint64_t flow_memo_check(Session *session);
