# shellcheck shell=bash
# The installed library, as a user outside the tree meets it.

strict=(-Wall -Wextra -Wpedantic -Werror)

# The move shows that nothing depends on the place of the installation.
install_frond() {
    "$CMAKE" --install "$BUILD" --prefix "$PWD/first" >/dev/null
    mv first prefix
    export PKG_CONFIG_PATH=$PWD/prefix/$LIBDIR/pkgconfig
    read -ra cflags <<<"$(pkg-config --cflags frond)"
    read -ra libs <<<"$(pkg-config --libs frond) $SANITIZE"
}

test_a_c_program_builds_and_runs_through_pkg_config() {
    install_frond
    [[ $(pkg-config --modversion frond) == "$VERSION" ]] || fail "wrong version"
    "$CC" -std=c11 "${strict[@]}" "${cflags[@]}" "$SOURCE/examples/multicast.c" "${libs[@]}" -o user
    expect_status 0 prefix/bin/frond run -n 4 ./user
    expect_lines 2 'hello'
}

test_a_cpp_program_builds_and_runs_through_pkg_config() {
    install_frond
    c++ -std=c++11 "${strict[@]}" "${cflags[@]}" "$SOURCE/tests/install/user.cpp" "${libs[@]}" -o user
    expect_status 0 prefix/bin/frond run -n 3 ./user
    expect_lines 3 '^got 42, notified 1$'
}

test_each_header_compiles_alone_as_c11_and_cpp() {
    install_frond
    for header in "$SOURCE"/include/frond/*.h; do
        [[ $header != */mpi.h ]] || continue # it needs an MPI, and tests/mpi compiles it
        printf '#include <frond/%s>\nint not_empty;\n' "${header##*/}" >alone.c
        "$CC" -std=c11 "${strict[@]}" "${cflags[@]}" -fsyntax-only alone.c
        c++ -std=c++11 "${strict[@]}" "${cflags[@]}" -fsyntax-only -x c++ alone.c
    done
}

test_only_public_symbols_are_exported() {
    install_frond
    nm -D --defined-only --format=posix "prefix/$LIBDIR/libfrond.so" | cut -d' ' -f1 >output
    expect_lines 1 '^frond_init$'
    while read -r symbol; do
        # Names with two underscores are the sanitizers'.
        [[ $symbol == __* ]] || grep -qwr "$symbol" prefix/include || fail "$symbol is exported"
    done <output
}
