# shellcheck shell=bash

test_just_the_chosen_ranks_get_the_word() {
    expect_status 0 "$FROND" run -n 6 "$EXAMPLE"
    expect_lines 2 '^rank [13] got "hello"$'
    expect_lines 2 .
}

test_without_a_launcher_it_is_told_that_the_job_has_one_rank() {
    expect_status 1 "$EXAMPLE"
    expect_lines 1 'destination 1 is out of range: the communicator has ranks 0 to 0'
}
