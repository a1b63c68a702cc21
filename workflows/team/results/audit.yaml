type: object
required: [checks, tasks]
properties:
  checks:
    type: array
    items:
      type: object
      required: [name, passed, notes]
      properties:
        name:
          type: string
          description: documentation-code-alignment, adr-sync, acceptance-criteria or success-metrics
        passed: { type: boolean }
        notes: { type: string, description: "The evidence, with file and line. For a failure, what is wrong" }
  tasks:
    type: array
    description: The work that would make every failed check pass. Empty if none failed
    items:
      type: object
      required: [id, title, brief, files, after]
      properties:
        id: { type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$", description: "A new id, in kebab-case" }
        title: { type: string, minLength: 1, description: The subject of its commit }
        brief: { type: string, description: "In Markdown: what is wrong and where, and how to tell that it is mended" }
        files: { type: array, items: { type: string, minLength: 1 }, description: The files that it will change }
        after: { type: array, items: { type: string }, description: Earlier tasks of this list that must land first }
        kind: { type: string, enum: [FEAT, DOC], description: DOC if it changes only documentation }
