type: object
required: [dispositions]
properties:
  dispositions:
    type: array
    items:
      type: object
      required: [issue, accepted, reason]
      properties:
        issue: { type: integer, minimum: 0, description: "Its index in the brief, from 0" }
        accepted: { type: boolean }
        reason: { type: string, minLength: 1 }
