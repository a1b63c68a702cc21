# A rate limit on one researcher is waited out.
workflow: ..
inputs: { task: Serve soup, name: soup }
args: [--unattended]
fixture: fixture
inject:
  - { fault: rate_limit, step: "researcher[1]" }
expect:
  calls: { "researcher[0]": 1, "researcher[1]": 2 }
  files:
    tasks/soup/plan.md: "Add soup to menu.txt, at 5.\n"
    tasks/soup/review.md: { contains: "## Round 2", lacks: "## Round 3" }
  cost_usd: 1.00
