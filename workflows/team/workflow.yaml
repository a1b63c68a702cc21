name: team
description: Build a spec on its own branch, and hold the result to five checks.

inputs:
  spec: { description: The path of the spec }
  infer: { description: Have a model propose which tasks can be built side by side, default: false }

outputs:
  message: |
    {% if steps.spec.is_complete -%}
    {{ steps.spec.state_path }} says that this spec is complete, so nothing was built.
    {%- else -%}
    {% set count = steps.landed.value | length -%}
    {{ steps.spec.branch }} has passed all five checks, with {{ count }} task{{ '' if count == 1 else 's' }} landed in this run.
    {%- if steps.skipped.value %} Skipped: {{ steps.skipped.value | join(', ') }}.{% endif %}
    {%- endif %}

pullRequest:
  title: "{{ steps.spec.title }}"
  goal: "{{ steps.spec.goal }}"
  closes: "{{ steps.spec.issues }}"

roles:
  splitter: opus
  auditor: opus

steps:
  # Naming `checks` keeps the spec's state file and progress log true.
  - id: spec
    spec: "{{ inputs.spec }}"
    checks: verdict

  - id: already_complete
    if: steps.spec.is_complete
    stop: done
    message: "{{ steps.spec.state_path }} says that this spec is complete. Add a task to it, or move that file away to build it again."

  # 1. The graph. A model may change only what each task waits for.

  - id: graphing
    loop: 100
    until: steps.approval.answer != 'revise'
    steps:
      - id: splitter
        if: previous or inputs.infer
        agent: { file: prompts/graph.md }
        access: read
        result: { file: results/graph.yaml }
        expect:
          - that: result.tasks | map(attribute='id') | sort == steps.spec.tasks | map(attribute='id') | sort
            otherwise: "Give each of these tasks once, and no other: {{ steps.spec.tasks | map(attribute='id') | join(', ') }}."
          - that: not result.tasks | stuck
            otherwise: >-
              These could never start, because of a cycle or an unknown id in `after`: {{ result.tasks | stuck | join(', ') }}.

      - id: joined
        if: not steps.splitter.skipped
        forEach: steps.spec.tasks
        limit: 1
        steps:
          - { id: edges, value: "steps.splitter.result.tasks | selectattr('id', 'eq', item.id) | first" }
          - { id: task, value: "dict(item, after=steps.edges.value.after, files=steps.edges.value.files)" }

      - id: graph
        value: steps.spec.tasks if steps.splitter.skipped else steps.joined.each | map(attribute='task.value') | list

      - id: approval
        ask: { file: texts/approval.md }
        choices: [approve, revise, abort]
        default: approve

      - id: wishes
        if: steps.approval.answer == 'revise'
        ask: What should change in the graph?

  - id: not_approved
    if: steps.approval.answer != 'approve'
    stop: failed
    message: The graph was not approved, so nothing was built.

  # 2. Build, check, and mend what the checks find.

  - id: gating
    loop: 1000 # A person is the real cap: see `guard`.
    until: not steps.failed.value
    steps:
      - id: build
        tasks:
          from: previous.remediation.value if previous else steps.graph.value
          into: "{{ steps.spec.branch }}"
          context: ["{{ inputs.spec }}"]
          final: true
          # The `hyperteam-` names are the older specs' role hints.
          skills:
            hyperwork-tdd: { prompt: { file: skills/tests-first.md } }
            hyperteam-py-builder: { prompt: { file: skills/tests-first.md } }
            hyperwork-api-scaffold: { prompt: { file: skills/scaffold.md }, senior: true }
            hyperteam-py-api-scaffolder: { prompt: { file: skills/scaffold.md }, senior: true }
            hyperwork-tech-writing: { prompt: { file: skills/writing.md } }
            hyperteam-techwriter: { prompt: { file: skills/writing.md } }
            hyperwork-python: { prompt: { file: skills/python.md } }
            hyperwork-typescript: { prompt: { file: skills/typescript.md } }
            hyperteam-worker: {}

      # By every pass so far.
      - id: landed
        value: (previous.landed.value if previous else []) | chain(steps.build.landed | map(attribute='id')) | list
      - id: skipped
        value: (previous.skipped.value if previous else []) | chain(steps.build.parked | map(attribute='id')) | list

      - id: auditor
        agent: { file: prompts/audit.md }
        access: read
        at: "{{ steps.build.tip }}"
        result: { file: results/audit.yaml }
        onFailure: retry
        retryConfig: { maxAttempts: 1 }

      # A check passes only if the auditor names it, and never as failed.
      - id: judged
        forEach: [documentation-code-alignment, adr-sync, pre-commit, acceptance-criteria, success-metrics]
        limit: 1
        steps:
          - { id: rulings, value: "steps.auditor.result.checks | selectattr('name', 'eq', item) | list" }
          - id: check
            value: >-
              {'name': item, 'passed': steps.build.final.ok, 'ruled': true, 'notes': steps.build.final.summary}
              if item == 'pre-commit' else
              {'name': item,
               'passed': steps.rulings.value | length > 0 and not steps.rulings.value | rejectattr('passed') | list,
               'ruled': steps.rulings.value | length > 0,
               'notes': steps.rulings.value | map(attribute='notes') | join(' ') or 'The auditor gave no ruling.'}

      - id: failed
        value: steps.judged.each | map(attribute='check.value') | rejectattr('passed') | list

      # The auditor's tasks, or where it gave none, one for each check that it failed.
      - id: named
        forEach: >-
          [] if not steps.failed.value else
          steps.auditor.result.tasks | unique(attribute='id') | list
          or steps.failed.value | selectattr('ruled') | rejectattr('name', 'eq', 'pre-commit') | list
        limit: 1
        steps:
          # An id that has been used would count as landed.
          - id: fresh_id
            value: >-
              'REMEDIATION-' ~ steps.spec.slug | slug ~ '-' ~ (steps.spec.gate_iterations + iteration + 1) ~ '-' ~ (index + 1)
              if item.id is undefined or item.id in steps.landed.value or item.id in steps.skipped.value
              or item.id in steps.spec.tasks | map(attribute='id') | list
              else item.id

      - id: proposed
        forEach: steps.named.each | map(attribute='item') | list
        limit: 1
        steps:
          # It may wait only for tasks before it, so there can be no cycle.
          - id: fix
            value: >-
              {'id': steps.named.each[index].fresh_id.value, 'title': 'Pass the check ' ~ item.name, 'brief': item.notes}
              if item.id is undefined else
              {'id': steps.named.each[index].fresh_id.value, 'title': item.title, 'brief': item.brief, 'files': item.files,
               'kind': item.kind | default('FEAT'),
               'after': steps.named.each[:index] | selectattr('item.id', 'in', item.after) | map(attribute='fresh_id.value') | list}

      # On a red tip, only a task that `mends_base` can start.
      - id: remediation
        value: >-
          ([] if steps.build.final.ok else
           [{'id': 'REMEDIATION-' ~ steps.spec.slug | slug ~ '-' ~ (steps.spec.gate_iterations + iteration + 1) ~ '-0',
             'title': 'Make the verification command pass', 'mends_base': true,
             'brief': 'On the tip of this branch, with LANEWORK_STAGE=final set, ' ~ steps.build.final.summary
               ~ '. Find the cause and mend it. The whole log is in ' ~ steps.build.final.log ~ '.\n\n' ~ steps.build.final.output | fence}])
          | chain(steps.proposed.each | map(attribute='fix.value')) | list

      - id: verdict
        value: >-
          {'checks': steps.judged.each | map(attribute='check.value') | list,
           'tasks': steps.remediation.value | map(attribute='id') | list}

      # It has no default, so with nobody there the run stops here.
      - id: guard
        if: steps.failed.value and steps.spec.gate_iterations + iteration + 1 >= 4
        ask: { file: texts/guard.md }
        choices: [continue, stop]

      - id: stopped
        if: steps.guard.answer == 'stop'
        stop: person
        message: >-
          {{ steps.spec.branch }} still fails {{ steps.failed.value | map(attribute='name') | join(', ') }}.
          Resuming builds the proposed tasks, and checks again.
