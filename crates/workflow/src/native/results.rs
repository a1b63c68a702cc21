//! Checks the JSON Schema of a step's result where it is written.

use super::{Loader, texts};
use crate::document::{Field, Value};
use crate::schema::Schema;
use crate::wording::{nearest, quote};

const TYPES: &[&str] = &["object", "array", "string", "integer", "number", "boolean", "null"];

/// Keywords that hold a schema or a list of them.
const APPLICATORS: &str = "items prefixItems additionalItems contains additionalProperties \
    propertyNames unevaluatedItems unevaluatedProperties allOf anyOf oneOf not if then else \
    contentSchema";
/// Keywords that hold schemas by name.
const MAPS: &str = "properties patternProperties dependentSchemas $defs definitions";
const OTHERS: &str = "type enum const required dependentRequired dependencies minimum maximum \
    exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength pattern format minItems \
    maxItems uniqueItems minContains maxContains minProperties maxProperties title description \
    default examples deprecated readOnly writeOnly contentEncoding contentMediaType $schema $id \
    $ref $anchor $dynamicRef $dynamicAnchor $comment $vocabulary";

/// The schema that `field` holds, or that is in the file which it names.
pub(super) fn read(loader: &mut Loader, field: Field) -> Option<serde_json::Value> {
    let Some(path) = field.peek("file") else { return check(field) };
    field.object(crate::document::Shape::strict(&["file"]))?;
    let file = loader.context.folder.resolve(path)?;
    let document = loader.document(&file, "schema file")?;
    check(document.root(field.report).for_step_of(field.site))
}

fn check(field: Field) -> Option<serde_json::Value> {
    let Value::Object(_) = field.value() else {
        return field.mismatch("a JSON Schema", "write `{ type: object, … }` or `{ file: PATH }`");
    };
    let schema = texts::data(field)?;
    if !keywords(field) {
        return None;
    }
    let Err(error) = Schema::compile(&schema) else { return Some(schema) };
    let pointer = error.instance_path().to_string();
    let place = pointer.split('/').skip(1).try_fold(field, |outer, name| {
        let inner = match outer.value() {
            Value::Array(_) => {
                name.parse().ok().and_then(|at: usize| outer.items().get(at).copied())
            }
            _ => outer.peek(&name.replace("~1", "/").replace("~0", "~")),
        };
        inner.ok_or(outer)
    });
    let detail = lanework_types::text::one_line(&error.to_string(), 200);
    let fix = "correct it; a `$ref` may only point into this same schema";
    place.unwrap_or_else(|it| it).reject(format!("not a valid JSON Schema: {detail}"), fix)
}

/// Warns of keywords that look misspelt, and gives whether every `type` is one.
fn keywords(schema: Field) -> bool {
    let is_in = |list: &str, key| list.split(' ').any(|keyword| keyword == key);
    let all = |schemas: Vec<Field>| schemas.into_iter().filter(|&it| !keywords(it)).count() == 0;
    let members = match schema.value() {
        Value::Array(_) => return all(schema.items()),
        Value::Object(_) => schema.members().unwrap_or_default(),
        _ => return true,
    };
    let mut is_sound = true;
    for member in members {
        let (key, field) = (member.key, member.field);
        match field.value() {
            Value::Text(_) if key == "type" => is_sound &= field.word(TYPES).is_some(),
            Value::Object(_) if is_in(MAPS, key) => {
                is_sound &= all(field.members().iter().flatten().map(|it| it.field).collect());
            }
            _ if is_in(APPLICATORS, key) => is_sound &= keywords(field),
            _ => {
                let known = [APPLICATORS, MAPS, OTHERS].into_iter().flat_map(|it| it.split(' '));
                if let Some(near) = nearest(key, known).filter(|near| *near != key) {
                    let message = format!("JSON Schema ignores the unknown keyword {}", quote(key));
                    schema.report.warn(member.key_site, message, format!("did you mean `{near}`?"));
                }
            }
        }
    }
    is_sound
}
