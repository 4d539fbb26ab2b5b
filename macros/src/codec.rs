//! The options that choose a codec: `codec = EXPR`, or `range = A..=B` with `bits`, `step` or neither.

use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Attribute, Expr, Ident, Lit, RangeLimits, Type, UnOp};
use tickwire_schema::file::{Precision, Scale};

use crate::errors::Errors;
use crate::options::{Options, Setting, literal};
use crate::syntax::{generate_at, mentions};

/// The codec chosen for a field or an argument.
#[derive(Clone, Default)]
pub enum CodecOptions {
    #[default]
    Plain,
    /// A constant expression.
    Named(TokenStream),
    /// A call that makes a `Ranged`.
    Ranged(TokenStream),
    /// The options have a mistake, so there is no knowing what the type must suit.
    Unknown,
}

impl CodecOptions {
    /// The options that [`Self::from_options`] reads.
    pub const NAMES: &[&str] = &["codec", "range", "bits", "step"];

    /// Reads the `#[wire(..)]` attribute among `attributes`, if there is one.
    pub fn from_attributes(attributes: &[Attribute], errors: &mut Errors) -> Self {
        let mut found = attributes.iter().filter(|it| it.path().is_ident("wire"));
        let Some(first) = found.next() else {
            return Self::default();
        };
        for extra in found {
            errors.add(extra, "put all the options in one `#[wire(..)]`");
        }
        Self::from_options(&Options::of(first, Self::NAMES, errors), errors)
    }

    /// Picks the codec's options out of an attribute that may have others too.
    pub fn from_options(options: &Options, errors: &mut Errors) -> Self {
        let [codec, range, bits, step] =
            ["codec", "range", "bits", "step"].map(|name| options.get(name));
        let before = errors.count();
        let chosen = match (codec, range) {
            (Some(codec), _) => {
                if let Some(extra) = range.or(bits).or(step) {
                    let name = &extra.name;
                    errors.add(
                        extra,
                        format!("`codec` already says how the value is sent; remove `{name}`"),
                    );
                }
                named(codec, errors).map(Self::Named)
            }
            (None, Some(range)) => ranged(range, options, errors).map(Self::Ranged),
            (None, None) => {
                if let Some(extra) = bits.or(step).filter(|_| options.lacks("range")) {
                    let name = &extra.name;
                    errors.add(
                        extra,
                        format!("`{name}` divides a range; add one, as in `range = 0.0..=1.0`"),
                    );
                }
                None
            }
        };
        if options.is_incomplete || errors.count() > before {
            return Self::Unknown;
        }
        chosen.unwrap_or_default()
    }

