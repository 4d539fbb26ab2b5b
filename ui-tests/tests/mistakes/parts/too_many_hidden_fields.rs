use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

macro_rules! parts {
    ($($name:ident of $inner:ty;)*) => {$(
        #[net_part]
        pub struct $name {
            #[part] pub a: $inner,
            #[part] pub b: $inner,
            #[part] pub c: $inner,
            #[part] pub d: $inner,
        }
    )*};
}

#[net_part]
pub struct One {
    #[replicated(visible_if = is_shown)]
    pub secret: u8,
}

impl One {
    fn is_shown(&self, _: &World, _: PeerId) -> bool {
        false
    }
}

parts! { Four of One; Sixteen of Four; Many of Sixteen; }

#[net_entity]
pub struct Door {
    #[part]
    pub many: Many,
    #[part]
    pub more: One,
}

fn main() {}
