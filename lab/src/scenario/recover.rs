//! Finds a document's further mistakes, by mending or leaving out each one and reading it again.

use egress_gateway::yaml::{Node, Problem, Span, Value};

const MAX_TRIES: usize = 40;
/// Other parts name what these define, so without them there would be errors that are not there.
const DEFINING: [&str; 10] = [
    "each",
    "canaries",
    "gateways",
    "tailnet",
    "routes",
    "runs",
    "profiles",
    "grant",
    "start",
    "add_route",
];

/// All the problems that `load` finds, given the first, in the order of the file.
pub(super) fn problems(
    document: &Node,
    first: Problem,
    mut load: impl FnMut(&Node) -> Option<Problem>,
) -> Vec<Problem> {
    let mut document = document.clone();
    let mut problems = vec![first.clone()];
    // What has lost a part may look empty or incomplete for that reason alone.
    let mut problem = first;
    let mut disturbed = Vec::new();
    for _ in 0..MAX_TRIES {
        if !(mend(&mut document, &problem)
            || leave_out(&mut document, problem.span(), &mut disturbed))
        {
            break;
        }
        let Some(next) = load(&document) else { break };
        let is_about_variables = !disturbed.is_empty() && is_under(&document, "each", next.span());
        if !is_about_variables
            && !disturbed.contains(&next.span())
            && problems.iter().all(|known| known.span() != next.span())
        {
            problems.push(next.clone());
        }
        problem = next;
    }
    problems.sort_by_key(Problem::span);
    problems
}

/// Takes the problem's own suggestion.
fn mend(node: &mut Node, problem: &Problem) -> bool {
    let Some((typed, meant)) = problem.correction() else { return false };
    match &mut node.value {
        Value::Text(text) if node.span == problem.span() && text.contains(typed) => {
            *text = text.replacen(typed, meant, 1).into();
            true
        }
        Value::List(items) => items.iter_mut().any(|item| mend(item, problem)),
        Value::Map(entries) => {
            entries.iter_mut().any(|(key, value)| mend(key, problem) || mend(value, problem))
        }
        _ => false,
    }
}

/// Removes the innermost entry or item that the span is the place of.
fn leave_out(node: &mut Node, span: Span, disturbed: &mut Vec<Span>) -> bool {
    let is_defining = |key: &Node| key.text().is_ok_and(|key| DEFINING.contains(&key));
    let defines = |node: &Node| {
        node.entries().is_ok_and(|entries| entries.iter().any(|(key, _)| is_defining(key)))
    };
    let is_done = match &mut node.value {
        Value::List(items) => {
            items.iter_mut().any(|item| leave_out(item, span, disturbed))
                || items.extract_if(.., |item| item.span == span && !defines(item)).count() > 0
        }
        Value::Map(entries) => {
            let mut open = entries.iter_mut().filter(|(key, _)| !is_defining(key));
            let inner =
                open.find_map(|(key, value)| leave_out(value, span, disturbed).then_some(key.span));
            disturbed.extend(inner);
            let is_it = |(key, value): &mut (Node, Node)| {
                !is_defining(key) && (key.span == span || value.span == span)
            };
            inner.is_some() || entries.extract_if(.., is_it).count() > 0
        }
        _ => false,
    };
    disturbed.extend(is_done.then_some(node.span));
    is_done
}

fn is_under(document: &Node, key: &str, span: Span) -> bool {
    fn holds(node: &Node, span: Span) -> bool {
        node.span == span
            || match &node.value {
                Value::List(items) => items.iter().any(|item| holds(item, span)),
                Value::Map(entries) => {
                    entries.iter().any(|(key, value)| holds(key, span) || holds(value, span))
                }
                _ => false,
            }
    }
    document.entries().is_ok_and(|entries| {
        entries.iter().any(|(name, value)| name.text() == Ok(key) && holds(value, span))
    })
}
