//! Quake III's entity state as one Tickwire entity, with no codecs.

use tickwire::prelude::*;

#[net_game]
pub struct Recorded;

macro_rules! entity_state {
    ($($field:ident: $type:ty,)*) => {
        #[net_entity]
        #[derive(Clone)]
        pub struct EntityState {
            $(#[replicated] $field: $type,)*
        }

        impl EntityState {
            /// The names of the fields, which are those of the recording's columns.
            pub const COLUMNS: &[&str] = &[$(stringify!($field)),*];

            /// Reads one cell for each of [`Self::COLUMNS`].
            pub fn parse<'a>(mut cells: impl Iterator<Item = &'a str>) -> Result<Self, String> {
                Ok(Self {
                    $($field: crate::recording::parse(stringify!($field), cells.next())?,)*
                })
            }

            /// Equality of bits, which tells the two zeros apart and lets NaN equal itself.
            pub fn is_identical(&self, other: &Self) -> bool {
                $(self.$field.to_ne_bytes() == other.$field.to_ne_bytes())&&*
            }
        }
    };
}

entity_state! {
    angles2_0: f32,
    angles2_1: f32,
    angles2_2: f32,
    angles_0: f32,
    angles_1: f32,
    angles_2: f32,
    apos_tr_base_0: f32,
    apos_tr_base_1: f32,
    apos_tr_base_2: f32,
    apos_tr_delta_0: f32,
    apos_tr_delta_1: f32,
    apos_tr_delta_2: f32,
    apos_tr_duration: u32,
    apos_tr_time: u32,
    apos_tr_type: u8,
    client_num: u8,
    constant_light: u32,
    e_flags: u32,
    e_type: u8,
    event: u16,
    event_parm: u8,
    frame: u16,
    generic1: u8,
    ground_entity_num: u16,
    legs_anim: u8,
    loop_sound: u8,
    modelindex: u8,
    modelindex2: u8,
    origin2_0: f32,
    origin2_1: f32,
    origin2_2: f32,
    origin_0: f32,
    origin_1: f32,
    origin_2: f32,
    other_entity_num: u16,
    other_entity_num2: u16,
    pos_tr_base_0: f32,
    pos_tr_base_1: f32,
    pos_tr_base_2: f32,
    pos_tr_delta_0: f32,
    pos_tr_delta_1: f32,
    pos_tr_delta_2: f32,
    pos_tr_duration: u32,
    pos_tr_time: u32,
    pos_tr_type: u8,
    powerups: u16,
    solid: u32,
    time: u32,
    time2: u32,
    torso_anim: u8,
    weapon: u8,
}
