use serde_json::json;

use super::*;

async fn render(source: &str) -> Result<String, String> {
    let events = [json!({ "data": { "n": 1.5, "tag": "<b>" } }), json!({ "data": { "n": 2 } })];
    let it = json!({
        "events": events, "codon": { "startTime": 1000 }, "world": { "currentTime": 62_500 },
    });
    Template::compile(source).await?.render(&it.to_string()).await
}

#[tokio::test]
async fn templates_print_and_run() {
    for (source, expected) in [
        ("plain \"text\"\\\n{{events}} \0", "plain \"text\"\\\n{{events}} \0"),
        ("<%= it.events[0].data.tag %><%~ it.events[0].data.tag; %>", "<b><b>"),
        (
            "<% for (const e of it.events) { %>\n- <%= e.data.n.toFixed(1) %>;\n<% } %>\nend",
            "- 1.5;\n- 2.0;\nend",
        ),
        ("<% if (!it.events.length) { %>none<% } %><% else { %>some<% } %>", "some"),
        ("<%= Math.floor((it.world.currentTime - it.codon.startTime) / 1000) %>", "61"),
        ("<%= it.codon.startTime.toISOString() %>", "1970-01-01T00:00:01.000Z"),
        ("<%= '%>' + \"é%>\" /* %> */ %>|<%= 1 // one %>", "%>é%>|1"),
        ("a \n <%_ _%> \n b\n<%- -%>\nc", "abc"),
        ("<%= '😀'.slice(0, 1) %>", "\u{fffd}"),
        (
            "<%= [typeof require, typeof process, typeof fetch, typeof std, typeof os].join() %>",
            "undefined,undefined,undefined,undefined,undefined",
        ),
    ] {
        assert_eq!(render(source).await.as_deref(), Ok(expected), "{source}");
    }
}

#[tokio::test]
async fn a_bad_template_is_an_error_in_words() {
    for (source, expected) in [
        ("one\ntwo <%= it", "line 2 has no `%>`"),
        ("<% if ( %>", "unexpected token"),
        ("<%= it.nothing.here %>", "here"),
        ("<% throw 'no' %>", "no"),
        ("<% for (;;) try { for (;;); } catch {} %>", "ran for more than"),
        ("<% const f = () => 1 + f(); f() %>", "stack"),
        ("<% new Uint8Array(300 << 20) %>", "out of memory"),
        ("<%= 'x'.repeat(9 << 20) %>", "more than 8 MiB"),
    ] {
        let error = render(source).await.unwrap_err();
        assert!(error.contains(expected), "{source}: {error}");
    }
}

#[tokio::test]
async fn regular_expressions_are_javascripts_and_bounded() {
    assert_eq!(matches(r"(?<=rm )-(\w)\1", "sudo rm -ff").await, Ok(true));
    assert_eq!(matches("^rm", "sudo rm").await, Ok(false));
    assert_eq!(matches("(", "(").await, Ok(false));
    let error = matches("^(a+)+$", &("a".repeat(64) + "b")).await.unwrap_err();
    assert!(error.contains("ran for more than"), "{error}");
}

#[tokio::test]
async fn zod_becomes_json_schema() {
    let written = "// A finding.
        z.object({
            risk: z.enum(['low', 'high']).describe('How bad'),
            score: z.number().int().min(0).max(9),
            files: z.array(z.string().min(1)).max(3).optional(),
            note: z.string().nullable(),
        });";
    let expected = json!({
        "type": "object",
        "properties": {
            "risk": { "type": "string", "enum": ["low", "high"], "description": "How bad" },
            "score": { "type": "integer", "minimum": 0, "maximum": 9 },
            "files": { "type": "array", "items": { "type": "string", "minLength": 1 }, "maxItems": 3 },
            "note": { "anyOf": [{ "type": "string" }, { "type": "null" }] },
        },
        "required": ["risk", "score", "note"],
        "additionalProperties": false,
    });
    assert_eq!(zod(written).await, Ok(expected));
    for (written, expected) in [
        ("z.string().refine(x => x)", "`.refine` is not"),
        ("z.bigint()", "`z.bigint` is not"),
        ("z.object({ n: 3 })", "expected a Zod type"),
        ("'text'", "expected a Zod type"),
    ] {
        let error = zod(written).await.unwrap_err();
        assert!(error.contains(expected), "{written}: {error}");
    }
}
