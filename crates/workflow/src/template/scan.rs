//! Finds, without running it, what is wrong with a template and which names it takes from outside.

use std::collections::HashSet;
use std::ops::Range;

use lanework_types::lookalike::NO_BREAK_SPACE;
use minijinja::machinery::ast::{BinOpKind, Call, CallArg, Expr, Macro, Stmt, UnaryOpKind};
use minijinja::machinery::{Span, Token, parse, parse_expr, tokenize};

use super::{ENVIRONMENT, nesting};
use crate::wording::{nearest, quote};

/// For suggestions only: the environment says what exists.
const FILTERS: &str = "abs attr batch bool capitalize chain count default dictsort escape fence \
    first float format fromjson groupby head indent int items join last length lines list lower map \
    max min pprint reject rejectattr replace reverse round select selectattr slice slug sort split \
    string sum tail title tojson trim unique upper zip";
const TESTS: &str = "boolean defined divisibleby endingwith equalto even false float in integer \
    iterable lower mapping none number odd sameas sequence startingwith string true undefined";

#[derive(Default)]
pub(crate) struct Scan {
    pub(crate) faults: Vec<Fault>,
    pub(crate) mentions: Vec<Mention>,
}

pub(crate) struct Fault {
    pub(crate) span: Range<usize>,
    pub(crate) message: String,
    pub(crate) fix: String,
}

/// A name from outside, and the fields and items that are taken from it in turn.
pub(crate) struct Mention {
    pub(crate) name: String,
    pub(crate) span: Range<usize>,
    pub(crate) path: Vec<Part>,
    /// It is only asked whether there is such a value.
    pub(crate) is_tested: bool,
    /// It goes straight to `is defined`, `is undefined` or `default`.
    pub(crate) may_be_undefined: bool,
}

pub(crate) struct Part {
    /// `None` for an index, or a key that is worked out.
    pub(crate) key: Option<String>,
    pub(crate) span: Range<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Template,
    Expression,
    Condition,
}

pub(crate) fn scan(source: &str, form: Form) -> Scan {
    let mut walker = Walker { found: Scan::default(), scopes: vec![HashSet::new()] };
    if let Some(span) = nesting::excess(source, form != Form::Template) {
        let fix = "split it up, with `{% set %}` or a `value` step";
        walker.fault(span, "this is nested or chained too deeply", fix);
        return walker.found;
    }
    let (walked, noun, fix) = if form == Form::Template {
        let parsed = parse(source, "", ENVIRONMENT.syntax().clone());
        let fix = "correct it, or put literal braces between `{% raw %}` and `{% endraw %}`";
        (parsed.map(|template| walker.statement(&template)), "template", fix)
    } else {
        let fix = "write one expression, such as `steps.test.ok and not run.attended`";
        let walked = parse_expr(source).map(|it| walker.operand(&it, form == Form::Condition));
        (walked, "expression", fix)
    };
    if let Err(error) = walked {
        let detail = lanework_types::text::excerpt(error.detail().unwrap_or("bad syntax"), 200);
        let span = error.range().unwrap_or(0..0);
        if source.get(span.start..).is_some_and(|rest| rest.starts_with(NO_BREAK_SPACE)) {
            // The lexer's span is one byte long, and so ends inside the character.
            let span = span.start..span.start + NO_BREAK_SPACE.len_utf8();
            let message = format!("not a valid {noun}: this is a non-breaking space (U+00A0)");
            walker.fault(span, message, "replace each one with an ordinary space");
        } else {
            walker.fault(span, format!("not a valid {noun}: {detail}"), fix);
        }
    }
    walker.found
}

/// Where the expression is, if `source` is one `{{ … }}` and nothing else.
pub(crate) fn sole_expression(source: &str) -> Option<Range<usize>> {
    let whole = source.trim();
    let inner = whole.strip_prefix("{{")?.strip_suffix("}}")?;
    let mut tokens = tokenize(whole, false, ENVIRONMENT.syntax().clone()).map_while(Result::ok);
    let (_, close) = tokens.find(|(token, _)| matches!(token, Token::VariableEnd))?;
    if range(close).end < whole.len() {
        return None;
    }
    let rest = inner.strip_prefix(['-', '+']).unwrap_or(inner).trim_start();
    let start = source.trim_end().len() - "}}".len() - rest.len();
    Some(start..start + rest.strip_suffix(['-', '+']).unwrap_or(rest).trim_end().len())
}

/// Whether `source` renders as itself.
pub(crate) fn is_plain(source: &str) -> bool {
    !["{{", "{%", "{#"].iter().any(|opening| source.contains(opening))
}

pub(super) fn range(span: Span) -> Range<usize> {
    span.start_offset as usize..span.end_offset as usize
}

fn name_at_end(span: Span, name: &str) -> Range<usize> {
    range(span).end.saturating_sub(name.len())..range(span).end
}

fn name_at_start(span: Span, name: &str) -> Range<usize> {
    range(span).start..range(span).start + name.len()
}

