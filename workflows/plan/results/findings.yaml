type: object
required: [findings]
properties:
  findings: { type: string, minLength: 1, description: "Markdown: the answer, then its evidence as file:line" }
