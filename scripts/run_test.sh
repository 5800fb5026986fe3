#!/usr/bin/env bash
# Runs one function of a test script in an empty folder. usage: run_test.sh SCRIPT FUNCTION
# Any command that fails fails the test. The functions below are for the scripts to use.
set -eEuo pipefail
trap 'echo "${BASH_SOURCE[0]}:$LINENO: failed: $BASH_COMMAND" >&2' ERR

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# For a test that this machine cannot run. CTest lists it as skipped.
skip() {
    echo "SKIPPED: $*" >&2
    exit 77
}

# expect_status STATUS COMMAND...: runs a command and keeps all that it prints in ./output.
expect_status() {
    local expected=$1 status=0
    shift
    echo "\$ $*"
    "$@" >output 2>&1 || status=$?
    cat output
    ((status == expected)) || fail "status $status, expected $expected"
}

# expect_lines COUNT PATTERN: so many lines of ./output match an extended regular expression.
expect_lines() {
    local found
    found=$(grep -cE -- "$2" output || true)
    ((found == $1)) || fail "$found lines match '$2', expected $1"
}

script=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
# shellcheck source=/dev/null
source "$script"
"$2"
