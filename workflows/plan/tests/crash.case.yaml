# After a crash between two rounds, the review goes on where it was.
workflow: ..
inputs: { task: Serve soup, name: soup }
args: [--unattended]
fixture: fixture
inject:
  - { fault: crash, step: save_rulings }
expect:
  calls: { reviser: 1, arbiter: 2 }
  files:
    tasks/soup/plan.md: "Add soup to menu.txt, at 5.\n"
    tasks/soup/review.md: { contains: "## Round 2", lacks: "## Round 3" }
  cost_usd: 1.00
