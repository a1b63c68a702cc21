# After a crash in the last audit, nothing is built again.
workflow: ..
inputs: { spec: plans/feat-soup-session-spec.md }
args: [--unattended]
fixture: fixture
git: true
inject:
  - { fault: crash, step: "auditor#1" }
expect:
  calls: { build/worker: 2, auditor: 2 }
  landed: [FEAT-soup-01, list-allergens]
  cost_usd: 1.00
