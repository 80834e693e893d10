#include "core/encoding.h"

#include <string.h>

#include "core/files.h"
#include "core/numbers.h"

static const size_t longest_line = (size_t)16 << 20;

static void add_character(struct text *text, uint32_t code) {
    static const uint8_t openings[] = {0, 0xc0, 0xe0, 0xf0};
    unsigned more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    uint8_t bytes[4] = {(uint8_t)(openings[more] | code >> 6 * more)};
    for (unsigned i = 1; i <= more; i++)
        bytes[i] = (uint8_t)(0x80 | (code >> 6 * (more - i) & 0x3f));
    text_add_bytes(text, bytes, more + 1);
}

static void convert_utf16(struct text *contents, bool big_endian) {
    const uint8_t *bytes = (const uint8_t *)contents->bytes;
    struct text converted = {0};
    uint32_t high_half = 0;
    for (size_t i = 0; i + 1 < contents->length; i += 2) {
        uint32_t unit = (uint32_t)bytes[i + !big_endian] << 8 | bytes[i + big_endian];
        if (unit >> 10 == 0x36)
            high_half = unit & 0x3ff;
        else
            add_character(&converted,
                          unit >> 10 == 0x37 ? 0x10000 + (high_half << 10 | (unit & 0x3ff)) : unit);
    }
    text_add_bytes(&converted, "", 0);
    text_free(contents);
    *contents = converted;
}

static status check_lines(const char *path, const struct text *contents) {
    if (strlen(contents->bytes) != contents->length)
        return FAIL(COLLMARK_BAD_USAGE, "%s is not a text file", path);
    for (const char *at = contents->bytes; *at; at += strspn(at, "\r\n")) {
        size_t length = strcspn(at, "\r\n");
        if (length > longest_line)
            return FAIL(COLLMARK_BAD_USAGE, "%s has a line of %zu bytes; the limit is %s", path,
                        length, format_size((double)longest_line).text);
        at += length;
    }
    return COLLMARK_OK;
}

status text_file_read(const char *path, struct text *contents) {
    TRY(file_read(path, contents));
    const char *bytes = contents->bytes;
    if (contents->length >= 2) {
        /* Without a mark, UTF-16 still shows by the zero half of its first character. */
        bool little = memcmp(bytes, "\xff\xfe", 2) == 0 || (bytes[0] && !bytes[1]);
        bool big = memcmp(bytes, "\xfe\xff", 2) == 0 || (!bytes[0] && bytes[1]);
        if (little || big)
            convert_utf16(contents, big);
    }
    if (strncmp(contents->bytes, "\xef\xbb\xbf", 3) == 0) {
        contents->length -= 3;
        memmove(contents->bytes, contents->bytes + 3, contents->length + 1);
    }
    /* DOS ended files with this. */
    if (contents->length && contents->bytes[contents->length - 1] == '\x1a')
        contents->bytes[--contents->length] = '\0';
    return check_lines(path, contents);
}
