/* Small requests go to malloc. Large ones are mapped, so that freeing them returns the memory to the system at once. */
#include "support/pages.h"

#include <stdlib.h>
#include <sys/mman.h>

#define MIN_MAPPED_BYTES (1 << 20)

static bool is_mapped(size_t bytes) { return JT_POOLS_MEMORY && bytes >= MIN_MAPPED_BYTES; }

void *jt_allocate_pages(size_t bytes) {
    void *pages = NULL;
    if (!is_mapped(bytes)) return posix_memalign(&pages, JT_CACHE_LINE_BYTES, bytes) == 0 ? pages : NULL;
    pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return NULL;
#ifdef MADV_HUGEPAGE
    madvise(pages, bytes, MADV_HUGEPAGE);
#endif
    return pages;
}

void jt_free_pages(void *pages, size_t bytes) {
    if (is_mapped(bytes)) munmap(pages, bytes);
    else free(pages);
}
