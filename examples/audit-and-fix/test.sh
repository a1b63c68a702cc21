failed=0

expect() {
    wanted=$1
    shift
    got=$(sh "$@")
    [ "$got" = "$wanted" ] || { echo "$*: wanted '$wanted', got '$got'"; failed=1; }
}

expect 'Hello, you!' lib/greet.sh you
expect 'Hello, world!' lib/greet.sh
expect 3 lib/sum.sh 1 2
expect 6 lib/sum.sh 1 2 3
exit $failed
