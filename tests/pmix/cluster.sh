# shellcheck shell=bash
# The test cluster of scripts/cluster.sh, and frond on it.
# shellcheck disable=SC2016 # the ranks' shells expand what is in single quotes
# shellcheck source=launchers.sh
source "$SOURCE/tests/pmix/launchers.sh"
need_mpirun

script=$SOURCE/scripts/cluster.sh

cluster() {
    timeout 40 "$script" "$@" </dev/null
}

need_cluster() {
    "$script" --check || skip "a cluster of network namespaces needs root and iproute2"
}

test_each_host_has_its_name_its_ranks_and_a_link_of_the_rate() {
    need_cluster
    expect_status 0 cluster --hosts 3 --ranks-per-host 2 --rate 20mbit \
        sh -c 'echo "$PMIX_RANK $(hostname) $(tc qdisc show dev eth0)"'
    expect_lines 6 '^([01] host1|[23] host2|[45] host3) .*tbf .*rate 20Mbit'
}

test_a_job_across_hosts_gets_the_clear_error_on_every_rank() {
    need_cluster
    expect_status 0 cluster --hosts 2 --ranks-per-host 2 "$RANK" try
    expect_lines 4 '^error 8: rank [02] is on another host than rank [0-3]'
}

test_ranks_on_other_hosts_hear_why_one_gave_up() {
    need_cluster
    expect_status 0 cluster --hosts 2 --ranks-per-host 2 "$RANK" 3:env=FROND_LOG=loud try
    expect_lines 3 '^error 4: rank 3 failed to start: FROND_LOG'
}

test_a_job_on_one_remote_host_runs() {
    need_cluster
    expect_status 0 cluster --hosts 1 --ranks-per-host 3 "$RANK" join talk introduce leave
    expect_ranks 3
}

# The rank holds the pipe open for as long as it lives.
test_killing_the_script_leaves_nothing() {
    need_cluster
    mkfifo pipe
    ip -brief link >links
    "$script" --hosts 1 sh -c 'exec >pipe; echo started; exec sleep 60' </dev/null &
    exec 3<pipe
    read -r -u 3
    kill -KILL $!
    timeout 10 cat <&3 || fail "a rank is left"
    ip -brief link | diff links -
    [[ ! -e /run/cluster && ! -e /run/netns/host1 ]] || fail "files are left"
}

test_without_privileges_the_ranks_run_on_loopback_and_it_says_so() {
    mkdir bin
    ln -s "$(type -P false)" bin/unshare
    PATH=$PWD/bin:$PATH expect_status 0 cluster --hosts 2 --ranks-per-host 2 "$RANK" join introduce leave
    expect_lines 1 'all 4 ranks run on this one host, over loopback'
    expect_ranks 4
}

test_bad_options_are_refused() {
    for option in '--hosts 0' '--hosts 251' '--ranks-per-host x' '--rate fast'; do
        expect_status 2 cluster "${option% *}" "${option#* }" true
        expect_lines 1 "bad ${option% *}"
    done
}
