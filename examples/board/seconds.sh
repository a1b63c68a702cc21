#!/bin/sh
# Prints a duration, such as 5m, in seconds. The units are in units.txt.
set -eu

count=${1%?}
unit=${1#"$count"}
case $count in
    '' | *[!0-9]* | 0?*) echo "not a duration: $1" >&2 && exit 1 ;;
esac
while read -r name seconds; do
    if [ "$name" = "$unit" ]; then
        echo $((count * seconds))
        exit
    fi
done <"$(dirname "$0")/units.txt"
echo "unknown unit: $unit" >&2
exit 1
