# shellcheck shell=bash

spread() {
    local ranks=$1
    shift
    "$FROND" run -n "$ranks" "$EXAMPLE" "$@"
}

# expect_copies FILE RANK...: these ranks, and no others, wrote a true copy. Removes the copies.
expect_copies() {
    local file=$1
    shift
    for rank; do
        cmp "$file" "copies/$file.$rank"
        rm "copies/$file.$rank"
    done
    rmdir copies
}

test_just_the_chosen_ranks_get_the_file() {
    head -c 20000003 /dev/urandom >data
    expect_status 0 spread 8 --output copies data 1,3,5-7
    expect_lines 1 '^data: 20000003 bytes, .* verified by 5 of 5 chosen ranks$'
    expect_copies data 1 3 5 6 7
}

test_sizes_around_a_chunk_arrive_also_at_the_root() {
    for size in 0 1 1048575 1048576 1048577 2097152; do
        head -c "$size" /dev/urandom >data
        expect_status 0 spread 3 data 0,2 -o copies
        expect_copies data 0 2
    done
}

test_the_checksum_is_the_standard_crc32() {
    printf 123456789 >data
    expect_status 0 "$EXAMPLE" data 0
    expect_lines 1 'CRC-32 cbf43926, verified by 1 of 1'
}

test_standard_input_is_a_file_too() {
    head -c 3000000 /dev/urandom >stdin
    expect_status 0 spread 3 -o copies - all < <(cat stdin)
    expect_copies stdin 0 1 2
}

test_memory_does_not_grow_with_the_file() {
    truncate -s 400M data
    # Prints the largest resident size of any process in the job, in MiB.
    local measure='import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print("MiB", resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)'
    truncate -s 100M smaller
    expect_status 0 python3 -c "$measure" "$FROND" run -n 3 "$EXAMPLE" smaller 1-2
    local before after
    before=$(sed -n 's/^MiB //p' output)
    expect_status 0 python3 -c "$measure" "$FROND" run -n 3 "$EXAMPLE" data 1-2
    after=$(sed -n 's/^MiB //p' output)
    ((after < before + 150)) || fail "300 MiB more of the file took $((after - before)) MiB more"
}

test_ranks_are_read_as_people_type_them() {
    echo text >data
    expect_status 0 spread 6 -o copies data 4, 1 '2-3, 03' 4-4,
    expect_copies data 1 2 3 4
}

test_a_bad_list_is_explained_and_nothing_is_sent() {
    echo text >data
    while IFS='|' read -r list reason; do
        expect_status 2 spread 3 -o copies -- data "$list" </dev/null
        expect_lines 1 "^spread_file: .*$reason"
        [[ ! -e copies ]] || fail "'$list' made copies"
    done <<'LISTS'
1,3|'3' is outside this job, whose ranks are 0 to 2
0-99999999999999999999|is outside this job
2-1|runs backwards
-1|'-1' is not a rank
1-|'1-' is not a rank
1.5|'1.5' is not a rank
allowed|'allowed' is not a rank
,|is empty
LISTS
}

test_usage_is_printed_once() {
    expect_status 2 spread 3 data
    expect_lines 1 '^usage:'
    expect_status 0 spread 3 --help
    expect_lines 1 '^usage:'
}

test_an_unreadable_file_fails_and_leaves_no_copy() {
    mkdir folder
    expect_status 1 spread 3 -o copies missing all
    expect_lines 1 'cannot read missing: No such file'
    expect_status 1 spread 3 -o copies folder all
    expect_lines 1 'cannot read folder: Is a directory'
    rmdir copies
}

test_a_rank_that_cannot_write_fails_the_job_but_not_the_others() {
    head -c 3000000 /dev/urandom >data
    mkdir -p copies/data.1
    ln -s /dev/full copies/data.2
    expect_status 1 spread 4 -o copies data 1-3
    expect_lines 1 'rank 1: cannot write copies/data.1: Is a directory'
    expect_lines 1 'rank 2: cannot write copies/data.2: No space left'
    rmdir copies/data.1
    expect_copies data 3
}

test_a_damaged_file_is_noticed_and_not_kept() {
    truncate -s 5000 data
    DAMAGE=1 expect_status 1 "$FROND" run -n 3 "$DAMAGED" -o copies data 1-2
    expect_lines 2 'the size or checksum is wrong'
    rmdir copies
}
