//! The OpenAPI document, from the types that the routes take and give.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

use crate::problem::Problem;

const DESCRIPTION: &str = "What `lanework ui` serves on 127.0.0.1. Routes and fields are added over time, and never \
    changed or removed. Times are milliseconds since the Unix epoch, except in a run's status. Text is as agents wrote \
    it, and must not be trusted as markup.";

pub(crate) struct Operation {
    pub path: &'static str,
    pub id: &'static str,
    pub summary: &'static str,
}

pub(crate) struct Document {
    paths: Map<String, Value>,
    /// What is given goes by name. What is taken is written in place, because a type that is both
    /// has another set of required fields each way.
    given: SchemaGenerator,
    taken: SchemaGenerator,
}

impl Default for Document {
    fn default() -> Document {
        let settings = SchemaSettings::draft2020_12;
        let named = settings().with(|it| it.definitions_path = "/components/schemas".into());
        Document {
            paths: Map::new(),
            given: named.for_serialize().into_generator(),
            taken: settings().with(|it| it.inline_subschemas = true).into_generator(),
        }
    }
}

impl Document {
    pub fn get<Q: JsonSchema, R: JsonSchema>(&mut self, operation: &Operation) {
        let content = json!({ "application/json": { "schema": self.given.subschema_for::<R>() } });
        let parameters = self.query::<Q>();
        self.add("get", operation, parameters, content);
    }

    pub fn post<B: JsonSchema, R: JsonSchema>(&mut self, operation: &Operation) {
        let content = json!({ "application/json": { "schema": self.given.subschema_for::<R>() } });
        let body = json!({ "application/json": { "schema": self.taken.subschema_for::<B>() } });
        let added = self.add("post", operation, Vec::new(), content);
        added["requestBody"] = json!({ "required": true, "content": body });
        added["responses"]["409"] = json!({ "$ref": "#/components/responses/Refused" });
    }

    pub fn stream<Q: JsonSchema, E: JsonSchema>(&mut self, operation: &Operation) {
        let content = json!({ "text/event-stream": { "schema": self.given.subschema_for::<E>() } });
        let mut parameters = self.query::<Q>();
        parameters.push(json!({
            "name": "Last-Event-ID",
            "in": "header",
            "description": "The `id` of the last event that was received. It takes the place of `after`.",
            "schema": { "type": "integer", "minimum": 0 },
        }));
        self.add("get", operation, parameters, content);
    }

    pub fn finish(mut self) -> Value {
        let problem =
            json!({ "application/json": { "schema": self.given.subschema_for::<Problem>() } });
        let response = |description| json!({ "description": description, "content": problem });
        json!({
            "openapi": "3.1.0",
            "info": { "title": "Lanework", "version": "1", "description": DESCRIPTION },
            "security": [{ "token": [] }],
            "paths": self.paths,
            "components": {
                "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
                "responses": {
                    "Malformed": response("The path, the query or the body is not understood."),
                    "Unauthorized": response("The token is missing or wrong."),
                    "Missing": response("There is no such run, step, task or log."),
                    "Refused": response("It cannot be done as the run stands."),
                    "Other": response("403 for a foreign Origin, 421 for a foreign Host, 500 for a run that cannot be read."),
                },
                "schemas": self.given.take_definitions(true),
            },
        })
    }

    fn query<Q: JsonSchema>(&mut self) -> Vec<Value> {
        let schema = self.taken.subschema_for::<Q>();
        let fields = schema.get("properties").and_then(Value::as_object).into_iter().flatten();
        let parameter = |(name, schema): (&String, &Value)| {
            let mut parameter = json!({ "name": name, "in": "query", "schema": schema });
            if let Some(words) =
                parameter["schema"].as_object_mut().and_then(|it| it.shift_remove("description"))
            {
                parameter["description"] = words;
            }
            parameter
        };
        fields.map(parameter).collect()
    }

    fn add(
        &mut self,
        method: &str,
        operation: &Operation,
        more: Vec<Value>,
        content: Value,
    ) -> &mut Value {
        let names =
            operation.path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        let refer = |name| json!({ "$ref": format!("#/components/responses/{name}") });
        let added = &mut self.paths.entry(operation.path).or_insert(json!({}))[method];
        *added = json!({
            "operationId": operation.id,
            "summary": operation.summary,
            "parameters": names.map(path_parameter).chain(more).collect::<Value>(),
            "responses": {
                "200": { "description": "Done.", "content": content },
                "400": refer("Malformed"),
                "401": refer("Unauthorized"),
                "404": refer("Missing"),
                "default": refer("Other"),
            },
        });
        added
    }
}

fn path_parameter(name: &str) -> Value {
    let (kind, description) = match name {
        "run" => ("string", "The run's id, or the start of it."),
        "task" => ("string", "The task's id."),
        "node" => ("integer", "A `node` from another response."),
        _ => ("string", "A handle from another response."),
    };
    json!({ "name": name, "in": "path", "required": true, "description": description, "schema": { "type": kind } })
}
