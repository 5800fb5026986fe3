/* The command line: help, `frond info`, and what is refused before anything starts. */
#include "script.h"

#include "base/compiler.h"
#include "job/catalog.h"

#include <jansson.h>
#include <string.h>

struct refusal {
    const char *command, *complaint;
};

static void assert_refused(const struct refusal *refusals, size_t count, int status)
{
    for (size_t i = 0; i < count; i++) {
        struct script *script = script_run(refusals[i].command);
        assert_outcome(script, status, refusals[i].complaint);
        assert_int_equal(count_in(&script->err, "\n"), 1);
        assert_string_equal(script->out.text, "");
    }
}

TEST(nonsense_is_refused_in_one_line_before_anything_starts)
{
    static const struct refusal refusals[] = {
        {"frond walk", "unknown command 'walk'"},
        {"frond run echo", "how many ranks"},
        {"frond run -n 2", "which program"},
        {"frond run -n", "-n needs a value"},
        {"frond run -n 0 echo", "from 1 to 2048, not '0'"},
        {"frond run -n -3 echo", "not '-3'"},
        {"frond run -n 2x echo", "not '2x'"},
        {"frond run -n '' echo", "not ''"},
        {"frond run -n 2049 echo", "not '2049'"},
        {"frond run -n 4294967298 echo", "not '4294967298'"},
        {"frond run -n 2 --fast echo", "unknown option '--fast'"},
        {"frond run -n 2 -xy echo", "unknown option '-x'"},
        {"frond run -n 2 --keep-going=no echo", "--keep-going takes no value"},
        {"frond run -n 2 --bind socket echo", "core or none"},
        {"frond run -n 2 --timeout 0 echo", "positive number"},
        {"frond run -n 2 --timeout nan echo", "positive number"},
        {"frond run -n 2 --timeout 5m echo", "positive number"},
        {"frond run -n 2 --set log echo", "NAME=VALUE"},
        {"frond run -n 2 --set log=loud echo", "loud"},
        {"frond run -n 2 --set trnsports=shm echo", "the nearest is 'transports'"},
        {"FROND_LOG=loud frond run -n 2 echo", "FROND_LOG"},
        {"FROND_LOG=loud frond info", "FROND_LOG"},
        {"frond info --xml", "unknown option '--xml'"},
        {"frond info all", "unexpected 'all'"},
    };
    assert_refused(refusals, COUNT_OF(refusals), 2);
}

#define IN_EMPTY_FOLDER "cd $(mktemp -d) && trap 'rm -r $PWD' EXIT && "

TEST(a_missing_program_is_reported_once)
{
    static const struct refusal refusals[] = {
        {"frond run -n 4 no-such-thing", "'no-such-thing': no such program in PATH"},
        {"frond run -n 4 ./no-such-thing", "no such file"},
        {IN_EMPTY_FOLDER "touch app && frond run -n 4 app", "put ./ before"},
        {IN_EMPTY_FOLDER "echo '#!/no/shell' >app && chmod +x app && frond run -n 4 ./app",
         "interpreter"},
    };
    assert_refused(refusals, COUNT_OF(refusals), 127);
}

TEST(what_cannot_be_executed_is_reported_once)
{
    static const struct refusal refusals[] = {
        {IN_EMPTY_FOLDER "touch app && frond run -n 4 ./app", "is it executable?"},
        {"frond run -n 4 /", "it is a directory"},
    };
    assert_refused(refusals, COUNT_OF(refusals), 126);
}

TEST(the_program_keeps_its_own_options)
{
    struct script *script = script_run("frond run -n1 printf '<%s>' -n 5 --help '' 'a b'");
    assert_string_equal(script->out.text, "<-n><5><--help><><a b>");
}

TEST(a_setting_reaches_every_rank_and_overrides_the_environment)
{
    struct script *script =
        script_run("FROND_LOG=loud frond run -n 2 --set log=nothing printenv FROND_LOG");
    assert_outcome(script, 0, NULL);
    assert_string_equal(script->out.text, "nothing\nnothing\n");
}

TEST(an_unknown_variable_is_reported_once_and_the_job_runs)
{
    struct script *script = script_run("FROND_LOGG=info frond run -n 3 actor join leave");
    assert_outcome(script, 0, "the nearest is 'log'");
    assert_int_equal(count_in(&script->err, "\n"), 1);
}

TEST(help_and_version_go_to_standard_output)
{
    assert_string_equal(script_run("frond --version")->out.text, "frond " FROND_VERSION "\n");
    struct script *script = script_run("frond --help && frond run --help && frond info -h");
    assert_outcome(script, 0, NULL);
    assert_int_equal(count_in(&script->out, "Usage: frond"), 3);
    assert_outcome(script_run("frond"), 2, "Usage: frond");
}

TEST(info_shows_each_value_with_its_origin)
{
    assert_int_equal(count_in(&script_run("frond info")->out, "log = warning (default)"), 1);
    struct script *script = script_run("FROND_LOG=info FROND_LOGG=1 frond info");
    assert_outcome(script, 0, "ignoring FROND_LOGG");
    assert_int_equal(count_in(&script->out, "log = info (environment)"), 1);
}

static const char *member(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    assert_non_null(text);
    return text;
}

static void assert_describes(const json_t *setting, const frond_setting *row)
{
    assert_string_equal(member(setting, "name"), row->name);
    assert_string_equal(member(setting, "default"), row->initial);
    assert_string_equal(member(setting, "help"), row->help);
    assert_true(strlen(member(setting, "range")) > 0);
    bool changed = !strcmp(member(setting, "variable"), "FROND_TRANSPORTS");
    assert_string_equal(member(setting, "origin"), changed ? "environment" : "default");
    if (changed)
        assert_string_equal(member(setting, "value"), "self");
}

TEST(info_as_json_has_every_setting_and_transport)
{
    json_t *info =
        json_loads(script_run("FROND_TRANSPORTS=self frond info --json")->out.text, 0, NULL);
    assert_string_equal(member(info, "version"), FROND_VERSION);
    struct settings settings;
    catalog_declare_settings(&settings);
    for (size_t i = 0; i < settings.count; i++)
        assert_describes(json_array_get(json_object_get(info, "settings"), i), settings.rows[i]);
    for (size_t i = 0; catalog_transports[i]; i++) {
        const json_t *transport = json_array_get(json_object_get(info, "transports"), i);
        assert_string_equal(member(transport, "name"), catalog_transports[i]->name);
        assert_int_equal(json_is_true(json_object_get(transport, "enabled")),
                         !strcmp(catalog_transports[i]->name, "self"));
    }
    json_decref(info);
}

TEST(info_fails_if_it_cannot_be_written)
{
    assert_outcome(script_run("frond info --json >/dev/full"), 1, "cannot write");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nonsense_is_refused_in_one_line_before_anything_starts),
        cmocka_unit_test(a_missing_program_is_reported_once),
        cmocka_unit_test(what_cannot_be_executed_is_reported_once),
        cmocka_unit_test(the_program_keeps_its_own_options),
        cmocka_unit_test(a_setting_reaches_every_rank_and_overrides_the_environment),
        cmocka_unit_test(an_unknown_variable_is_reported_once_and_the_job_runs),
        cmocka_unit_test(help_and_version_go_to_standard_output),
        cmocka_unit_test(info_shows_each_value_with_its_origin),
        cmocka_unit_test(info_as_json_has_every_setting_and_transport),
        cmocka_unit_test(info_fails_if_it_cannot_be_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
