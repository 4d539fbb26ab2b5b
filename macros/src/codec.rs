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
        match Self::read(attributes, Self::NAMES, errors) {
            Some(options) => Self::from_options(&options, errors),
            None => Self::Plain,
        }
    }

    /// The options of that attribute, which may be any of those `known`.
    pub fn read(attributes: &[Attribute], known: &[&str], errors: &mut Errors) -> Option<Options> {
        let mut found = attributes.iter().filter(|it| it.path().is_ident("wire"));
        let first = found.next()?;
        for extra in found {
            errors.add(extra, "put all the options in one `#[wire(..)]`");
        }
        Some(Options::of(first, known, errors))
    }

    /// The first of the codec's options that is given.
    pub fn first_given(options: &Options) -> Option<&Setting> {
        Self::NAMES.iter().find_map(|name| options.get(name))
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
        Expr::Lit(value) => errors.fail(
            value,
            "`codec` takes a constant, with no quotes, as in `codec = codecs::Position`",
        ),
        Expr::Path(path) => Some(path.to_token_stream()),
        other => Some(quote_spanned!(other.span()=> const { #other })),
    }
}

fn ranged(range: &Setting, options: &Options, errors: &mut Errors) -> Option<TokenStream> {
    let value = range.value("0.0..=1.0", errors)?;
    let (min, max) = ends(value, errors)?;
    for end in [min, max] {
        let message = "the ends of a range are finite numbers, as in `range = 0.0..=1.0`";
        check_literal(end, |_| true, message, errors)?;
    }
    let known_ends = number(min).zip(number(max));
    if known_ends.is_some_and(|(min, max)| min >= max) {
        return errors.fail(value, "a range goes from its lower end to its higher end");
    }
    let span = range.name.span();
    let (min, max) = (float(min), float(max));
    let (call, precision, culprit) = match (options.get("bits"), options.get("step")) {
        (Some(_), Some(step)) => {
            return errors.fail(step, "give `bits` or `step`, since each decides the other");
        }
        (Some(bits), None) => {
            let bits = bits.value("8", errors)?;
            let is_valid = |n: f64| n.fract() == 0.0 && (1.0..=32.0).contains(&n);
            let message = "`bits` is a whole number from 1 to 32";
            check_literal(bits, is_valid, message, errors)?;
            let call = quote_spanned!(span=> with_bits(#min, #max, #bits));
            (call, number(bits).map(|n| Precision::Bits(n as u32)), bits)
        }
        (None, Some(step)) => {
            let step = step.value("0.01", errors)?;
            let message = "`step` is a number above zero, as in `step = 0.01`";
            check_literal(step, |step| step > 0.0, message, errors)?;
            let size = float(step);
            let call = quote_spanned!(span=> with_step(#min, #max, #size));
            (call, number(step).map(Precision::Step), step)
        }
        (None, None) if options.is_incomplete => return None,
        (None, None) => {
            let call = quote_spanned!(span=> whole(#min, #max));
            (call, Some(Precision::Whole), value)
        }
    };
    let scale = |((min, max), precision)| Scale {
        min,
        max,
        precision,
    };
    let known = known_ends.zip(precision).map(scale);
    match known.and_then(|scale| scale.flaw()) {
        Some(flaw) => errors.fail(culprit, flaw),
        None => Some(quote_spanned!(span=> ::tickwire::codec::Ranged::#call)),
    }
}

fn ends<'a>(range: &'a Expr, errors: &mut Errors) -> Option<(&'a Expr, &'a Expr)> {
    if let Expr::Range(range) = range
        && let (Some(min), RangeLimits::Closed(_), Some(max)) =
            (&range.start, &range.limits, &range.end)
    {
        return Some((min, max));
    }
    errors.fail(range, "a range includes both its ends: write `MIN..=MAX`")
}

/// Fails for a literal that is not a valid number. Other expressions are left to the compiler.
fn check_literal(
    expression: &Expr,
    is_valid: impl Fn(f64) -> bool,
    message: &str,
    errors: &mut Errors,
) -> Option<()> {
    let is_sound = number(expression).map_or(literal(expression).is_none(), is_valid);
    if is_sound {
        Some(())
    } else {
        errors.fail(expression, message)
    }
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
