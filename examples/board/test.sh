#!/bin/sh
# Runs the named test files, or all of them.

# expect OUTPUT SCRIPT [ARGUMENT...]
# shellcheck disable=SC2317,SC2329  # The test files call it.
expect() {
    wanted=$1
    shift
    got=$(sh "$@" 2>&1)
    if [ "$got" != "$wanted" ]; then
        echo "$file: '$*' printed '$got', not '$wanted'"
        failed=1
    fi
}

failed=0
[ $# -gt 0 ] || set -- tests/*.sh
for file; do
    # shellcheck source=/dev/null
    . "./$file"
done
exit $failed
