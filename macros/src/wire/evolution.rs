//! Writes what a `Wire` type makes of a save from an earlier version.

use proc_macro2::TokenStream;
use syn::ext::IdentExt;
use syn::spanned::Spanned;

use super::model::{Body, Field, Treatment};
use crate::codec::CodecOptions;
use crate::save::{Save, member};
use crate::syntax::{generate, generate_at, member_name, named_if};

/// The closure that `evolve` takes.
pub fn list(body: &Body<'_>, save: Option<&Save>) -> TokenStream {
    let mut statements = renamed("", save);
    if let Some(discarded) = save.map(|it| &it.discarded).filter(|it| !it.is_empty()) {
        statements.extend(generate!(rules.discard(&[#(#discarded),*]);));
    }
    match body {
        Body::Struct(fields) => statements.extend(fields.iter().map(|it| field("", it))),
        Body::Enum(variants) => {
            for variant in variants {
                let name = variant.name.unraw().to_string();
                statements.extend(renamed(&name, variant.save.as_ref()));
                statements.extend(
                    variant
                        .fields
                        .iter()
                        .map(|it| field(&format!("{name}."), it)),
                );
            }
        }
    }
    let rules = named_if(!statements.is_empty(), "rules");
    generate!(|#rules| { #statements })
}

fn renamed(name: &str, save: Option<&Save>) -> TokenStream {
    match save.map(|it| &it.former_names).filter(|it| !it.is_empty()) {
        Some(names) => generate!(rules.renamed(#name, &[#(#names),*]);),
        None => TokenStream::new(),
    }
}

fn field(prefix: &str, field: &Field<'_>) -> TokenStream {
    let (name, ty) = (format!("{prefix}{}", member_name(&field.member)), field.ty);
    let codec = match (&field.treatment, field.saved_alone()) {
        (Treatment::Codec(codec), _) | (_, Some(codec)) => codec,
        (Treatment::Plain, _) => &CodecOptions::Plain,
        _ if field.save.is_none() => return generate!(rules.unmarked(#name);),
        _ => return generate!(rules.discard(&[#name]);),
    };
    let member = member(&name, ty, field.save.as_ref());
    // These are the calls that pack it, so a type that does not suit them gives no second error.
    let pack = super::expand::call_by(codec, ty, "pack", generate!(value, packer));
    generate_at!(ty.span() => rules.field::<#ty>(#member, |value, packer| #pack);)
}
