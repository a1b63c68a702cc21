type: object
required: [tasks]
properties:
  tasks:
    type: array
    items:
      type: object
      required: [id, title, brief, files, after]
      properties:
        id: &id
          type: string
          pattern: "^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$"
          description: A few words in kebab-case, which also name a git ref
        title: { type: string, minLength: 1, description: "The subject of its commit" }
        brief: { type: string, minLength: 1, description: "In Markdown: the work, and how to tell that it is done" }
        files:
          type: array
          items: { type: string, minLength: 1 }
          description: The files that it changes or creates, from the top of the repository
        after:
          type: array
          items: *id
          description: The ids of the tickets that must land first
