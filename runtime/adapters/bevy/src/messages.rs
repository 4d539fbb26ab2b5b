//! What a session has to tell, as Bevy messages.

use std::ops::Deref;

use bevy_app::{App, PreUpdate};
use bevy_ecs::prelude::*;
use tickwire::{Game, Session};

use crate::{NetSession, NetSystems};

/// One of the session's [events](tickwire::Event).
#[derive(Message, Clone, Debug, PartialEq)]
pub struct NetEvent(pub tickwire::Event);

/// A value that a handler emitted. Name its type with [`emits`](crate::TickwirePlugin::emits).
#[derive(Message, Clone, Debug, PartialEq)]
pub struct Emitted<V: Send + Sync + 'static>(pub V);

impl<V: Send + Sync + 'static> Deref for Emitted<V> {
    type Target = V;

    fn deref(&self) -> &V {
        &self.0
    }
}

pub(crate) fn write_events<G: Game>(
    session: Option<ResMut<NetSession<G>>>,
    mut messages: MessageWriter<NetEvent>,
) {
    for event in session.into_iter().flat_map(|mut it| it.events()) {
        messages.write(NetEvent(event));
    }
}

pub(crate) fn add_emitted<G: Game, V: Send + Sync + 'static, I: Iterator<Item = V> + 'static>(
    app: &mut App,
    drain: fn(&mut Session<G>) -> I,
) {
    let write = move |session: Option<ResMut<NetSession<G>>>,
                      mut messages: MessageWriter<Emitted<V>>| {
        for value in session.into_iter().flat_map(|mut it| drain(&mut it)) {
            messages.write(Emitted(value));
        }
    };
    app.add_message::<Emitted<V>>()
        .add_systems(PreUpdate, write.in_set(NetSystems::Mirror));
}
