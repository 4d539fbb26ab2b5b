//! Reads and checks the type that `Wire` is derived for.

use syn::{Attribute, Data, DeriveInput, Fields, Ident, Member, Type};

use crate::codec::CodecOptions;
use crate::errors::Errors;
use crate::options::Options;

pub enum Body<'a> {
    Struct(Vec<Field<'a>>),
    Enum(Vec<Variant<'a>>),
}

pub struct Variant<'a> {
    pub name: &'a Ident,
    pub fields: Vec<Field<'a>>,
}

pub struct Field<'a> {
    pub position: usize,
    pub member: Member,
    pub ty: &'a Type,
    pub treatment: Treatment,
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
        Data::Struct(data) => Body::Struct(fields(&data.fields, errors)),
        Data::Enum(data) => {
            let variants = data.variants.iter().map(|variant| {
                reject_attributes(&variant.attrs, "variant", errors);
                Variant {
                    name: &variant.ident,
                    fields: fields(&variant.fields, errors),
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

fn wire_attributes(attributes: &[Attribute]) -> impl Iterator<Item = &Attribute> {
    attributes.iter().filter(|it| it.path().is_ident("wire"))
}

fn reject_attributes(attributes: &[Attribute], place: &str, errors: &mut Errors) {
    for attribute in wire_attributes(attributes) {
        errors.add(
            attribute,
            format!("`#[wire(..)]` goes on a field, not on the whole {place}"),
        );
    }
}

fn fields<'a>(fields: &'a Fields, errors: &mut Errors) -> Vec<Field<'a>> {
    (fields.iter().zip(fields.members()).enumerate())
        .map(|(position, (field, member))| Field {
            position,
            member,
            ty: &field.ty,
            treatment: treatment(&field.attrs, errors),
        })
        .collect()
}

fn treatment(attributes: &[Attribute], errors: &mut Errors) -> Treatment {
    let mut attributes = wire_attributes(attributes);
    let Some(attribute) = attributes.next() else {
        return Treatment::Plain;
    };
    for extra in attributes {
        errors.add(extra, "put all the options in one `#[wire(..)]`");
    }
    let known = [CodecOptions::NAMES, &["skip"]].concat();
    let options = Options::of(attribute, &known, errors);
    let skip = options.get("skip").and_then(|skip| skip.switch(errors));
    let codec = (CodecOptions::NAMES.iter()).find_map(|name| options.get(name));
    match (skip, codec) {
        (Some(true), Some(codec)) => {
            let name = &codec.name;
            errors.add(
                codec,
                format!("a skipped field is never sent; remove `{name}` or `skip`"),
            );
            Treatment::Skip
        }
        (Some(true), None) => Treatment::Skip,
        (_, Some(_)) => Treatment::Codec(CodecOptions::from_options(&options, errors)),
        (_, None) => Treatment::Plain,
    }
}
