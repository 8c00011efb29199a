// Advice to the kernel that makes large tables cheaper to fill. Where it is not followed, nothing else
// changes. Both functions take memory from g_new(), g_new0() or g_renew(), and return it.
#pragma once

// Huge pages save a growing table most of its page faults and TLB misses. Does nothing for a small table.
void *pages_prefer_huge(void *allocation);

// For a zeroed cache or hash table, all of which will be used. A fresh page that is read before it is written
// faults twice, and the second fault interrupts every other thread.
void *pages_populate(void *allocation);
