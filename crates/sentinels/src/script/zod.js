// The part of Zod that JSON Schema can say. Gives the schema of an expression, as JSON.
(expression) => {
  const BOUNDS = {
    string: ["minLength", "maxLength"],
    array: ["minItems", "maxItems"],
    number: ["minimum", "maximum"],
    integer: ["minimum", "maximum"],
  };
  const FORMATS = { email: "email", url: "uri", uuid: "uuid", datetime: "date-time", date: "date" };

  // A name that is missing is refused in words that say which.
  const known = (target, prefix) =>
    new Proxy(target, {
      get(target, name, self) {
        if (typeof name === "symbol" || name in target) return Reflect.get(target, name, self);
        throw new Error(`\`${prefix}${name}\` is not among the parts of Zod that are supported`);
      },
    });
  const schemaOf = (type) => {
    if (!(type instanceof Type)) throw new Error("expected a Zod type, such as z.string()");
    return type.schema;
  };
  const mapValues = (fields, change) =>
    Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, change(value)]));
  const escape = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

  class Type {
    constructor(schema, isOptional = false, shape = null) {
      Object.assign(this, { schema, isOptional, shape });
      return known(this, ".");
    }
    with(more) { return new Type({ ...this.schema, ...more }, this.isOptional, this.shape); }
    bound(end, value) {
      const keys = BOUNDS[this.schema.type];
      if (!keys) throw new Error("only a string, a number or an array has bounds");
      return this.with({ [keys[end]]: value });
    }
    matching(pattern) {
      if (!this.schema.pattern) return this.with({ pattern });
      return this.with({ allOf: [...(this.schema.allOf ?? []), { pattern }] });
    }
    reshaped(change) {
      if (!this.shape) throw new Error("only an object has fields");
      return z.object(change(this.shape));
    }

    describe(description) { return this.with({ description }); }
    optional() { return new Type(this.schema, true, this.shape); }
    nullable() { return new Type({ anyOf: [this.schema, { type: "null" }] }, this.isOptional); }
    nullish() { return this.nullable().optional(); }
    default(value) {
      return this.with({ default: typeof value === "function" ? value() : value }).optional();
    }
    array() { return z.array(this); }
    or(other) { return z.union([this, other]); }
    readonly() { return this; }
    finite() { return this; }

    min(value) { return this.bound(0, value); }
    max(value) { return this.bound(1, value); }
    length(value) { return this.min(value).max(value); }
    nonempty() { return this.min(1); }
    gte(value) { return this.min(value); }
    lte(value) { return this.max(value); }
    gt(value) { return this.with({ exclusiveMinimum: value }); }
    lt(value) { return this.with({ exclusiveMaximum: value }); }
    positive() { return this.gt(0); }
    negative() { return this.lt(0); }
    nonnegative() { return this.min(0); }
    nonpositive() { return this.max(0); }
    int() { return this.with({ type: "integer" }); }
    multipleOf(value) { return this.with({ multipleOf: value }); }

    regex(regex) {
      if (/[ims]/.test(regex.flags)) throw new Error(`a schema cannot hold the flags of ${regex}`);
      return this.matching(regex.source);
    }
    startsWith(text) { return this.matching(`^${escape(text)}`); }
    endsWith(text) { return this.matching(`${escape(text)}$`); }
    includes(text) { return this.matching(escape(text)); }

    strict() { return this.with({ additionalProperties: false }); }
    strip() { return this.strict(); }
    passthrough() { return this.with({ additionalProperties: true }); }
    catchall(type) { return this.with({ additionalProperties: schemaOf(type) }); }
    extend(more) { return this.reshaped((shape) => ({ ...shape, ...more })); }
    merge(other) { return this.extend(other.shape); }
    partial() { return this.reshaped((shape) => mapValues(shape, (type) => type.optional())); }
    pick(mask) { return this.only((key) => mask[key]); }
    omit(mask) { return this.only((key) => !mask[key]); }
    only(keeps) {
      return this.reshaped((shape) =>
        Object.fromEntries(Object.entries(shape).filter(([key]) => keeps(key))));
    }
  }
  for (const [name, format] of Object.entries(FORMATS)) {
    Type.prototype[name] = function () { return this.with({ format }); };
  }

  const plain = (type) => () => new Type({ type });
  const z = known({
    string: plain("string"),
    number: plain("number"),
    int: plain("integer"),
    boolean: plain("boolean"),
    null: plain("null"),
    any: () => new Type({}),
    unknown: () => new Type({}),
    literal: (value) => new Type({ type: value === null ? "null" : typeof value, enum: [value] }),
    enum: (values) => new Type({ type: "string", enum: Object.values(values) }),
    array: (item) => new Type({ type: "array", items: schemaOf(item) }),
    tuple: (items) => new Type({ type: "array", prefixItems: items.map(schemaOf) }).length(items.length),
    union: (types) => new Type({ anyOf: types.map(schemaOf) }),
    discriminatedUnion: (_key, types) => z.union(types),
    record: (key, value = key) => new Type({ type: "object", additionalProperties: schemaOf(value) }),
    optional: (type) => type.optional(),
    nullable: (type) => type.nullable(),
    object(shape = {}) {
      const properties = mapValues(shape, schemaOf);
      const required = Object.keys(shape).filter((key) => !shape[key].isOptional);
      return new Type({ type: "object", properties, required }, false, shape).strict();
    },
    strictObject: (shape) => z.object(shape),
    looseObject: (shape) => z.object(shape).passthrough(),
  }, "z.");

  return JSON.stringify(schemaOf(new Function("z", "source", "return eval(source)")(z, expression)));
}
