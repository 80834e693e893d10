/* Statistics, gates, the table's figures, and CSV as it is written and as it comes back. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "report/judge/gates.h"
#include "report/write/comparison.h"
#include "report/write/csv_writer.h"
#include "report/write/sweep_report.h"
#include "tests/unit/unit.h"
#include "util/files.h"

static struct result row_of(const char *backend, int64_t size, double time_us) {
    struct result row;
    record_clear(&result_format, &row);
    row.collective = "all_reduce";
    row.backend = backend;
    row.type = "float";
    row.op = "sum";
    row.root = -1;
    row.ranks = 2;
    row.size_bytes = size;
    row.count = size / 4;
    row.status = RESULT_OK;
    result_set_time(&row, time_us);
    return row;
}

TEST(percentiles_and_the_interval_of_the_median) {
    double samples[20];
    for (size_t i = 0; i < 20; i++)
        samples[i] = (double)(i * 7 % 20 + 1);
    struct summary summary = summarise(samples, 20);
    assert_true(summary.min == 1 && summary.p50 == 11 && summary.p95 == 19 && summary.p99 == 20 &&
                summary.max == 20);
    assert_true(summary.median == 10.5 && summary.mean == 10.5 &&
                fabs(summary.deviation - sqrt(33.25)) < 1e-12);
    /* The binomial tables give the 6th and the 15th of 20, and nothing for fewer than 6. */
    assert_true(summary.ci95_low == 6 && summary.ci95_high == 15);
    assert_true(isnan(summarise(samples, 5).ci95_percent) &&
                !isnan(summarise(samples, 6).ci95_percent));
}

TEST(a_gate_fails_only_what_stays_slow) {
    const double slow[] = {120, 130, 125, 121, 140, 122};
    double mixed[MAX_GATE_REPEATS];
    for (size_t i = 0; i < MAX_GATE_REPEATS; i++)
        mixed[i] = i % 2 ? 150 : 90;
    assert_int_equal(judge_times(&(double){1}, 1, (struct limit){.time_us = 100}), JUDGED_UNSURE);
    assert_int_equal(judge_times(slow, 5, (struct limit){.time_us = 100}), JUDGED_UNSURE);
    assert_int_equal(judge_times(slow, 6, (struct limit){.time_us = 100}), JUDGED_SLOW);
    assert_int_equal(judge_times(slow, 6, (struct limit){.time_us = 140}), JUDGED_FAST);
    assert_int_equal(judge_times(mixed, MAX_GATE_REPEATS - 1, (struct limit){.time_us = 100}),
                     JUDGED_UNSURE);
    assert_int_equal(judge_times(mixed, MAX_GATE_REPEATS, (struct limit){.time_us = 100}),
                     JUDGED_FAST);
    mixed[0] = 150;
    assert_int_equal(judge_times(mixed, MAX_GATE_REPEATS, (struct limit){.time_us = 100}),
                     JUDGED_SLOW);
}

TEST(figures_fit_their_cells_and_never_take_an_exponent) {
    struct result out = row_of("mpi", 17179869184, 53632.34),
                  in = row_of("mpi", 17179869184, 17000000);
    out.wrong = 12345678;
    struct sweep_row row = {
        &out,
        "sum",
        {{.result = &out, .shown_us = out.time_us}, {.result = &in, .shown_us = in.time_us}}};
    struct text text = {0};
    table_add_row(&text, &(struct sweep_heading){0}, &row);
    assert_string_equal(
        text_finish(&text),
        " 17179869184    4294967296     float     sum      -1  53632.3  320.33  320.33"
        "  12345678  17000000    1.01    1.01    N/A\n");
    text_add_decimal(&text, 0.0000123456789);
    assert_string_equal(text_finish(&text), "0.0000123457");
}

TEST(the_comparison_names_the_fastest_for_each_range) {
    static const double times[2][3] = {{1, 2, 30}, {2, 8, 10}};
    struct comparison comparison = {0};
    for (size_t i = 0; i < 6; i++) {
        struct result row = row_of(i < 3 ? "mpi" : "shm", 8 << 10 * (i % 3), times[i / 3][i % 3]);
        comparison_add(&comparison, row.backend, &row);
    }
    struct text text = {0};
    comparison_finish(&comparison, &text);
    assert_string_equal(text_finish(&text),
                        "# Fastest backend by size\n"
                        "#   float sum, 8 B to 8 KiB: mpi, 2.00 to 4.00 times as fast as shm\n"
                        "#   float sum, 8 MiB: shm, 3.00 times as fast as mpi\n");
}

