# shellcheck shell=bash
# The test cluster of scripts/cluster.sh.
# shellcheck disable=SC2016 # the ranks' shells expand what is in single quotes
# shellcheck source=common.sh
source "$SOURCE/tests/cluster/common.sh"

test_each_host_has_its_name_its_ranks_and_a_link_of_the_rate() {
    need_cluster
    expect_status 0 cluster --hosts 3 --ranks-per-host 2 --rate 20mbit \
        sh -c 'echo "$PMIX_RANK $(hostname) $(tc qdisc show dev eth0)"'
    expect_lines 6 '^([01] host1|[23] host2|[45] host3) .*tbf .*rate 20Mbit'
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

test_bad_options_are_refused() {
    for option in '--hosts 0' '--hosts 251' '--ranks-per-host x' '--rate fast'; do
        expect_status 2 cluster "${option% *}" "${option#* }" true
        expect_lines 1 "bad ${option% *}"
    done
}