    /// A constant expression for the codec, which may follow `&` with no parentheses.
    pub fn expression(&self) -> TokenStream {
        match self {
            Self::Plain => quote!(::tickwire::codec::Plain),
            Self::Named(expression) => expression.clone(),
            Self::Ranged(call) => quote_spanned!(call.span()=> const { #call }),
            Self::Unknown => quote!(::tickwire::__private::Unknown),
        }
    }

    /// An associated function that gives the codec as one for `ty`. When all uses go through it, a
    /// type that does not suit its codec is one error, and not one for each use.
    pub fn accessor(&self, name: &Ident, ty: &Type, doc: &str) -> TokenStream {
        let body = match self {
            // `cargo check` evaluates a constant item, but not a `const` block. An item cannot name `Self`.
            Self::Ranged(call) if !mentions(call.clone(), "Self") => generate_at! { ty.span() =>
                const __CODEC: ::tickwire::codec::Ranged = #call;
                &__CODEC
            },
            _ => {
                let codec = self.expression();
                generate_at!(ty.span() => &#codec)
            }
        };
        generate_at! { ty.span() =>
            #[doc = #doc]
            #[inline]
            fn #name() -> &'static impl ::tickwire::__private::Codec<#ty> {
                #body
            }
        }
    }
}

fn named(codec: &Setting, errors: &mut Errors) -> Option<TokenStream> {
    match codec.value("codecs::Position", errors)? {
        Expr::Lit(value) => {
            errors.add(
                value,
                "`codec` takes a constant, with no quotes, as in `codec = codecs::Position`",
            );
            None
        }
        Expr::Path(path) => Some(path.to_token_stream()),
        other => Some(quote_spanned!(other.span()=> const { #other })),
    }
}

fn ranged(range: &Setting, options: &Options, errors: &mut Errors) -> Option<TokenStream> {
    let value = range.value("0.0..=1.0", errors)?;
    let (min, max) = ends(value, errors)?;
    if let Some(end) = [min, max]
        .into_iter()
        .find(|it| is_written_out(it) && number(it).is_none())
    {
        errors.add(
            end,
            "the ends of a range are finite numbers, as in `range = 0.0..=1.0`",
        );
        return None;
    }
    let known_ends = number(min).zip(number(max));
    if known_ends.is_some_and(|(min, max)| min >= max) {
        errors.add(value, "a range goes from its lower end to its higher end");
        return None;
    }
    let span = range.name.span();
    let (min, max) = (float(min), float(max));
    let (call, precision, culprit) = match (options.get("bits"), options.get("step")) {
        (Some(_), Some(step)) => {
            errors.add(step, "give `bits` or `step`, since each decides the other");
            return None;
        }
        (Some(bits), None) => {
            let bits = bits.value("8", errors)?;
            let is_valid = |n: f64| n.fract() == 0.0 && (1.0..=32.0).contains(&n);
            if is_written_out(bits) && !number(bits).is_some_and(is_valid) {
                errors.add(bits, "`bits` is a whole number from 1 to 32");
                return None;
            }
            let precision = number(bits).map(|bits| Precision::Bits(bits as u32));
            (
                quote_spanned!(span=> with_bits(#min, #max, #bits)),
                precision,
                bits,
            )
        }
        (None, Some(step)) => {
            let step = step.value("0.01", errors)?;
            if is_written_out(step) && !number(step).is_some_and(|step| step > 0.0) {
                errors.add(step, "`step` is a number above zero, as in `step = 0.01`");
                return None;
            }
            let (size, precision) = (float(step), number(step).map(Precision::Step));
            (
                quote_spanned!(span=> with_step(#min, #max, #size)),
                precision,
                step,
            )
        }
        (None, None) if options.is_incomplete => return None,
        (None, None) => (
            quote_spanned!(span=> whole(#min, #max)),
            Some(Precision::Whole),
            value,
        ),
    };
    if let Some(((min, max), precision)) = known_ends.zip(precision)
        && let Some(flaw) = (Scale {
            min,
            max,
            precision,
        })
        .flaw()
    {
        errors.add(culprit, flaw);
        return None;
    }
    Some(quote_spanned!(span=> ::tickwire::codec::Ranged::#call))
}

fn ends<'a>(range: &'a Expr, errors: &mut Errors) -> Option<(&'a Expr, &'a Expr)> {
    if let Expr::Range(range) = range
        && let (Some(min), RangeLimits::Closed(_), Some(max)) =
            (&range.start, &range.limits, &range.end)
    {
        return Some((min, max));
    }
    errors.add(range, "a range includes both its ends: write `MIN..=MAX`");
    None
}

fn is_written_out(expression: &Expr) -> bool {
    literal(expression).is_some() || number(expression).is_some()
}

/// The value of a numeric literal. Any other expression is left for the compiler to evaluate.
fn number(expression: &Expr) -> Option<f64> {
    let value: f64 = match expression {
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => -number(&unary.expr)?,
        Expr::Group(group) => number(&group.expr)?,
        _ => match literal(expression)? {
            Lit::Int(int) => int.base10_parse().ok()?,
            Lit::Float(float) => float.base10_parse().ok()?,
            _ => return None,
        },
    };
    value.is_finite().then_some(value)
}

/// `expression` as an `f64`, with no cast where it is a literal.
fn float(expression: &Expr) -> TokenStream {
    match (number(expression), expression) {
        (Some(value), _) => {
            let mut literal = Literal::f64_unsuffixed(value);
            literal.set_span(expression.span());
            literal.into_token_stream()
        }
        (None, Expr::Binary(_)) => quote!((#expression) as f64),
        (None, _) => quote!(#expression as f64),
    }
}
