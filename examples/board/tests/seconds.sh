# shellcheck shell=sh
expect 90 seconds.sh 90s
expect 300 seconds.sh 5m
expect 'unknown unit: x' seconds.sh 5x
expect 'not a duration: soon' seconds.sh soon
