/* Whole files in and out. "-" is standard input or output. */
#ifndef CORE_FILES_H
#define CORE_FILES_H

#include "core/status.h"
#include "core/text.h"

/* Up to the limit of 4 GiB. A failure is COLLMARK_BAD_USAGE. */
status file_read(const char *path, struct text *contents);

/* From errno: COLLMARK_BAD_USAGE if the path is at fault, else COLLMARK_INTERNAL_ERROR. */
status file_write_failure(const char *name);
/* In one write where the system allows. */
status file_write(int descriptor, const char *name, const struct text *contents);

/* Readers see the old contents or the new, never a part. Devices and pipes are just written to. */
status file_replace(const char *path, const struct text *contents);

/* False for "-", a device or a pipe: what goes there cannot be taken back or read again. */
bool file_is_regular_or_new(const char *path);
/* Opens one of those for appending, or gives -1. */
int file_open_stream(const char *path);
bool file_is_folder(const char *path);
bool files_are_same(const char *path, const char *other);

/* Keeps standard output for a report alone: what else is printed goes to standard error. */
void standard_output_reserve(void);

#endif
