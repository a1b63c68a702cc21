name: work
description: Work a Backlog.md board in parallel lanes. Each task is proved, reviewed blind and landed on a green gate.

inputs:
  tasks: { description: "The ids of the tasks to work, between spaces. By default all that are ready", default: "" }
  charter: { description: "The path of a charter, which sets the run's aim and limits", default: "" }

outputs:
  message: |
    {% set count = steps.work.landed | length -%}
    {{ count or 'No' }} task{{ '' if count == 1 else 's' }} landed on {{ steps.work.branch }}.
    {% if steps.work.parked -%}
    Skipped or set aside: {{ steps.work.parked | map(attribute='id') | join(', ') }}.
    {% endif -%}

# Building is most of the tokens, so it starts on the cheaper model. Judging never does.
roles:
  worker: { model: sonnet, effort: high }
  senior: { model: opus, effort: medium }
  escalation: { model: opus, effort: xhigh }
  reviewer: { model: opus, effort: high }
  security: { model: opus, effort: high }
  scout: { model: sonnet, effort: medium }

steps:
  # The gate, the lanes and the target come from the flags, the charter and LOOP.md.
  - id: work
    tasks:
      from: board
      only: "{{ inputs.tasks }}"
      charter: "{{ inputs.charter }}"
      worker: { agent: { file: prompts/build.md } }
      senior: { agent: { file: prompts/build.md } }
      escalation: { agent: { file: prompts/build.md } }
      reviewer: { agent: { file: prompts/review.md } }
      security: { agent: { file: prompts/review.md } }
      scout: { agent: { file: prompts/scout.md } }
