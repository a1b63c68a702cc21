replies:
  - step: worker
    task: TASK-1
    write: { menu.txt: "Bread: 2\nSoup: 5\n" }
    result: { status: complete, summary: Added soup., check: grep Soup menu.txt, tests: [] }
    cost_usd: 0.2

  # The gate refuses this, since it has no price.
  - step: worker#0
    task: TASK-2
    write: { drinks.txt: "Water: 1\nTea\n" }
    result: { status: complete, summary: Added tea., check: grep Tea drinks.txt, tests: [] }
    cost_usd: 0.2

  - step: worker
    task: TASK-2
    write: { drinks.txt: "Water: 1\nTea: 3\n" }
    result: { status: complete, summary: Priced the tea., check: grep Tea drinks.txt, tests: [] }
    cost_usd: 0.1

  - step: worker
    task: TASK-3
    append: { menu.txt: "Cake: 4\n" }
    result: { status: complete, summary: Added cake., check: grep Cake menu.txt, tests: [] }
    cost_usd: 0.2

  - step: reviewer
    result: { verdict: PASS, summary: It is listed and priced., findings: [] }
    cost_usd: 0.1
