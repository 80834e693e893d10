#include "bench/stream/catalogue.h"

#include <stdlib.h>
#include <string.h>

#include "verify/tile.h"

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t length) {
    for (size_t done = 0; done < length; done += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + done,
               length - done < sizeof word ? length - done : sizeof word);
        hash = scramble(hash ^ word);
    }
    return scramble(hash + length);
}

const void *catalogue_item(const struct catalogue *catalogue, uint32_t number, size_t *length) {
    size_t start = number ? catalogue->ends[number - 1] : 0;
    if (length)
        *length = catalogue->ends[number] - start;
    return catalogue->items.bytes + start;
}

/* The item's slot, or the empty one where it belongs. */
static uint32_t *find_slot(const struct catalogue *catalogue, const void *item, size_t length) {
    for (uint64_t place = hash_bytes(0, item, length);; place++) {
        uint32_t *slot = &catalogue->slots[place & (catalogue->slot_count - 1)];
        if (!*slot)
            return slot;
        size_t known_length;
        const void *known = catalogue_item(catalogue, *slot - 1, &known_length);
        if (known_length == length && memcmp(known, item, length) == 0)
            return slot;
    }
}

static void grow_table(struct catalogue *catalogue) {
    free(catalogue->slots);
    catalogue->slot_count = catalogue->slot_count ? 4 * catalogue->slot_count : 64;
    catalogue->slots = allocate_array(catalogue->slot_count, sizeof *catalogue->slots);
    for (uint32_t number = 0; number < catalogue->count; number++) {
        size_t length;
        const void *item = catalogue_item(catalogue, number, &length);
        *find_slot(catalogue, item, length) = number + 1;
    }
}

uint32_t catalogue_add(struct catalogue *catalogue, const void *item, size_t length) {
    if (3 * catalogue->count >= 2 * catalogue->slot_count)
        grow_table(catalogue);
    uint32_t *slot = find_slot(catalogue, item, length);
    if (!*slot) {
        text_add_bytes(&catalogue->items, item, length);
        catalogue->ends = grow_array(catalogue->ends, catalogue->count, sizeof *catalogue->ends);
        catalogue->ends[catalogue->count++] = catalogue->items.length;
        *slot = (uint32_t)catalogue->count;
    }
    return *slot - 1;
}

void catalogue_free(struct catalogue *catalogue) {
    text_free(&catalogue->items);
    free(catalogue->ends);
    free(catalogue->slots);
    *catalogue = (struct catalogue){0};
}
