# The agents' parts. Their edits, and every check, gate, merge and commit, are real.
replies:
  # TASK-1 lands at the first try.
  - step: worker
    task: TASK-1
    delay: 0.3
    append: { units.txt: "h 3600\n" }
    write: { tests/hours.sh: "expect 7200 seconds.sh 2h\n" }
    cost_usd: 0.11
    result:
      status: complete
      summary: Added h to the table of units.
      check: sh test.sh tests/hours.sh
      tests: [tests/hours.sh]

  # TASK-2 is slower, and adds its line just where TASK-1 did. It comes back with a conflict.
  - step: worker#0
    task: TASK-2
    delay: 2.5
    append: { units.txt: "d 28800\n" }
    write: { tests/days.sh: "expect 57600 seconds.sh 2d\n" }
    cost_usd: 0.13
    result: &days
      status: complete
      summary: Added d, a working day of eight hours, to the table of units.
      check: sh test.sh tests/days.sh
      tests: [tests/days.sh]

  - step: worker
    task: TASK-2
    delay: 0.3
    write: { units.txt: "s 1\nm 60\nh 3600\nd 28800\n" }
    cost_usd: 0.04
    result: *days

  # TASK-3 passes its own test and the gate, but misses a criterion. The reviewer sends it back.
  - step: worker#0
    task: TASK-3
    delay: 0.6
    write:
      clock.sh: |
        #!/bin/sh
        # Prints a number of seconds as H:MM:SS.
        echo "$(($1 / 3600)):$(($1 / 60 % 60)):$(($1 % 60))"
      tests/clock.sh: "expect 1:30:15 clock.sh 5415\n"
    cost_usd: 0.16
    result: &clock
      status: complete
      summary: Added clock.sh, which prints seconds as H:MM:SS.
      check: sh test.sh tests/clock.sh
      tests: [tests/clock.sh]

  - step: reviewer#0
    task: TASK-3
    delay: 0.3
    cost_usd: 0.09
    result:
      verdict: FAIL
      summary: The second criterion is neither met nor tested.
      findings:
        - severity: major
          file: clock.sh
          line: 3
          title: Minutes and seconds are not padded
          scenario: "`sh clock.sh 3605` prints 1:0:5, and not 1:00:05."

  - step: worker
    task: TASK-3
    delay: 0.3
    write:
      clock.sh: |
        #!/bin/sh
        # Prints a number of seconds as H:MM:SS.
        printf '%d:%02d:%02d\n' $(($1 / 3600)) $(($1 / 60 % 60)) $(($1 % 60))
    append: { tests/clock.sh: "expect 1:00:05 clock.sh 3605\n" }
    cost_usd: 0.05
    result: *clock

  # TASK-4 starts once the other three have landed.
  - step: worker
    task: TASK-4
    delay: 0.3
    write:
      total.sh: |
        #!/bin/sh
        # Prints the sum of its durations as a clock.
        set -eu

        here=$(dirname "$0")
        total=0
        for duration; do
            seconds=$(sh "$here/seconds.sh" "$duration")
            total=$((total + seconds))
        done
        sh "$here/clock.sh" "$total"
      tests/total.sh: |
        expect 10:05:00 total.sh 1d 2h 5m
        expect 'unknown unit: x' total.sh 1h 5x
    cost_usd: 0.18
    result:
      status: complete
      summary: Added total.sh, which adds up durations and stops at a bad one.
      check: sh test.sh tests/total.sh
      tests: [tests/total.sh]

  - step: reviewer
    delay: 0.3
    cost_usd: 0.07
    result: { verdict: PASS, summary: Each criterion is met and tested., findings: [] }
