type: object
required: [questions]
properties:
  questions:
    type: array
    minItems: 1
    maxItems: 8
    items: { type: string, minLength: 1 }
