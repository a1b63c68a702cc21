replies:
  - step: scope
    result: { questions: [What is on the menu?, How are prices written?] }
    cost_usd: 0.1

  - step: researcher
    result: { findings: "Each line is a dish and its price: menu.txt:1" }
    cost_usd: 0.05

  - step: planner
    write: { tasks/soup/plan.md: "Add soup to menu.txt.\n" }
    result: { open_questions: [] }
    cost_usd: 0.2

  - step: arbiter#0
    result:
      verdict: SUBSTANTIVE ISSUES REMAIN
      issues: [{ severity: major, substantive: true, text: The soup has no price. }]
    cost_usd: 0.25

  - step: reviser
    write: { tasks/soup/plan.md: "Add soup to menu.txt, at 5.\n" }
    result:
      dispositions: [{ issue: 0, accepted: true, reason: It has one now. }]
    cost_usd: 0.1

  - step: arbiter
    result: { verdict: NO SUBSTANTIVE ISSUES, issues: [] }
    cost_usd: 0.25

  - step: splitter
    result:
      tasks: [{ id: add-soup, title: Serve soup, brief: Add it at 5., files: [menu.txt], after: [] }]

  - step: worker
    append: { menu.txt: "Soup: 5\n" }
    result: { status: complete, summary: Added soup., check: grep Soup menu.txt, tests: [] }

  - step: reviewer
    result: { verdict: PASS, summary: It follows the plan., findings: [] }
