#include "base/settings.h"
#include "base/error.h"
#include "job/catalog.h"
#include "support/check.h"
#include "support/unit.h"

#include <stdlib.h>

enum { COUNT, SIZE, SWITCH, CHOICE, SUBSET };

static const char *const colors[] = {"red", "green", "blue", NULL};

static const frond_setting table[] = {
    [COUNT] = {"free_list_max", FROND_SETTING_COUNT, "8", 1, 1000},
    [SIZE] = {"ring_size", FROND_SETTING_SIZE, "4k", 0, UINT64_C(1) << 50},
    [SWITCH] = {"single_copy", FROND_SETTING_SWITCH, "on"},
    [CHOICE] = {"color", FROND_SETTING_CHOICE, "green", .choices = colors},
    [SUBSET] = {"palette", FROND_SETTING_SUBSET, "all", .choices = colors},
    {0},
};

static struct settings settings;

static int declare(void **state)
{
    (void)state;
    settings = (struct settings){0};
    settings_declare(&settings, table);
    return clearenv();
}

static void assert_reads(const frond_setting *row, const char *text, uint64_t expected)
{
    uint64_t value = ~expected;
    if (setting_parse(row, text, &value) != FROND_OK)
        fail_msg("%s", frond_error_detail());
    assert_int_equal(value, expected);
}

static void assert_refuses(const frond_setting *row, const char *const *texts)
{
    for (; *texts; texts++) {
        uint64_t value = 77;
        if (setting_parse(row, *texts, &value) != FROND_ERR_SETTING)
            fail_msg("%s took '%s'", row->name, *texts);
        assert_int_equal(value, 77);
        assert_contains(frond_error_detail(), row->name);
    }
}

static int assign(const char *assignment)
{
    return settings_assign(&settings, assignment, SETTING_FROM_CODE, NULL);
}

static void sizes_are_read_as_people_write_them(void **state)
{
    (void)state;
    static const char *const same[] = {"65536",  "65536B", "64k",      "64K",  "64KiB", "64kb",
                                       "64 KiB", "064k",   " 64k\r\n", "+64k", "64.0k", ".0625M"};
    for (size_t i = 0; i < LENGTH(same); i++)
        assert_reads(&table[SIZE], same[i], 64 * KIB);
    assert_reads(&table[SIZE], "0", 0);
    assert_reads(&table[SIZE], "1.5M", 3 * MIB / 2);
    assert_reads(&table[SIZE], "5g", 5 * GIB);
    assert_reads(&table[SIZE], "1024T", UINT64_C(1) << 50);
}

static void a_bad_size_is_refused_not_guessed_at(void **state)
{
    (void)state;
    assert_refuses(&table[SIZE], (const char *[]){"", " ", "k", ".", "-1", "-0k", "1.5", "1,5M",
                                                  "1..5M", "64kk", "64iB", "64 k B", "6 4", "0x10",
                                                  "1e6", "64\xc2\xa0k", "1P", "1025T", NULL});
}

static void a_number_too_large_for_64_bits_does_not_wrap(void **state)
{
    (void)state;
    char very_long[400] = "";
    memset(very_long, '1', sizeof very_long - 1);
    const char *texts[] = {"18446744073709551617", "16777216T", "16777217T", very_long, NULL};
    assert_refuses(&table[SIZE], texts);
    assert_refuses(&table[COUNT], texts);
}

static void a_count_is_a_whole_number_within_its_range(void **state)
{
    (void)state;
    assert_reads(&table[COUNT], "1", 1);
    assert_reads(&table[COUNT], " 010 ", 10);
    assert_reads(&table[COUNT], "1000", 1000);
    assert_refuses(&table[COUNT], (const char *[]){"", "0", "-1", "1.0", "1k", "8x", "1001", NULL});
    assert_contains(frond_error_detail(), "'1001'");
    assert_contains(frond_error_detail(), "from 1 to 1000");
}

static void a_switch_takes_the_usual_words(void **state)
{
    (void)state;
    static const char *const words[] = {"off", "ON", "No", "yes", "FALSE", "True", "0", "1"};
    for (size_t i = 0; i < LENGTH(words); i++)
        assert_reads(&table[SWITCH], words[i], i % 2);
    assert_refuses(&table[SWITCH], (const char *[]){"", "2", "o", "onn", "maybe", NULL});
}

static void a_choice_is_one_whole_word_and_its_error_lists_them(void **state)
{
    (void)state;
    assert_reads(&table[CHOICE], "red", 0);
    assert_reads(&table[CHOICE], " BLUE", 2);
    assert_refuses(&table[CHOICE], (const char *[]){"", "1", "re", "red,blue", "pink", NULL});
    assert_contains(frond_error_detail(), "red, green, blue");
}

static void a_subset_lists_what_to_take_or_what_to_leave(void **state)
{
    (void)state;
    assert_reads(&table[SUBSET], "all", 7);
    assert_reads(&table[SUBSET], "blue,red", 5);
    assert_reads(&table[SUBSET], "Red, blue,", 5);
    assert_reads(&table[SUBSET], "red,red", 1);
    assert_reads(&table[SUBSET], "^green", 5);
    assert_reads(&table[SUBSET], "^red,green", 4);
    assert_reads(&table[SUBSET], "^red,^green", 4);
    assert_refuses(&table[SUBSET],
                   (const char *[]){"", ",", "^", "^all", "red,^blue", "red,pink", "^pink", NULL});
}

