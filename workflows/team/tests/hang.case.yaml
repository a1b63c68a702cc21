# An auditor that falls silent is tried once more.
workflow: ..
inputs: { spec: plans/feat-soup-session-spec.md }
args: [--unattended]
fixture: fixture
git: true
inject:
  - { fault: hang, step: "auditor#0" }
expect:
  calls: { "auditor#0": 2, "auditor#1": 1 }
  landed: [FEAT-soup-01, list-allergens]
  cost_usd: 1.00
