//! Feeds the macros garbled input. None may panic, and what they emit must still be Rust.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use proc_macro2::{Group, TokenStream, TokenTree};
use quote::quote;
use syn::{Field, Item};

use crate::samples::{self, Expander};
use crate::stray;

const SEEDS: u64 = 6000;

/// What may be put in, besides the samples' own tokens.
const ODDITIES: &str = r#"
    r#type r#to _ self Self crate async unsafe const dyn impl mut pub enum union where 名前
    0 -1 1e999 1e-320 0x10 340282366920938463463374607431768211456 2u8 1.5f32 true
    "" "a b" "r#x" "../" "\0" 'a' b"x" c"x" () [] {} (,) [cfg] [on] [rpc] [wire = 1] [cfg_attr(a, on)]
    [predicted] [part] [net_part] [collider] [net_game] [net_entity] [rollback(skip)] [server_only] [client_only]
    , ; = & < > ! # . : ? * |
"#;

#[test]
fn garbled_input_gives_errors_and_no_panic() {
    let samples = samples::all();
    let mut pool: Vec<_> = ODDITIES
        .parse::<TokenStream>()
        .unwrap()
        .into_iter()
        .collect();
    pool.extend(samples.iter().flat_map(|it| flatten(it.item.clone())));
    let strays: Expander = |_, item| stray::expand("rpc", item);

    let (mut parsed, mut refused) = (0, 0);
    for seed in 0..SEEDS {
        let mut rng = Rng::with_seed(seed);
        let sample = &samples[rng.usize(..samples.len())];
        // Now and then an item meets the wrong macro.
        let expand = match rng.u8(..20) {
            0 => strays,
            1 | 2 => samples[rng.usize(..samples.len())].expand,
            _ => sample.expand,
        };
        let (mut arguments, mut item) = (sample.arguments.clone(), sample.item.clone());
        for _ in 0..rng.u8(1..=2) {
            let part = if rng.u8(..10) == 0 {
                &mut arguments
            } else {
                &mut item
            };
            let mut place = rng.usize(..=flatten(part.clone()).len());
            *part = mutate(part.clone(), &mut place, &pool, &mut rng);
        }

        let input = format!("seed {seed}: ({arguments}) {item}");
        let is_rust = is_an_item(item.clone());
        let output = catch_unwind(AssertUnwindSafe(|| expand(arguments, item)));
        let output = output.unwrap_or_else(|_| panic!("a macro panicked on {input}"));
        if is_rust {
            let error = syn::parse2::<syn::File>(output.clone()).err();
            assert!(error.is_none(), "{input}\ngave {output}\n{error:?}");
            parsed += 1;
            refused += u64::from(output.to_string().contains("compile_error"));
        }
    }
    // Enough of the input must get past the parser to reach both the checks and the expanders.
    let accepted = parsed - refused;
    assert!(
        refused > SEEDS / 20 && accepted > SEEDS / 20,
        "{refused} refused, {accepted} accepted"
    );
}

/// Whether the compiler's parser would accept `tokens`. Unlike syn's, it refuses a field called `_`.
fn is_an_item(tokens: TokenStream) -> bool {
    let is_named = |field: &Field| field.ident.as_ref().is_none_or(|name| name != "_");
    match syn::parse2(tokens) {
        Ok(Item::Struct(item)) => item.fields.iter().all(is_named),
        Ok(Item::Enum(item)) => item.variants.iter().flat_map(|it| &it.fields).all(is_named),
        other => other.is_ok(),
    }
}

/// Every token, with each group followed by its contents.
fn flatten(tokens: TokenStream) -> Vec<TokenTree> {
    let with_contents = |token: TokenTree| {
        let contents = match &token {
            TokenTree::Group(group) => flatten(group.stream()),
            _ => Vec::new(),
        };
        std::iter::once(token).chain(contents)
    };
    tokens.into_iter().flat_map(with_contents).collect()
}

/// Changes the token at `place`, which counts down in the order of [`flatten`].
fn mutate(
    tokens: TokenStream,
    place: &mut usize,
    pool: &[TokenTree],
    rng: &mut Rng,
) -> TokenStream {
    let mut visit = |token: TokenTree| {
        let is_chosen = *place == 0;
        *place = place.wrapping_sub(1);
        match token {
            _ if is_chosen => replacement(&token, pool, rng),
            TokenTree::Group(group) => {
                let contents = mutate(group.stream(), place, pool, rng);
                TokenTree::from(Group::new(group.delimiter(), contents)).into()
            }
            other => other.into(),
        }
    };
    tokens.into_iter().flat_map(&mut visit).collect()
}

fn replacement(token: &TokenTree, pool: &[TokenTree], rng: &mut Rng) -> TokenStream {
    let other = &pool[rng.usize(..pool.len())];
    match rng.u8(..8) {
        0 => quote!(),
        1 => quote!(#token #token),
        2 => quote!(#token #other),
        3 => quote!(#other),
        // A token of the same kind is the likeliest to leave valid Rust.
        _ => {
            let alike: Vec<_> = pool.iter().filter(|it| are_alike(it, token)).collect();
            let other = rng.choice(alike);
            quote!(#other)
        }
    }
}

fn are_alike(a: &TokenTree, b: &TokenTree) -> bool {
    match (a, b) {
        (TokenTree::Group(a), TokenTree::Group(b)) => a.delimiter() == b.delimiter(),
        _ => std::mem::discriminant(a) == std::mem::discriminant(b),
    }
}
