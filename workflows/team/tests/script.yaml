replies:
  # It forgets the allergens, which the first audit finds.
  - step: worker
    task: FEAT-soup-01
    write: { menu.txt: "Bread: 2\nSoup: 5\n" }
    result: { status: complete, summary: Added soup., check: grep Soup menu.txt, tests: [] }
    cost_usd: 0.2

  - step: worker
    task: list-allergens
    write: { allergens.txt: "Soup: celery\n" }
    result: { status: complete, summary: Listed them., check: test -s allergens.txt, tests: [] }
    cost_usd: 0.1

  - step: reviewer
    result: { verdict: PASS, summary: It does what it says., findings: [] }
    cost_usd: 0.1

  - step: auditor#0
    result:
      checks:
        - { name: documentation-code-alignment, passed: true, notes: There are no other documents. }
        - { name: adr-sync, passed: true, notes: There are no ADRs. }
        - { name: acceptance-criteria, passed: false, notes: allergens.txt is missing. }
        - { name: success-metrics, passed: true, notes: The spec names none. }
      tasks:
        - { id: list-allergens, title: List the allergens, brief: Write allergens.txt., files: [allergens.txt], after: [] }
    cost_usd: 0.25

  - step: auditor
    result:
      checks:
        - { name: documentation-code-alignment, passed: true, notes: There are no other documents. }
        - { name: adr-sync, passed: true, notes: There are no ADRs. }
        - { name: acceptance-criteria, passed: true, notes: Both files list soup. }
        - { name: success-metrics, passed: true, notes: The spec names none. }
      tasks: []
    cost_usd: 0.25

  - step: splitter
    result:
      tasks: [{ id: FEAT-soup-01, after: [], files: [menu.txt] }]