/// `kind` is `filter` or `test`, each of which is also the test for one.
fn exists(kind: &str, name: &str) -> bool {
    ENVIRONMENT.empty_state().perform_test(kind, &[name.into()]).unwrap_or(false)
}

fn functions() -> impl Iterator<Item = &'static str> {
    ENVIRONMENT.globals().map(|(name, _)| name)
}

struct Walker<'s> {
    found: Scan,
    /// The names that the template has bound itself.
    scopes: Vec<HashSet<&'s str>>,
}

impl<'s> Walker<'s> {
    fn fault(&mut self, span: Range<usize>, message: impl Into<String>, fix: impl Into<String>) {
        self.found.faults.push(Fault { span, message: message.into(), fix: fix.into() });
    }

    fn is_bound(&self, name: &str) -> bool {
        self.scopes.iter().any(|scope| scope.contains(name))
    }

    fn bind(&mut self, name: &'s str) {
        self.scopes.last_mut().map(|scope| scope.insert(name));
    }

    fn assign(&mut self, target: &Expr<'s>) {
        match target {
            Expr::Var(variable) => self.bind(variable.id),
            Expr::List(list) => list.items.iter().for_each(|item| self.assign(item)),
            Expr::Tuple(tuple) => tuple.items.iter().for_each(|item| self.assign(item)),
            _ => self.expression(target),
        }
    }

    fn scoped(&mut self, walk: impl FnOnce(&mut Self)) {
        self.scopes.push(HashSet::new());
        walk(self);
        self.scopes.pop();
    }

