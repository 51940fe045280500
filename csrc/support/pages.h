/* Cache-aligned memory from the system, on huge pages where the request is large. */
#ifndef JT_PAGES_H
#define JT_PAGES_H

#include "support/common.h"

/* Under AddressSanitizer every object is a separate malloc, so that the sanitizer knows its bounds and lifetime. */
#ifdef __SANITIZE_ADDRESS__
#define JT_POOLS_MEMORY false
#else
#define JT_POOLS_MEMORY true
#endif

/* Returns NULL on failure. */
void *jt_allocate_pages(size_t bytes);
/* `bytes` must be the size that was allocated. */
void jt_free_pages(void *pages, size_t bytes);

#endif
