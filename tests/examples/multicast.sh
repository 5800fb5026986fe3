# shellcheck shell=bash

test_each_rank_gets_the_word_for_its_set() {
    expect_status 0 "$FROND" run -n 6 "$EXAMPLE"
    expect_lines 3 '^rank [135] got "hello"$'
    expect_lines 2 '^rank [24] got "goodbye"$'
    expect_lines 5 .
}

test_it_runs_without_a_launcher() {
    expect_status 0 "$EXAMPLE"
    expect_lines 0 .
}