TEST(text_comes_back_as_it_was_written_and_formulas_are_inert) {
    static const char *const texts[] = {
        "=cmd|' /C calc'!A0", "+1", "-x", "@sum", "a,\"b\"\nc;d", " padded", "gr\xc3\xbc\xc3\x9f"};
    struct csv_writer writer;
    assert_int_equal(csv_open(&writer, "texts.csv", &result_format), COLLMARK_OK);
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct result row = row_of(texts[i], 8, 1);
        assert_int_equal(csv_append(&writer, &row), COLLMARK_OK);
    }
    assert_int_equal(csv_flush(&writer), COLLMARK_OK);

    struct text file = {0};
    assert_int_equal(file_read("texts.csv", &file), COLLMARK_OK);
    assert_true(strstr(file.bytes, ",'=cmd") && strstr(file.bytes, ",'+1,") &&
                strstr(file.bytes, ",'-x,") && strstr(file.bytes, ",'@sum,"));
    text_free(&file);
    struct baseline baseline;
    assert_int_equal(baseline_read(&baseline, "texts.csv", &result_format, false), COLLMARK_OK);
    assert_int_equal(baseline.count, COUNT_OF(texts));
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_string_equal(baseline.rows[i].subject.backend, texts[i]);
    baseline_free(&baseline);
}

static status read_as_baseline(const char *bytes, size_t length, double *time_us) {
    struct baseline baseline;
    assert_int_equal(file_replace("saved.csv", &(struct text){(char *)bytes, length, length}),
                     COLLMARK_OK);
    status outcome = baseline_read(&baseline, "saved.csv", &result_format, false);
    struct result row = row_of("mpi", 1048576, 1);
    *time_us = baseline_reference(&baseline, &row).levels.of[STATISTIC_TIME].us;
    baseline_free(&baseline);
    return outcome;
}

#define HEADER "collective,size_bytes,time_us,status\n"

TEST(a_baseline_reads_the_same_after_a_spreadsheet) {
    static const char *const files[] = {
        HEADER "all_reduce,1048576,1234.5,ok\n",
        HEADER "all_reduce,1048576,1000,ok\n,,1234.5,ok\nall_reduce,1048576,9999,ok\nall_reduce,"
               "1048576,1,wrong\nreduce,1048576,1,ok\n",
        "\xef\xbb\xbf"
        "Results of "
        "May\r\n\r\nStatus;Time_us;mine;SIZE_BYTES;collective\r\n;;;;\r\nOK;1234,5;x;1.048.576;All_"
        "Reduce",
        "collective\tsize_bytes\ttime_us\tstatus\rall_reduce\t1,048,576\t1,234.50\tok\r",
        HEADER "all_reduce , \"1\xc2\xa0"
               "048\xc2\xa0"
               "576\" , \"1.234,5\" , ok\n" HEADER,
        HEADER "all_reduce,1.048576E+06,1.2345e3,ok\nall_reduce,10485",
    };
    double time_us;
    for (size_t i = 0; i < COUNT_OF(files); i++)
        EXPECT(read_as_baseline(files[i], strlen(files[i]), &time_us) == COLLMARK_OK &&
                   time_us == 1234.5,
               "file %zu: %s", i, status_message());

    char wide[256] = "\xff\xfe";
    for (size_t i = 0; files[0][i]; i++)
        wide[2 + 2 * i] = files[0][i];
    assert_true(read_as_baseline(wide, 2 + 2 * strlen(files[0]), &time_us) == COLLMARK_OK &&
                time_us == 1234.5);
}

TEST(a_doubtful_baseline_is_refused_with_its_line_and_cause) {
    static const char *const files[][2] = {
        {"", "no header has the column collective"},
        {"collective,size_bytes,status\n", "no header has the column time_us"},
        {HEADER "all_reduce,1.04858E+06,5,ok\n",
         "saved.csv:2: size_bytes is '1.04858E+06': a spreadsheet has dropped"},
        {"collective;size_bytes;time_us;status\nall_reduce;8;1.234;ok\n",
         "saved.csv:2: time_us is '1.234': the file does not show"},
        {HEADER "\nall_reduce,8,fast,ok\n", "saved.csv:3: time_us is 'fast': it is not a number"},
        {HEADER "all_reduce,8,1,5,ok\n", "saved.csv:2: the row has 5 fields"},
        {HEADER "all_reduce,8,\"1,ok\nall_reduce,8,1,ok\n", "saved.csv:2: a quote is never closed"},
        {HEADER "all_reduce,8,0,ok\n", "needs a time_us above 0"},
        {HEADER "all_reduce,8,1,unchecked\n", "no row whose status is ok"},
        {"schema," HEADER "2,all_reduce,8,1,ok\n", "its schema is 2"},
    };
    double time_us;
    for (size_t i = 0; i < COUNT_OF(files); i++)
        EXPECT(read_as_baseline(files[i][0], strlen(files[i][0]), &time_us) == COLLMARK_BAD_USAGE &&
                   strstr(status_message(), files[i][1]),
               "file %zu: %s", i, status_message());
}

RUN_TESTS(cmocka_unit_test(percentiles_and_the_interval_of_the_median),
          cmocka_unit_test(a_gate_fails_only_what_stays_slow),
          cmocka_unit_test(figures_fit_their_cells_and_never_take_an_exponent),
          cmocka_unit_test(the_comparison_names_the_fastest_for_each_range),
          cmocka_unit_test(text_comes_back_as_it_was_written_and_formulas_are_inert),
          cmocka_unit_test(a_baseline_reads_the_same_after_a_spreadsheet),
          cmocka_unit_test(a_doubtful_baseline_is_refused_with_its_line_and_cause))
