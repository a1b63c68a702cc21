# The spec is built on its own branch, and what the first audit finds is mended.
workflow: ..
inputs: { spec: plans/feat-soup-session-spec.md }
fixture: fixture
git: true
answers: { approval: approve }
expect:
  path:
    - approval#0
    - build/worker#0[FEAT-soup-01]#0
    - build/reviewer#0[FEAT-soup-01]#0
    - auditor#0
    - build/worker#1[list-allergens]#0
    - build/reviewer#1[list-allergens]#0
    - auditor#1
  branch: feat-soup
  files:
    menu.txt: "Bread: 2\nSoup: 5\n"
    allergens.txt: "Soup: celery\n"
  cost_usd: 1.00
  says: has passed all five checks
