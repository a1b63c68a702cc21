# A rate limit is waited out, and costs the task no round.
workflow: ..
inputs: { tasks: TASK-1 }
fixture: fixture
git: true
inject:
  - { fault: rate_limit, step: worker }
expect:
  path: ["work/worker[TASK-1]#0", "work/reviewer[TASK-1]#0"]
  calls: { work/worker: 2 }
  landed: [TASK-1]
  files: { menu.txt: "Bread: 2\nSoup: 5\n" }
  cost_usd: 0.30
