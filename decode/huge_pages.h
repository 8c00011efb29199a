// Asks for huge pages, which save a large table most of its page faults and TLB misses. It is only advice:
// where the system has none, nothing changes.
#pragma once

// For memory from g_new(), g_new0() or g_renew(), before it is filled. Does nothing for a small allocation.
// Returns its argument.
void *huge_pages_advise(void *allocation);