    fn body(&mut self, statements: &[Stmt<'s>]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Stmt<'s>) {
        match statement {
            Stmt::Template(template) => self.body(&template.children),
            Stmt::EmitExpr(emit) => self.expression(&emit.expr),
            Stmt::EmitRaw(_) | Stmt::Continue(_) | Stmt::Break(_) => {}
            Stmt::ForLoop(each) => {
                self.expression(&each.iter);
                self.scoped(|walker| {
                    walker.assign(&each.target);
                    walker.all(&each.filter_expr);
                    walker.bind("loop");
                    walker.body(&each.body);
                });
                self.body(&each.else_body);
            }
            Stmt::IfCond(choice) => {
                self.operand(&choice.expr, true);
                self.body(&choice.true_body);
                self.body(&choice.false_body);
            }
            Stmt::WithBlock(with) => self.scoped(|walker| {
                for (target, value) in &with.assignments {
                    walker.expression(value);
                    walker.assign(target);
                }
                walker.body(&with.body);
            }),
            Stmt::Set(set) => {
                self.expression(&set.expr);
                self.assign(&set.target);
            }
            Stmt::SetBlock(set) => {
                self.body(&set.body);
                self.all(&set.filter);
                self.assign(&set.target);
            }
            Stmt::AutoEscape(block) => {
                self.expression(&block.enabled);
                self.body(&block.body);
            }
            Stmt::FilterBlock(block) => {
                self.expression(&block.filter);
                self.body(&block.body);
            }
            Stmt::Block(block) => self.scoped(|walker| walker.body(&block.body)),
            Stmt::Macro(definition) => {
                self.bind(definition.name);
                self.definition(definition);
            }
            Stmt::CallBlock(block) => {
                self.call(&block.call);
                self.definition(&block.macro_decl);
            }
            Stmt::Do(action) => self.call(&action.call),
            Stmt::Import(import) => self.other_file(import.span()),
            Stmt::FromImport(import) => self.other_file(import.span()),
            Stmt::Extends(extends) => self.other_file(extends.span()),
            Stmt::Include(include) => self.other_file(include.span()),
        }
    }

    fn other_file(&mut self, span: Span) {
        let fix = "write the text here, or pass it in as an input";
        self.fault(range(span), "a template cannot load another file", fix);
    }

    fn definition(&mut self, definition: &Macro<'s>) {
        self.all(&definition.defaults);
        self.scoped(|walker| {
            definition.args.iter().for_each(|argument| walker.assign(argument));
            walker.bind("caller");
            walker.body(&definition.body);
        });
    }

    fn all<'e>(&mut self, expressions: impl IntoIterator<Item = &'e Expr<'s>>)
    where
        's: 'e,
    {
        expressions.into_iter().for_each(|expression| self.expression(expression));
    }

    fn expression(&mut self, expression: &Expr<'s>) {
        self.operand(expression, false);
    }

    fn operand(&mut self, expression: &Expr<'s>, is_tested: bool) {
        match expression {
            Expr::Var(_) | Expr::GetAttr(_) | Expr::GetItem(_) => self.path(expression, is_tested),
            Expr::Const(_) => {}
            Expr::Slice(slice) => {
                self.expression(&slice.expr);
                self.all([&slice.start, &slice.stop, &slice.step].into_iter().flatten());
            }
            Expr::UnaryOp(unary) => self.operand(&unary.expr, matches!(unary.op, UnaryOpKind::Not)),
            Expr::BinOp(binary) => {
                let (left, right) = match binary.op {
                    BinOpKind::ScAnd => (true, is_tested),
                    BinOpKind::ScOr => (is_tested, is_tested),
                    BinOpKind::Eq | BinOpKind::Ne => {
                        (matches!(&binary.right, Expr::Const(it) if it.value.is_none()), false)
                    }
                    _ => (false, false),
                };
                self.operand(&binary.left, left);
                self.operand(&binary.right, right);
            }
            Expr::Compare(chain) => {
                self.expression(&chain.expr);
                self.all(chain.ops.iter().map(|link| &link.expr));
            }
            Expr::IfExpr(choice) => {
                self.expression(&choice.true_expr);
                self.operand(&choice.test_expr, true);
                self.all(&choice.false_expr);
            }
            Expr::Filter(filter) => {
                if let Some(value) = &filter.expr {
                    self.subject(value, filter.name);
                }
                self.builtin("filter", filter.name, filter.span(), FILTERS);
                self.arguments(&filter.args);
            }
            Expr::Test(test) => {
                self.subject(&test.expr, test.name);
                self.builtin("test", test.name, test.span(), TESTS);
                self.arguments(&test.args);
            }
            Expr::Call(call) => self.call(call),
            Expr::List(list) => self.all(&list.items),
            Expr::Tuple(tuple) => self.all(&tuple.items),
            Expr::Map(map) => self.all(map.keys.iter().chain(&map.values)),
        }
    }

    /// What the filter or test called `name` is applied to.
    fn subject(&mut self, value: &Expr<'s>, name: &str) {
        let before = self.found.mentions.len();
        self.operand(value, name == "none");
        if let (Expr::GetAttr(_) | Expr::GetItem(_), Some([mention])) =
            (value, self.found.mentions.get_mut(before..))
        {
            mention.may_be_undefined = matches!(name, "defined" | "undefined" | "default" | "d");
        }
    }

    fn path(&mut self, mut expression: &Expr<'s>, is_tested: bool) {
        let mut path = Vec::new();
        let variable = loop {
            expression = match expression {
                Expr::Var(variable) => break variable,
                Expr::GetAttr(get) => {
                    let span = name_at_end(get.span(), get.name);
                    path.push(Part { key: Some(get.name.to_owned()), span });
                    &get.expr
                }
                Expr::GetItem(get) => {
                    let key = match &get.subscript_expr {
                        Expr::Const(key) => key.value.as_str().map(str::to_owned),
                        _ => None,
                    };
                    path.push(Part { key, span: range(get.subscript_expr.span()) });
                    self.expression(&get.subscript_expr);
                    &get.expr
                }
                _ => return self.expression(expression),
            };
        };
        if !self.is_bound(variable.id) {
            path.reverse();
            let (name, span) = (variable.id.to_owned(), range(variable.span()));
            let mention = Mention { name, span, path, is_tested, may_be_undefined: false };
            self.found.mentions.push(mention);
        }
    }

    fn builtin(&mut self, kind: &str, name: &str, span: Span, common: &'static str) {
        if !exists(kind, name) {
            let fix = match nearest(name, common.split(' ')) {
                Some(near) => format!("did you mean `{near}`?"),
                None => format!("use one of MiniJinja's built-in {kind}s"),
            };
            self.fault(name_at_start(span, name), format!("unknown {kind} {}", quote(name)), fix);
        }
    }

    fn call(&mut self, call: &Call<'s>) {
        match &call.expr {
            Expr::Var(name) if self.is_bound(name.id) || functions().any(|it| it == name.id) => {}
            Expr::Var(name) => {
                let fix = match name.id {
                    "len" => "write `value | length`".to_owned(),
                    id if exists("filter", id) => format!("write `value | {id}`"),
                    id => crate::wording::suggest(id, functions().collect::<Vec<_>>()),
                };
                self.fault(range(name.span()), format!("unknown function {}", quote(name.id)), fix);
            }
            Expr::GetAttr(get) if !matches!(&get.expr, Expr::Var(it) if it.id == "loop") => {
                self.expression(&get.expr);
                let filter = if exists("filter", get.name) { get.name } else { "trim" };
                let message = format!("values have no method {}", quote(get.name));
                let fix = format!("use a filter or a test, as in `value | {filter}`");
                self.fault(name_at_end(get.span(), get.name), message, fix);
            }
            callee => self.expression(callee),
        }
        self.arguments(&call.args);
    }

    fn arguments(&mut self, arguments: &[CallArg<'s>]) {
        self.all(arguments.iter().map(|argument| match argument {
            CallArg::Pos(value)
            | CallArg::Kwarg(_, value)
            | CallArg::PosSplat(value)
            | CallArg::KwargSplat(value) => value,
        }));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_exists_is_suggested() {
        for (kind, names) in [("filter", FILTERS), ("test", TESTS)] {
            assert!(names.split(' ').all(|name| exists(kind, name)), "{kind}");
        }
    }
}
