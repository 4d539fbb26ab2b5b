//! Reads and checks the type that `Wire` is derived for.

use syn::{Attribute, Data, DeriveInput, Fields, Ident, Member, Type};

use crate::codec::CodecOptions;
use crate::errors::Errors;
use crate::options::Options;
use crate::save::Save;

pub enum Body<'a> {
    Struct(Vec<Field<'a>>),
    Enum(Vec<Variant<'a>>),
}

pub struct Variant<'a> {
    pub name: &'a Ident,
    pub fields: Vec<Field<'a>>,
    pub save: Option<Save>,
}

pub struct Field<'a> {
    pub position: usize,
    pub member: Member,
    pub ty: &'a Type,
    pub treatment: Treatment,
    /// Whether other players may be sent it, if it is of the game's input.
    pub is_shared: bool,
    pub save: Option<Save>,
}

impl Field<'_> {
    /// The codec of a field that is saved, and never sent.
    pub fn saved_alone(&self) -> Option<&CodecOptions> {
        let save = self.save.as_ref().filter(|it| !it.is_skipped);
        save.filter(|_| matches!(self.treatment, Treatment::Skip))
            .map(|it| &it.codec)
    }
}

/// How a field is sent.
pub enum Treatment {
    /// By its own `Wire` impl.
    Plain,
    Codec(CodecOptions),
    /// Not at all: the receiver uses its `Default`.
    Skip,
}

impl<'a> Body<'a> {
    /// Every field, of every variant.
    pub fn fields(&self) -> Vec<&Field<'a>> {
        match self {
            Self::Struct(fields) => fields.iter().collect(),
            Self::Enum(variants) => variants.iter().flat_map(|it| &it.fields).collect(),
        }
    }
}

pub fn parse<'a>(input: &'a DeriveInput, errors: &mut Errors) -> Body<'a> {
    reject_attributes(&input.attrs, "type", errors);
    for lifetime in input.generics.lifetimes() {
        errors.add(
            lifetime,
            "a received value owns its data, so a `Wire` type has no lifetimes; \
             use an owned type such as `String` or `Vec`",
        );
    }
    match &input.data {
        Data::Struct(data) => Body::Struct(fields(&data.fields, true, errors)),
        Data::Enum(data) => {
            let variants = data.variants.iter().map(|variant| {
                reject_attributes(&variant.attrs, "variant", errors);
                Variant {
                    name: &variant.ident,
                    save: Save::read(&variant.attrs, &["was"], errors),
                    fields: fields(&variant.fields, false, errors),
                }
            });
            Body::Enum(variants.collect())
        }
        Data::Union(data) => {
            errors.add(
                data.union_token,
                "a union does not say which field it holds, so it cannot be sent; use an enum",
            );
            Body::Struct(Vec::new())
        }
    }
}

fn reject_attributes(attributes: &[Attribute], place: &str, errors: &mut Errors) {
    for attribute in attributes.iter().filter(|it| it.path().is_ident("wire")) {
        errors.add(
            attribute,
            format!("`#[wire(..)]` goes on a field, not on the whole {place}"),
        );
    }
}

fn fields<'a>(fields: &'a Fields, is_struct: bool, errors: &mut Errors) -> Vec<Field<'a>> {
    let known = [CodecOptions::NAMES, &["skip", "shared"]].concat();
    (fields.iter().zip(fields.members()).enumerate())
        .map(|(position, (field, member))| {
            let options = CodecOptions::read(&field.attrs, &known, errors);
            let shared = options.as_ref().and_then(|it| it.flag("shared", errors));
            let treatment = options.as_ref().map_or(Treatment::Plain, |it| treatment(it, errors));
            if let Some(shared) = &shared {
                if !is_struct {
                    errors.add(shared, "`shared` goes on a field of the input's struct; mark the one that holds this enum");
                } else if matches!(treatment, Treatment::Skip) {
                    errors.add(shared, "a skipped field is never sent; remove `shared` or `skip`");
                }
            }
            let known: &[&str] = match treatment {
                Treatment::Skip => &["skip", "was", "default", "codec"],
                _ => &["was", "default"],
            };
            Field {
                save: Save::read(&field.attrs, known, errors),
                position,
                member,
                ty: &field.ty,
                treatment,
                is_shared: shared.is_some(),
            }
        })
        .collect()
}

fn treatment(options: &Options, errors: &mut Errors) -> Treatment {
    let is_skipped = options.flag("skip", errors).is_some();
    match CodecOptions::first_given(options) {
        Some(codec) if is_skipped => {
            let name = &codec.name;
            let message = format!("a skipped field is never sent; remove `{name}` or `skip`");
            errors.add(codec, message);
            Treatment::Skip
        }
        Some(_) => Treatment::Codec(CodecOptions::from_options(options, errors)),
        None if is_skipped => Treatment::Skip,
        None => Treatment::Plain,
    }
}
