# Two questions are researched, and the plan is clean after one revision.
workflow: ..
inputs: { task: Serve soup, name: soup }
fixture: fixture
answers: { decision: agree }
expect:
  path:
    - scope
    - researcher[0]
    - researcher[1]
    - save_research
    - planner#0
    - plan_exists#0
    - earlier_rounds
    - arbiter#0
    - save_points#0
    - reviser#0
    - save_rulings#0
    - decision#0
    - arbiter#1
    - save_points#1
  files:
    tasks/soup/research.md: { contains: "## How are prices written?" }
    tasks/soup/plan.md: "Add soup to menu.txt, at 5.\n"
    tasks/soup/review.md: { contains: [The soup has no price., "## Round 2"] }
    menu.txt: "Bread: 2\n"
  cost_usd: 1.00
  says: The plan is clean
