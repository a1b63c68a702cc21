type: object
required: [tasks]
properties:
  tasks:
    type: array
    items:
      type: object
      required: [id, title, brief, files, after]
      properties:
        id: { type: string, description: "The task's id, as it was given" }
        title: { type: string, description: "Its title, as it was given" }
        brief: { type: string, description: "One sentence: why it waits for what it does" }
        files:
          type: array
          items: { type: string, minLength: 1 }
          description: The files that it will change or create, from the top of the repository
        after:
          type: array
          items: { type: string }
          description: The ids of the tasks that must land first
