// Asks for huge pages, which save a large table most of its page faults and TLB misses. It is only advice:
// where the system has none, nothing changes.
#pragma once

// For memory from g_malloc() or g_realloc(), before it is filled. Does nothing for a small allocation.
void huge_pages_advise(void *allocation);
