name: team draft
description: Interview the owner about an idea, and write a spec that `lanework team` can build.

inputs:
  idea: { description: What to build }

outputs:
  spec: "{{ steps.save.path }}"
  message: |
    The spec is in {{ steps.save.path }}, with {{ steps.spec.tasks | length }} task{{ '' if steps.spec.tasks | length == 1 else 's' }}. Edit it as you like, then build it:
    lanework team {{ steps.save.path }}

roles:
  scope: opus
  planner: opus

steps:
  - id: interview
    if: run.attended
    loop: 3
    until: not steps.scope.result.questions
    steps:
      - id: so_far
        value: previous.answers.value if previous else []

      - id: scope
        agent: { file: prompts/interview.md }
        access: read
        result:
          type: object
          required: [questions]
          properties:
            questions: { type: array, maxItems: 4, items: { type: string, minLength: 1 } }

      - id: asking
        forEach: steps.scope.result.questions
        steps:
          - { id: question, ask: "{{ item }}", default: you decide }

      - id: answers
        value: steps.so_far.value | chain(steps.asking.each) | list

  - id: drafting
    loop: 3
    until: steps.checkpoint.answer != 'refine'
    steps:
      - id: planner
        agent: { file: prompts/draft.md }
        access: read
        result: { file: results/spec.yaml }
        expect:
          - that: result.steps | map(attribute='id') | unique | list | length == result.steps | length
            otherwise: Give each step an id of its own.
          - that: not result.steps | stuck
            otherwise: >-
              These could never start, because of a cycle or an unknown id in `after`: {{ result.steps | stuck | join(', ') }}.

      - id: unused
        name: Find a name that no spec has
        if: not previous
        run: |
          name=$SLUG number=1
          while ls "plans/feat-$name"-session-spec.md "plans/feat-$name"-prd.md "plans/feat-$name"-team-state.json 2>/dev/null | grep -q .; do
            number=$((number + 1)) name=$SLUG-$number
          done
          printf %s "$name"
        env: { SLUG: "{{ steps.planner.result.slug | slug }}" }

      - id: name
        value: previous.name.value if previous else steps.unused.stdout

      - id: save
        write: plans/feat-{{ steps.name.value }}-session-spec.md
        text: { file: texts/spec.md }

      - id: checkpoint
        if: iteration < 2
        ask: The draft is in {{ steps.save.path }}. Keep it, or have it refined?
        choices: [keep, refine]
        default: keep

      - id: wishes
        if: steps.checkpoint.answer == 'refine'
        ask: What should change? The draft is written anew, so say it here rather than in the file.

  # Proves that the file can be built from.
  - id: spec
    spec: "{{ steps.save.path }}"
