replies:
  - step: audit[0]
    delay: 0.3
    result: { bugs: ["lib/greet.sh:2 greets nobody when it is given no name."] }
    cost_usd: 0.01

  - step: audit
    delay: 0.3
    result: { bugs: ["lib/sum.sh:2 ignores a third number, so `1 2 3` gives 3."] }
    cost_usd: 0.01

  # It claims both fixes and makes one, so the tests send it round again.
  - step: fix#0
    write:
      lib/greet.sh: |
        # Greets the name given, or the world.
        echo "Hello, ${1:-world}!"
    say: Both bugs are fixed.
    cost_usd: 0.04

  - step: fix
    write:
      lib/sum.sh: |
        # Prints the sum of any number of integers.
        total=0
        for number; do total=$((total + number)); done
        echo $total
    say: greet.sh greets the world by default, and sum.sh adds all its arguments.
    cost_usd: 0.04
