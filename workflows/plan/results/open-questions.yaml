type: object
required: [open_questions]
properties:
  open_questions:
    type: array
    maxItems: 8
    items:
      type: object
      required: [tag, text]
      properties:
        tag: { type: string, enum: [user, research, judgment] }
        text: { type: string, minLength: 1, description: "The whole question, for a reader who has not seen the plan" }
