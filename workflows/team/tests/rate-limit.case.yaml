# A rate limit in a lane is waited out.
workflow: ..
inputs: { spec: plans/feat-soup-session-spec.md }
args: [--unattended]
fixture: fixture
git: true
inject:
  - { fault: rate_limit, step: worker, task: list-allergens }
expect:
  calls: { build/worker: 3, auditor: 2 }
  landed: [FEAT-soup-01, list-allergens]
  cost_usd: 1.00
