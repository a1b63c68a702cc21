# A reviewer that falls silent is called again, and the task is not rebuilt.
workflow: ..
inputs: { tasks: TASK-1 }
fixture: fixture
git: true
inject:
  - { fault: hang, step: reviewer }
expect:
  path: ["work/worker[TASK-1]#0", "work/reviewer[TASK-1]#0"]
  calls: { work/worker: 1, work/reviewer: 2 }
  landed: [TASK-1]
  files: { menu.txt: "Bread: 2\nSoup: 5\n" }
  cost_usd: 0.30
