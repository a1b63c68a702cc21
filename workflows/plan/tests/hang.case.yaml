# A planner that falls silent fails the run, which is resumed without new research.
workflow: ..
inputs: { task: Serve soup, name: soup }
args: [--unattended]
fixture: fixture
inject:
  - { fault: hang, step: planner }
resumes: 1
expect:
  calls: { researcher: 2, planner: 2 }
  files:
    tasks/soup/plan.md: "Add soup to menu.txt, at 5.\n"
    tasks/soup/review.md: { contains: "## Round 2", lacks: "## Round 3" }
  cost_usd: 1.00
