//! Adds a probe to each block, arm, closure and condition of a source file, so that the lab can tell
//! which of them a case has reached.

use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{BinOp, Expr};

/// The text with its probes. `file` tells them from those of other files.
pub(crate) fn add(text: &str, file: u16) -> syn::Result<String> {
    let mut probes = Probes { file, count: 0, insertions: Vec::new() };
    probes.visit_file(&syn::parse_str(text)?);
    let mut probed = String::new();
    let mut copied = 0;
    // They were made in the order of the text, and of those at one place the inner ones end first.
    probes.insertions.sort_by_key(|&(at, _)| at);
    for (at, code) in probes.insertions {
        probed += &text[copied..at];
        probed += &code;
        copied = at;
    }
    Ok(probed + &text[copied..])
}

struct Probes {
    file: u16,
    count: u16,
    insertions: Vec<(usize, String)>,
}

impl Probes {
    fn next_id(&mut self) -> String {
        self.count += 1;
        format!("{}, {}", self.file, self.count)
    }

    fn wrap(&mut self, expression: &Expr, before: String, after: &str) {
        let bytes = expression.span().byte_range();
        self.insertions.push((bytes.start, before));
        visit::visit_expr(self, expression);
        self.insertions.push((bytes.end, after.to_owned()));
    }

    /// For an expression that is a `bool`.
    fn condition(&mut self, expression: &Expr) {
        match expression {
            Expr::Binary(both) if matches!(both.op, BinOp::And(_) | BinOp::Or(_)) => {
                self.condition(&both.left);
                self.condition(&both.right);
            }
            Expr::Let(_) | Expr::Lit(_) => visit::visit_expr(self, expression),
            _ => {
                let call = format!("crate::coverage::condition({}, ", self.next_id());
                self.wrap(expression, call, ")");
            }
        }
    }

    /// For the body of an arm or a closure.
    fn body(&mut self, body: &Expr) {
        if matches!(body, Expr::Block(_) | Expr::Async(_)) || is_condition(body) {
            return self.visit_expr(body);
        }
        let bytes = body.span().byte_range();
        let call = format!("{{ crate::coverage::reached({}); ", self.next_id());
        self.insertions.push((bytes.start, call));
        self.visit_expr(body);
        self.insertions.push((bytes.end, " }".to_owned()));
    }
}

impl Visit<'_> for Probes {
    fn visit_item(&mut self, item: &syn::Item) {
        match item {
            syn::Item::Fn(function) if function.sig.constness.is_none() => {
                self.visit_block(&function.block)
            }
            syn::Item::Impl(_) | syn::Item::Trait(_) => visit::visit_item(self, item),
            _ => {}
        }
    }

    fn visit_impl_item(&mut self, item: &syn::ImplItem) {
        if let syn::ImplItem::Fn(function) = item
            && function.sig.constness.is_none()
        {
            self.visit_block(&function.block);
        }
    }

    fn visit_type(&mut self, _: &syn::Type) {}

    fn visit_pat(&mut self, pattern: &syn::Pat) {
        if let syn::Pat::Guard(guarded) = pattern {
            self.condition(&guarded.guard);
        }
    }

    fn visit_block(&mut self, block: &syn::Block) {
        let call = format!("crate::coverage::reached({});", self.next_id());
        self.insertions.push((block.brace_token.span.open().byte_range().end, call));
        visit::visit_block(self, block);
    }

    fn visit_arm(&mut self, arm: &syn::Arm) {
        self.visit_pat(&arm.pat);
        self.body(&arm.body);
    }

    fn visit_expr(&mut self, expression: &Expr) {
        match expression {
            Expr::Const(_) => {}
            // A mutant adds no probe, so that the catalogue does not steer the generator.
            Expr::If(switch) if is_switch(&switch.cond) => {
                if let Some((_, original)) = &switch.else_branch
                    && let Expr::Block(original) = &**original
                {
                    visit::visit_block(self, &original.block);
                }
            }
            Expr::If(choice) => {
                self.condition(&choice.cond);
                self.visit_block(&choice.then_branch);
                if let Some((_, otherwise)) = &choice.else_branch {
                    self.visit_expr(otherwise);
                }
            }
            Expr::Closure(closure) => self.body(&closure.body),
            _ if is_condition(expression) => self.condition(expression),
            _ => visit::visit_expr(self, expression),
        }
    }
}

/// Whether its form shows that it is a `bool`.
fn is_condition(expression: &Expr) -> bool {
    use BinOp::{And, Eq, Ge, Gt, Le, Lt, Ne, Or};
    const TESTS: [&str; 9] = [
        "all",
        "any",
        "contains",
        "ends_with",
        "eq_ignore_ascii_case",
        "is_empty",
        "is_none_or",
        "is_some_and",
        "starts_with",
    ];
    match expression {
        Expr::Binary(both) => {
            matches!(both.op, And(_) | Or(_) | Eq(_) | Ne(_) | Lt(_) | Le(_) | Gt(_) | Ge(_))
        }
        Expr::MethodCall(call) => TESTS.iter().any(|name| call.method == name),
        _ => false,
    }
}

fn is_switch(condition: &Expr) -> bool {
    let Expr::Call(call) = condition else { return false };
    matches!(&*call.func, Expr::Path(function) if function.path.segments.iter().any(|part| part.ident == "switch"))
}
