//! A mistake in a schema file, and how it is shown.

use std::ops::Range;

use super::reader::is_identifier;

/// A place in a file. Both numbers count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// The line.
    pub line: usize,
    /// The character within the line.
    pub column: usize,
}

impl Position {
    pub(super) fn of(text: &str, offset: usize) -> Self {
        let before = &text[..text.floor_char_boundary(offset)];
        let on_line = before.rsplit('\n').next().unwrap_or(before);
        Self {
            line: before.matches('\n').count() + 1,
            column: on_line.chars().count() + 1,
        }
    }
}

/// One thing wrong with a schema file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mistake {
    /// Where it starts.
    pub position: Position,
    /// What is wrong, and what to write instead.
    pub cause: String,
    source_line: String,
    underlined_chars: usize,
}

impl Mistake {
    pub(super) fn new(text: &str, span: Range<usize>, cause: String) -> Self {
        let position = Position::of(text, span.start);
        let source_line = text.lines().nth(position.line - 1).unwrap_or("");
        let underlined = text.get(span).and_then(|text| text.lines().next());
        Self {
            position,
            cause,
            source_line: source_line.replace(char::is_control, " "),
            underlined_chars: underlined.map_or(1, |text| text.chars().count().max(1)),
        }
    }

    /// The mistake behind an error in parsing `text` as TOML.
    pub fn syntax(text: &str, error: &toml::de::Error) -> Self {
        let span = error.span().unwrap_or_default();
        let mut mistake = Self::new(text, span, error.message().to_owned());
        let code = mistake.source_line.split('#').next().unwrap_or("");
        if code.contains(['“', '”', '‘', '’']) {
            mistake.cause = "these quotes are curly; write straight ones (\")".to_owned();
        } else if code.contains('\u{A0}') {
            mistake.cause = "this line has a no-break space; write a plain one".to_owned();
        } else if code.trim_start().starts_with("//") {
            mistake.cause = "in this file a comment starts with `#`".to_owned();
        } else if code.trim_end().ends_with(';') {
            mistake.cause = "in this file a line has no `;`; remove it".to_owned();
        } else if code
            .split_once(": ")
            .is_some_and(|(key, _)| is_identifier(key.trim()))
        {
            mistake.cause = "in this file a setting is written `key = value`".to_owned();
        } else if code.trim_start().starts_with("range") && code.contains("..") {
            mistake.cause = "in this file a range is written `range = [MIN, MAX]`".to_owned();
        }
        mistake
    }

    /// The mistake as `file:line:column: cause`, above the line with its part underlined.
    pub fn render(&self, file: &str) -> String {
        let Position { line, column } = self.position;
        let heading = format!("{file}:{line}:{column}: {}", self.cause);
        if self.source_line.trim().is_empty() {
            return heading;
        }
        let gutter = " ".repeat(line.to_string().len());
        let indent = " ".repeat(column - 1);
        let underline = "^".repeat(self.underlined_chars);
        let source = self.source_line.trim_end();
        format!("{heading}\n{line} | {source}\n{gutter} | {indent}{underline}")
    }
}
