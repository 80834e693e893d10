#include "verify/host_chunks.h"

DEFINE_CHUNK_FUNCTION(fill_portable, false)
DEFINE_CHUNK_FUNCTION(compare_portable, true)
