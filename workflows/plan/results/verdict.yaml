type: object
required: [verdict, issues]
properties:
  rulings:
    type: array
    description: One for each open question of the plan
    items:
      type: object
      required: [question, ruling]
      properties:
        question: { type: string }
        ruling: { type: string }
  issues:
    type: array
    description: Worst first
    items:
      type: object
      required: [severity, substantive, text]
      properties:
        severity: { type: string, enum: [critical, major, minor] }
        substantive: { type: boolean }
        text: { type: string, minLength: 1 }
  verdict: { type: string, enum: [SUBSTANTIVE ISSUES REMAIN, NO SUBSTANTIVE ISSUES] }
