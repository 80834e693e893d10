/* The product's kernels, compiled for the host. */
#ifndef STANDIN_KERNELS_H
#define STANDIN_KERNELS_H

#include <stdbool.h>

struct pass;

/* Runs every thread of the grid, one after the other. The pass must point to host memory. */
void kernel_run(bool check, const struct pass *pass, unsigned blocks, unsigned threads);

#endif
