//! Reads the value of one line of a description.

use std::str::FromStr;

use crate::{Grid, Shape};

/// The deepest that the brackets of one shape may nest.
const MAX_NESTING: usize = 128;

/// A recursive-descent parser over what is left of a line. A method that returns `None` found
/// something else.
pub(super) struct Cursor<'a>(pub(super) &'a str);

impl<'a> Cursor<'a> {
    /// Takes `text`, if it comes next.
    pub(super) fn take(&mut self, text: &str) -> bool {
        self.expect(text).is_some()
    }

    pub(super) fn expect(&mut self, text: &str) -> Option<()> {
        self.0 = self.0.strip_prefix(text)?;
        Some(())
    }

    /// An identifier, or digits.
    pub(super) fn word(&mut self) -> Option<&'a str> {
        let end = self.0.find(|c| !is_in_word(c)).unwrap_or(self.0.len());
        let word;
        (word, self.0) = self.0.split_at(end);
        (end > 0).then_some(word)
    }

    pub(super) fn number<T: FromStr>(&mut self) -> Option<T> {
        self.word()?.parse().ok()
    }

    /// `name: shape` for each item of a list that `close` ends.
    pub(super) fn members(&mut self, close: &str) -> Option<Vec<(String, Shape)>> {
        self.list(close, |this| {
            let name = this.word()?.to_owned();
            this.expect(": ")?;
            Some((name, this.shape()?))
        })
    }

    pub(super) fn shape(&mut self) -> Option<Shape> {
        self.nested(MAX_NESTING)
    }

    /// The name of a struct or enum, with its generic arguments and its number among namesakes.
    pub(super) fn type_name(&mut self) -> Option<&'a str> {
        let start = self.0;
        self.word()?;
        if self.0.starts_with('<') {
            self.skip_arguments()?;
        }
        if self.take("#") {
            self.word()?;
        }
        Some(&start[..start.len() - self.0.len()])
    }

    fn skip_arguments(&mut self) -> Option<()> {
        let mut depth = 0_usize;
        let (end, _) = self.0.char_indices().find(|&(_, c)| {
            depth = depth + usize::from(c == '<') - usize::from(c == '>');
            depth == 0
        })?;
        self.0 = &self.0[end + 1..];
        Some(())
    }

    fn list<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.take(close) {
            if !items.is_empty() {
                self.expect(", ")?;
            }
            items.push(item(self)?);
        }
        Some(items)
    }

    fn nested(&mut self, levels: usize) -> Option<Shape> {
        let levels = levels.checked_sub(1)?;
        let inner = |this: &mut Self, open: &str, close: &str| {
            this.expect(open)?;
            let shape = this.nested(levels)?;
            this.expect(close).map(|()| Box::new(shape))
        };
        if self.take("(") {
            return self.list(")", |this| this.nested(levels)).map(Shape::Tuple);
        }
        if self.0.starts_with('[') {
            let (element, length) = (inner(self, "[", "; ")?, self.number::<u32>()?);
            self.expect("]")?;
            return Some(Shape::Array(element, length as usize));
        }
        if self.take("@") || self.0.starts_with(|c: char| c.is_ascii_uppercase()) {
            return Some(Shape::Named(self.type_name()?.to_owned()));
        }
        Some(match self.word()? {
            "bool" => Shape::Bool,
            "button" => Shape::Button,
            "f32" => Shape::F32,
            "f64" => Shape::F64,
            "char" => Shape::Char,
            "string" => Shape::String,
            "serde" => Shape::Serde,
            "id" => Shape::Id(self.enclosed("<", ">")?.to_owned()),
            "angle" => Shape::Angle(self.bits(32)?),
            "rotation" => Shape::Rotation(self.bits(24)?),
            "ranged" if self.0.starts_with('<') => {
                let number = inner(self, "<", ">")?;
                matches!(*number, Shape::Unsigned(_) | Shape::Signed(_) | Shape::F64)
                    .then_some(())?;
                Shape::RangedAs(number, grid(self.enclosed("(", ")")?)?)
            }
            "ranged" => Shape::Ranged(grid(self.enclosed("(", ")")?)?),
            "option" => Shape::Option(inner(self, "<", ">")?),
            "list" => Shape::List(inner(self, "<", ">")?),
            "set" => Shape::Set(inner(self, "<", ">")?),
            "map" => Shape::Map(inner(self, "<", ", ")?, inner(self, "", ">")?),
            word => match word.split_at(word.find(|c: char| c.is_ascii_digit())?) {
                ("vec", count) => Shape::Vector(inner(self, "<", ">")?, count.parse().ok()?),
                ("u", bits) => Shape::Unsigned(width(bits)?),
                ("i", bits) => Shape::Signed(width(bits)?),
                _ => return None,
            },
        })
    }

    fn enclosed(&mut self, open: &str, close: &str) -> Option<&'a str> {
        let inside;
        (inside, self.0) = self.0.strip_prefix(open)?.split_once(close)?;
        Some(inside)
    }

    fn bits(&mut self, most: u8) -> Option<u8> {
        let bits = self.enclosed("(", ")")?.parse().ok()?;
        (2..=most).contains(&bits).then_some(bits)
    }
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii()
}

fn width(bits: &str) -> Option<u8> {
    (bits.parse().ok()).filter(|bits| [8, 16, 32, 64, 128].contains(bits))
}

fn grid(text: &str) -> Option<Grid> {
    let (min, rest) = text.split_once("..=")?;
    let (max, step) = rest.split_once(" step ")?;
    let [min, max, step] =
        [min, max, step].map(|it| it.parse().ok().filter(|it: &f64| it.is_finite()));
    let (min, max, step) = (min?, max?, step?);
    let grid = (min <= max && step > 0.0).then(|| Grid::new(min, max, step))?;
    (grid.span() <= u32::MAX.into()).then_some(grid)
}
