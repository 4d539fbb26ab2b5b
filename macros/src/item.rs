//! Parses the item under an attribute, even while a method's body is half written.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::quote;
use syn::{Block, Expr, ImplItem, Item, Stmt};

/// The macro call that stands for a body while the rest is parsed.
const WRAPPER: &str = "__tickwire_unparsed";

/// A body that is not valid Rust is kept as its tokens. The compiler then gives its own error for
/// it, once, and the block's methods still exist for their callers and for an editor.
pub fn parse(item: TokenStream) -> syn::Result<Item> {
    syn::parse2(item.clone()).or_else(|error| {
        let wrapped = map_blocks(item, |block| map_blocks(block.stream(), wrap));
        let Ok(Item::Impl(mut block)) = syn::parse2(wrapped) else {
            return Err(error);
        };
        for item in &mut block.items {
            if let ImplItem::Fn(method) = item {
                unwrap(&mut method.block);
            }
        }
        Ok(Item::Impl(block))
    })
}

/// Replaces the contents of each outermost pair of braces.
fn map_blocks(tokens: TokenStream, contents: impl Fn(&Group) -> TokenStream) -> TokenStream {
    let map = |token| match token {
        TokenTree::Group(block) if block.delimiter() == Delimiter::Brace => {
            let mut mapped = Group::new(Delimiter::Brace, contents(&block));
            mapped.set_span(block.span());
            mapped.into()
        }
        other => other,
    };
    tokens.into_iter().map(map).collect()
}

fn wrap(body: &Group) -> TokenStream {
    if syn::parse2::<Expr>(quote!(#body)).is_ok() {
        return body.stream();
    }
    let wrapper = quote::format_ident!("{WRAPPER}");
    quote!(#wrapper! #body)
}

fn unwrap(body: &mut Block) {
    if let [Stmt::Macro(call)] = body.stmts.as_slice()
        && call.mac.path.is_ident(WRAPPER)
    {
        body.stmts = vec![Stmt::Expr(Expr::Verbatim(call.mac.tokens.clone()), None)];
    }
}
