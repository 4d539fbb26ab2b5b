//! Writes the list of what a save holds of a struct.

use proc_macro2::TokenStream;
use syn::ext::IdentExt;
use syn::spanned::Spanned;

use super::Field;
use super::expand::codec_name;
use crate::entity::Subject;
use crate::save::{Save, member};
use crate::side::Side;
use crate::syntax::{generate, generate_at};

/// The options of `#[save]` on the struct itself.
pub(super) fn options_of(subject: Subject) -> &'static [&'static str] {
    match subject {
        Subject::Entity => &["skip", "was", "discard", "migrate"],
        Subject::Game => &["was", "discard", "migrate", "resources"],
        Subject::Part => &["discard", "migrate"],
    }
}

impl Field {
    /// Whether the server may keep data in it that a save would lose unasked.
    pub(super) fn is_unmarked(&self) -> bool {
        let is_for_clients = self.only.as_ref().is_some_and(|it| it.side == Side::Client);
        self.save.is_none() && self.replicated.is_none() && self.part.is_none() && !is_for_clients
    }
}

/// The item of the `Fields` impl.
pub(super) fn list(fields: &[Field], save: Option<&Save>) -> TokenStream {
    let (mut first, mut last) = (TokenStream::new(), TokenStream::new());
    if let Some(Save {
        former_names,
        discarded,
        migrate,
        resources,
        ..
    }) = save
    {
        first = generate!(list.options(&[#(#former_names),*], &[#(#discarded),*]););
        for path in resources {
            let name = path.segments.last().map(|it| it.ident.unraw().to_string());
            last.extend(generate_at!(path.span() => list.attach(&::tickwire::__private::SavedResource::of::<#path>(#name));));
        }
        if let Some(method) = migrate {
            let is_bare = matches!(method, syn::Expr::Path(it) if it.path.get_ident().is_some());
            let owner = is_bare.then(|| generate!(Self::));
            last.extend(generate_at!(method.span() => list.attach(&::tickwire::__private::Migration::<Self>(#owner #method));));
        }
    }
    let is_skipped = save.is_some_and(|it| it.is_skipped);
    let fields = fields.iter().filter(|_| !is_skipped).filter_map(|it| {
        let (cfgs, statement) = (&it.cfgs, statement(it)?);
        Some(generate!(#cfgs #statement))
    });
    generate! {
        #[inline]
        fn __tickwire_saved(list: &mut impl ::tickwire::__private::SavedList<Self>) {
            use ::tickwire::__private::ProbeFallback as _;
            list.default(::tickwire::__private::Probe::<Self>::DEFAULT);
            #first #(#fields)* #last
        }
    }
}

fn statement(field: &Field) -> Option<TokenStream> {
    let (
        Field {
            ident, ty, save, ..
        },
        name,
    ) = (field, field.name());
    let access = generate!(|it| &it.#ident, |it| &mut it.#ident);
    if field.part.is_some() {
        let (former_names, part) = (
            save.iter().flat_map(|it| &it.former_names),
            field.as_fields(),
        );
        return Some(
            generate!(#part::__tickwire_join_saved(list, #name, &[#(#former_names),*], #access);),
        );
    }
    let is_skipped = save.as_ref().is_some_and(|it| it.is_skipped);
    let codec = match (&field.replicated, save) {
        (Some(_), _) => {
            let codec = codec_name(field);
            generate_at!(ty.span() => Self::#codec())
        }
        (None, Some(save)) if !is_skipped => {
            let codec = save.codec.expression();
            generate_at!(ty.span() => &#codec)
        }
        (None, Some(_)) => return Some(generate!(list.options(&[], &[#name]);)),
        _ => return None,
    };
    let member = match is_skipped {
        true => generate_at! {
            ty.span() =>
            ::tickwire::__private::Member::new(#name, ::core::option::Option::Some(<#ty as ::core::default::Default>::default)).skip()
        },
        false => member(&name, ty, save.as_ref()),
    };
    Some(generate_at!(ty.span() => list.field::<#ty>(#member, #codec, #access);))
}
