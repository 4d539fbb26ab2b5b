//! A game in one crate with Bevy, whose types are neither `Clone` nor components.

use bevy::prelude::*;
use tickwire_bevy::prelude::*;

#[derive(Wire, Default)]
pub struct Controls {
    pub walk: NetVec2,
    pub fire: NetButton,
}

#[net_game(schema = "tests/plugin/net.toml")]
pub struct Yard;

#[net_game]
impl Yard {
    #[on(peer_joined)]
    fn admit(&mut self, cx: &mut ServerCx<Self>, peer: PeerId) {
        cx.spawn_for(peer, Hero::default());
    }
}

#[net_part]
#[derive(Default)]
pub struct Health {
    #[replicated]
    pub points: u8,
}

#[net_entity]
#[derive(Default)]
pub struct Hero {
    #[part]
    pub body: NetTransform,
    #[part]
    pub health: Health,
}

#[derive(Debug, PartialEq)]
pub struct Bang(pub Vec3);

#[net_entity]
impl Hero {
    #[predicted]
    fn walk(&mut self, cx: &mut Cx<Self>, input: &Controls) {
        self.body.position += input.walk.extend(0.0) * cx.dt();
        if input.fire.was_pressed() {
            cx.spawn_predicted(Dart::default());
            cx.emit(Bang(self.body.position.to_bevy()));
        }
    }
}

#[net_entity]
#[derive(Default)]
pub struct Dart {
    #[predicted]
    pub age: u8,
}

#[net_entity]
impl Dart {
    #[predicted]
    fn fly(&mut self, cx: &mut Cx<Self>) {
        self.age += 1;
        if self.age == 200 {
            cx.despawn_predicted();
        }
    }
}

#[net_entity]
pub struct Flat {
    #[replicated(position)]
    pub place: NetVec2,
}

#[net_entity]
#[derive(Default)]
pub struct Prop {
    #[part]
    pub body: NetTransform,
}

#[net_entity]
#[derive(Default)]
pub struct Note {
    #[replicated]
    pub text: String,
    #[replicated]
    pub about: Option<Id<Prop>>,
}