static void a_formatted_value_reads_back_the_same(void **state)
{
    (void)state;
    static const uint64_t cases[][2] = {
        {COUNT, 1000}, {SIZE, 0},   {SIZE, 1025}, {SIZE, 3 * MIB / 2}, {SIZE, UINT64_C(1) << 50},
        {SWITCH, 0},   {SWITCH, 1}, {CHOICE, 2},  {SUBSET, 5},         {SUBSET, 7}};
    char text[SETTING_TEXT_MAX];
    for (size_t i = 0; i < LENGTH(cases); i++) {
        setting_format(&table[cases[i][0]], cases[i][1], text);
        assert_reads(&table[cases[i][0]], text, cases[i][1]);
    }
    setting_format(&table[SIZE], 32 * MIB, text);
    assert_string_equal(text, "32MiB");
    setting_format_variable(&table[SIZE], text);
    assert_string_equal(text, "FROND_RING_SIZE");
}

static void a_name_takes_any_case_dashes_and_the_prefix(void **state)
{
    (void)state;
    static const char *const assignments[] = {"free_list_max=1", "Free-List-Max=2",
                                              "FROND_FREE_LIST_MAX=3", " free_list_max = 4"};
    for (size_t i = 0; i < LENGTH(assignments); i++) {
        assert_int_equal(assign(assignments[i]), FROND_OK);
        assert_int_equal(settings_of(&settings, table)[COUNT], i + 1);
    }
    assert_int_equal(settings.origins[COUNT], SETTING_FROM_CODE);
}

static void an_unknown_name_is_reported_with_the_nearest(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"ringsize=1", "'ring_size'"},
                                           {"colour=red", "'color'"},
                                           {"free_lsit_max=1", "'free_list_max'"},
                                           {"copy=on", "'single_copy'"}};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        assert_int_equal(assign(cases[i][0]), FROND_ERR_SETTING);
        assert_contains(frond_error_detail(), cases[i][1]);
    }
}

static void a_bad_assignment_changes_nothing(void **state)
{
    (void)state;
    char long_name[600] = "";
    memset(long_name, 'x', sizeof long_name - 1);
    long_name[500] = '=';
    const char *bad[] = {"",      "=",      "=1", "ring_size", "ring_size=", "ring_size==1",
                         "%s=%n", long_name};
    for (size_t i = 0; i < LENGTH(bad); i++)
        assert_int_equal(assign(bad[i]), FROND_ERR_SETTING);
    assert_int_equal(settings.values[SIZE], 4 * KIB);
    assert_int_equal(settings.origins[SIZE], SETTING_FROM_DEFAULT);
}

static void the_environment_sets_known_names_and_passes_over_the_rest(void **state)
{
    (void)state;
    assert_int_equal(settings_read_environment(&settings, false), FROND_OK);
    setenv("FROND_RING_SIZE", "1M", 1);
    setenv("FROND_COLOR", "", 1);
    setenv("FROND_ROOT", "/opt/frond", 1);
    setenv("SINGLE_COPY", "off", 1);
    assert_int_equal(settings_read_environment(&settings, false), FROND_OK);
    assert_int_equal(settings.values[SIZE], MIB);
    assert_int_equal(settings.origins[SIZE], SETTING_FROM_ENVIRONMENT);
    assert_int_equal(settings.origins[CHOICE], SETTING_FROM_DEFAULT);
    assert_int_equal(settings.origins[SWITCH], SETTING_FROM_DEFAULT);
}

static void a_bad_value_in_the_environment_names_its_variable(void **state)
{
    (void)state;
    setenv("FROND_RING_SIZE", "big", 1);
    assert_int_equal(settings_read_environment(&settings, false), FROND_ERR_SETTING);
    assert_contains(frond_error_detail(), "FROND_RING_SIZE");
    assert_contains(frond_error_detail(), "'big'");
}

static void each_of_the_librarys_settings_has_help_a_valid_default_and_its_own_name(void **state)
{
    (void)state;
    catalog_declare_settings(&settings);
    assert_true(settings.count > 0);
    for (size_t i = 0; i < settings.count; i++) {
        const frond_setting *row = settings.rows[i];
        assert_true(row->help && *row->help);
        assert_reads(row, row->initial, settings.values[i]);
        for (size_t j = 0; j < i; j++)
            assert_string_not_equal(row->name, settings.rows[j]->name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_read_as_people_write_them),
        cmocka_unit_test(a_bad_size_is_refused_not_guessed_at),
        cmocka_unit_test(a_number_too_large_for_64_bits_does_not_wrap),
        cmocka_unit_test(a_count_is_a_whole_number_within_its_range),
        cmocka_unit_test(a_switch_takes_the_usual_words),
        cmocka_unit_test(a_choice_is_one_whole_word_and_its_error_lists_them),
        cmocka_unit_test(a_subset_lists_what_to_take_or_what_to_leave),
        cmocka_unit_test(a_formatted_value_reads_back_the_same),
        cmocka_unit_test_setup(a_name_takes_any_case_dashes_and_the_prefix, declare),
        cmocka_unit_test_setup(an_unknown_name_is_reported_with_the_nearest, declare),
        cmocka_unit_test_setup(a_bad_assignment_changes_nothing, declare),
        cmocka_unit_test_setup(the_environment_sets_known_names_and_passes_over_the_rest, declare),
        cmocka_unit_test_setup(a_bad_value_in_the_environment_names_its_variable, declare),
        cmocka_unit_test(each_of_the_librarys_settings_has_help_a_valid_default_and_its_own_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
