#ifndef CORE_ENCODING_H
#define CORE_ENCODING_H

#include "core/status.h"
#include "core/text.h"

/* Reads a text file as editors save it, and gives UTF-8 without a byte order mark. A file that is
 * not text, or has a line beyond the limit of 16 MiB, is COLLMARK_BAD_USAGE. */
status text_file_read(const char *path, struct text *contents);

#endif
