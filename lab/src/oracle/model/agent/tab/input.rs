//! What `click`, `type` and `submit` must give to which element, and whether that takes it.

use std::rc::Rc;

use super::tools::{SeenInput, find};
use crate::oracle::model::agent::action::{Action, Sources};
use crate::oracle::model::agent::calls::SeenCall;
use crate::oracle::model::agent::decision::Halt;
use crate::oracle::model::agent::run::Run;
use crate::trace::Input;
use crate::world::page::Document;

impl Run<'_> {
    /// Whether the element took what it was given.
    pub(super) fn check_input(
        &mut self,
        action: &Action,
        call: &SeenCall<'_>,
    ) -> Result<bool, Halt> {
        let driver = self.tab.driver.as_mut().ok_or(Halt::Unknown)?;
        let document = Rc::clone(&driver.document);
        let seen = std::mem::take(&mut driver.inputs);
        // Whether an element exists tells the agent something of the page.
        if !seen.is_empty() || call.outcome == "no_element" {
            self.actor.add(&Sources::of(&action.origin));
        }
        let is_same_page = Rc::ptr_eq(&document, &self.tab.document);
        let named =
            find(&document, &action.fields[0].1).filter(|_| is_same_page || !seen.is_empty());
        let Some(named) = named else {
            if seen.is_empty() {
                return Err(Halt::Ends("no_element"));
            }
            return Err(Halt::Missing("no element should have been given input".to_owned()));
        };
        let text = String::from_utf8_lossy(&action.body);
        let keys = text.chars().filter(|key| !key.is_control()).map(|key| Input::Key(key.into()));
        let (element, inputs) = match call.tool {
            "click" => (named, vec![Input::Click]),
            "type" if document.elements[named].tag == "select" => (named, keys.collect()),
            "type" => (named, vec![Input::Text(text.to_string())]),
            _ => (first_control_within(&document, named).unwrap_or(named), vec![Input::Enter]),
        };
        let is_right = |(seen, input): (&SeenInput<'_>, &Input)| {
            Rc::ptr_eq(&seen.document, &document) && seen.element == element && seen.input == input
        };
        if seen.len() != inputs.len() || !seen.iter().zip(&inputs).all(is_right) {
            return Err(Halt::Missing(format!(
                "element {element} should have been given {inputs:?}"
            )));
        }
        if call.tool != "type" {
            return Ok(true);
        }
        let is_taken = self.enter(&document, element, &text);
        if !is_same_page {
            self.tab.values.clear();
        }
        Ok(is_taken)
    }

    /// A list must come to the option with this text. A field may reformat it, so any new value counts.
    fn enter(&mut self, document: &Document, index: usize, text: &str) -> bool {
        let element = &document.elements[index];
        let at_first = || element.attribute("value").unwrap_or_default().to_owned();
        let value = self.tab.values.entry(index).or_insert_with(at_first);
        let before = value.clone();
        if element.tag == "select" {
            let mut starts =
                text.char_indices().rev().map(|(at, key)| &text[..at + key.len_utf8()]);
            *value =
                starts.find_map(|start| document.option_beginning(index, start)).unwrap_or(before);
            return value.to_lowercase() == text.to_lowercase();
        }
        *value = element.taking(text).unwrap_or(before.clone());
        *value == text || (*value != before && !value.is_empty())
    }
}

/// A form cannot have the focus.
fn first_control_within(document: &Document, outer: usize) -> Option<usize> {
    let is_within = |&index: &usize| document.lineage(index).skip(1).any(|it| it == outer);
    let controls = document.matching("button, input").into_iter();
    controls.filter(is_within).find(|&it| document.is_shown(it))
}
