# shellcheck shell=bash
# Finding modules, and what a user is told when one cannot be used.
# shellcheck disable=SC2016 # the ranks' shells expand what is in single quotes
# shellcheck source=launchers.sh
source "$SOURCE/tests/pmix/launchers.sh"

installed=$(pwd -P)/prefix/$LIBDIR/frond/boot-pmix.so

install_and_move() {
    "$CMAKE" --install "$BUILD" --prefix "$PWD/first" >/dev/null
    mv first prefix
    mkdir -p "${installed%/*}"
    export LD_LIBRARY_PATH=prefix/$LIBDIR
}

# module_field COMMAND FIELD
module_field() {
    "$1" info --json | python3 -c \
        'import json, sys; print(json.load(sys.stdin)["modules"][0][sys.argv[1]])' "$2"
}

# expect_problem PATTERN: both a rank and `frond info` report it.
expect_problem() {
    PMIX_NAMESPACE=job PMIX_RANK=0 expect_status 0 "$RANK" try
    expect_lines 1 "^error 8: started by a PMIx launcher, but .*$1"
    expect_status 0 prefix/bin/frond info
    expect_lines 1 '^  boot-pmix \(not available\)$'
    [[ $(module_field prefix/bin/frond available) == False ]] || fail "it is said to be available"
    expect_status 0 module_field prefix/bin/frond problem
    expect_lines 1 "$1"
}

# fake_module VERSION [FLAG...]
fake_module() {
    echo "const char frond_module[2][32] = {\"$1\", \"boot-pmix\"};" >fake.c
    "$CC" -shared -fPIC fake.c -o "$installed" "${@:2}"
}

test_the_command_finds_the_module_in_the_build_tree() {
    need_module
    expect_status 0 "$FROND" info
    expect_lines 1 '^  boot-pmix \(available\)$'
    [[ $(module_field "$FROND" path) -ef $MODULE ]] || fail "it found another file"
}

test_a_moved_installation_uses_its_own_module() {
    need_mpirun
    install_and_move
    ln -s prefix/bin/frond link
    [[ $(module_field ./link available) == True ]] || fail "it is not available"
    [[ $(module_field ./link path) -ef $installed ]] || fail "it found another file"
    expect_status 0 mpirun -n 2 "$RANK" join introduce '0:system=cat /proc/$PPID/maps >maps' leave
    expect_ranks 2
    grep -qF "$installed" maps || fail "a rank did not load $installed"
}

test_frond_run_loads_no_pmix_even_under_a_pmix_launcher() {
    PMIX_NAMESPACE=job PMIX_RANK=0 "$FROND" run -n 2 \
        "$RANK" join '0:system=cat /proc/$PPID/maps' leave >output
    grep -q libfrond output || fail "these are not a rank's mappings"
    expect_lines 0 'libpmix|boot-pmix'
}

test_a_missing_module_is_named_with_its_package() {
    install_and_move
    rm -f "$installed"
    expect_problem 'module boot-pmix is missing; install libpmix-dev'
}

test_a_module_without_its_library_names_that() {
    install_and_move
    "$CC" -shared -x c /dev/null -o libgone.so
    fake_module 0 -L. -Wl,--no-as-needed -lgone
    rm libgone.so
    expect_problem 'cannot be loaded; install libpmix .*libgone.so'
}

test_a_module_of_another_version_is_refused() {
    install_and_move
    fake_module 99.0.0
    expect_problem 'module boot-pmix is of frond 99.0.0, .*reinstall'
}

test_a_file_that_is_no_module_is_refused() {
    install_and_move
    "$CC" -shared -x c /dev/null -o "$installed"
    expect_problem 'another file has the place of module boot-pmix'
}
