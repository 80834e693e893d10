#include "verify/host_chunks.h"

FOR_AVX2 DEFINE_CHUNK_FUNCTION(fill_avx2, false) FOR_AVX2 DEFINE_CHUNK_FUNCTION(compare_avx2, true)
