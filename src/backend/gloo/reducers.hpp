// The functions that Gloo's collectives reduce with.
#ifndef COLLMARK_GLOO_REDUCERS_HPP
#define COLLMARK_GLOO_REDUCERS_HPP

#include <collmark/backend.h>

#include <functional>

namespace collmark {

using Reducer =
    std::function<void(void *result, const void *left, const void *right, size_t count)>;

// Gloo's own where it has a sound one, else collmark's.
Reducer choose_reducer(const collmark_host &host, const collmark_operation &operation);

// Why it is not Gloo's own; null if it is.
const char *reducer_remark(const collmark_operation &operation);

} // namespace collmark

#endif
