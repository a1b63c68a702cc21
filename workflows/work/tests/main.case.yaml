# Three tasks land: one after a red gate, and one only after the task that it depends on.
workflow: ..
fixture: fixture
git: true
expect:
  path:
    - work/worker[TASK-1]#0
    - work/reviewer[TASK-1]#0
    - work/worker[TASK-2]#0
    - work/worker[TASK-2]#1
    - work/reviewer[TASK-2]#0
    - work/worker[TASK-3]#0
    - work/reviewer[TASK-3]#0
  landed: [TASK-1, TASK-2, TASK-3]
  files:
    menu.txt: "Bread: 2\nSoup: 5\nCake: 4\n"
    drinks.txt: "Water: 1\nTea: 3\n"
    backlog/tasks/task-2 - Serve-tea.md: { contains: "status: Done" }
  cost_usd: 1.00
