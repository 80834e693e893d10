#define CONVERTS_64_BITS
#include "verify/host_chunks.h"

FOR_AVX512 DEFINE_CHUNK_FUNCTION(fill_avx512, false) FOR_AVX512
    DEFINE_CHUNK_FUNCTION(compare_avx512, true)
