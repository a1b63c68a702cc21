type: object
required: [slug, title, goal, context, non_goals, steps, metrics, deferred]
properties:
  slug: { type: string, pattern: "^[a-z0-9]+(-[a-z0-9]+){0,4}$", description: "Two or three words in kebab-case, which name the branch" }
  title: { type: string, minLength: 1, description: "What is built, as a pull request's title" }
  goal: { type: string, minLength: 1, description: "What will be true afterwards, and why that matters" }
  context: { type: string, description: "What a builder must know of the code, with paths, and the decisions made" }
  non_goals: { type: array, items: { type: string } }
  source_issues:
    type: array
    items: { type: string, pattern: "^[A-Za-z0-9_.-]+/[A-Za-z0-9_.-]+#[0-9]+$" }
    description: Only issues that the owner named, as owner/repo#N. The pull request closes them
  steps:
    type: array
    minItems: 1
    items:
      type: object
      required: [id, kind, title, description, criteria, after, skills]
      properties:
        id: { type: string, minLength: 1, description: A word by which other steps name it }
        kind: { type: string, enum: [FEAT, DOC] }
        title: { type: string, minLength: 1, description: The subject of its commit }
        description: { type: string, minLength: 1, description: "What to build and where. Markdown, without headings" }
        criteria: { type: array, minItems: 1, items: { type: string, minLength: 1 }, description: Each one can be shown false }
        after: { type: array, items: { type: string }, description: The ids of the steps that must land first }
        skills:
          type: array
          items:
            type: string
            enum: [hyperwork-tdd, hyperwork-api-scaffold, hyperwork-tech-writing, hyperwork-python, hyperwork-typescript]
  metrics: { type: array, items: { type: string }, description: What can be checked of the whole once it is built }
  deferred: { type: array, items: { type: string }, description: "Questions left open on purpose, each with its reason" }
