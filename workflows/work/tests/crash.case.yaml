# After a crash in review, the candidate lands without being built again.
workflow: ..
inputs: { tasks: TASK-1 }
fixture: fixture
git: true
inject:
  - { fault: crash, step: reviewer }
expect:
  path: ["work/worker[TASK-1]#0", "work/reviewer[TASK-1]#0"]
  calls: { work/worker: 1, work/reviewer: 1 }
  landed: [TASK-1]
  files: { menu.txt: "Bread: 2\nSoup: 5\n" }
  cost_usd: 0.30
