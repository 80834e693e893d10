#include "report/input/inputs.h"

#include <string.h>

#include "report/csv_reader.h"

static status take(const struct csv_reading *reading) {
    const struct record_sink *sink = reading->taker;
    if (reading->format == &result_format)
        return sink->result ? sink->result(sink->self, reading->record) : COLLMARK_OK;
    if (reading->format == &rank_format)
        return sink->rank ? sink->rank(sink->self, reading->record) : COLLMARK_OK;
    return sink->pair ? sink->pair(sink->self, reading->record) : COLLMARK_OK;
}

status inputs_read(const struct input_files *files, struct input_hints hints,
                   const struct record_sink *sink) {
    (void)hints;
    const struct record_format *const formats[] = {&result_format, &pair_format, &rank_format};
    union {
        struct result result;
        struct rank_record rank;
        struct pair pair;
    } record;
    struct record_sink taker = *sink;
    for (size_t i = 0; i < files->count; i++) {
        status outcome = COLLMARK_OK;
        bool foreign = true;
        for (size_t f = 0; f < COUNT_OF(formats) && foreign; f++) {
            struct csv_reading reading = {
                .format = formats[f], .record = &record, .take = take, .taker = &taker};
            outcome = csv_read(files->paths[i], &reading);
            foreign = outcome != COLLMARK_OK && strstr(status_message(), "is not a CSV file");
            if (reading.warning && sink->warning)
                sink->warning(sink->self, reading.warning);
        }
        if (!foreign || files->named[i])
            TRY(outcome);
    }
    return COLLMARK_OK;
}
