//! The plugin, and the order of a frame.

use std::{
    marker::PhantomData,
    ops::{Deref, DerefMut},
};

use bevy_app::{App, Plugin, PostUpdate, PreUpdate};
use bevy_ecs::prelude::*;
use bevy_input::InputSystems;
use bevy_platform::time::Instant;
use bevy_time::{Real, Time};
use bevy_transform::TransformSystems;
use tickwire::{Game, Session};

use crate::{
    NetEntities, NetEvent, messages,
    mirror::{self, Mirror},
};

/// The session that the plugin runs. Insert one to start, and remove or replace it to leave.
#[derive(Resource, Debug)]
pub struct NetSession<G: Game>(pub Session<G>);

impl<G: Game> Deref for NetSession<G> {
    type Target = Session<G>;

    fn deref(&self) -> &Session<G> {
        &self.0
    }
}

impl<G: Game> DerefMut for NetSession<G> {
    fn deref_mut(&mut self) -> &mut Session<G> {
        &mut self.0
    }
}

/// The steps of a frame, in this order. They run in `PreUpdate`, after Bevy has read its input devices.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NetSystems {
    /// For your systems that set the input, so that it leaves in this frame.
    Input,
    /// The session receives, runs its ticks and sends.
    Update,
    /// Bevy's entities catch up with it, and its messages are written.
    Mirror,
}

/// Runs the [`NetSession`] of a game, and mirrors its entities.
///
/// It follows `Time<Real>`, so pausing or slowing Bevy's virtual time does not stall the connection.
#[derive(Debug)]
#[must_use]
pub struct TickwirePlugin<G> {
    emitted: Vec<fn(&mut App)>,
    are_children_relative: bool,
    game: PhantomData<fn() -> G>,
}

impl<G: Game> Default for TickwirePlugin<G> {
    fn default() -> Self {
        Self {
            emitted: Vec::new(),
            are_children_relative: false,
            game: PhantomData,
        }
    }
}

impl<G: Game> TickwirePlugin<G> {
    /// Writes each `V` that a handler in the local world [emits](tickwire::Cx::emit) as an [`Emitted<V>`](crate::Emitted).
    pub fn emits<V: Send + Sync + 'static>(mut self) -> Self {
        self.emitted
            .push(|app| messages::add_emitted(app, Session::<G>::drain::<V>));
        self
    }

    /// The same for what handlers in the server's world emit, if this machine has that.
    pub fn emits_on_server<V: Send + Sync + 'static>(mut self) -> Self {
        self.emitted
            .push(|app| messages::add_emitted(app, Session::<G>::drain_server::<V>));
        self
    }

    /// Takes a child's position and rotation to be relative to its parent's.
    ///
    /// Otherwise they are in the world, as they are for Tickwire's physics, and its `Transform` is worked out so.
    pub fn relative_children(self) -> Self {
        Self {
            are_children_relative: true,
            ..self
        }
    }
}

impl<G: Game> Plugin for TickwirePlugin<G> {
    fn build(&self, app: &mut App) {
        let sets = (NetSystems::Input, NetSystems::Update, NetSystems::Mirror);
        app.add_message::<NetEvent>()
            .init_resource::<NetEntities<G>>()
            .insert_resource(Mirror::<G>::new(self.are_children_relative))
            .configure_sets(PreUpdate, sets.chain().after(InputSystems))
            .add_systems(PreUpdate, update::<G>.in_set(NetSystems::Update))
            .add_systems(
                PreUpdate,
                (mirror::run::<G>, messages::write_events::<G>)
                    .chain()
                    .in_set(NetSystems::Mirror),
            )
            .add_systems(
                PostUpdate,
                mirror::keep_children::<G>.before(TransformSystems::Propagate),
            );
        self.emitted.iter().for_each(|add| add(app));
    }
}

#[allow(clippy::disallowed_methods, reason = "a server measures its own work")]
fn update<G: Game>(session: Option<ResMut<NetSession<G>>>, time: Res<Time<Real>>) {
    if let Some(mut session) = session {
        // The session's clock began when it did, which may be long after the app.
        let now = session.now() + time.delta();
        let (began, before) = (Instant::now(), session.server_world().map(|it| it.tick()));
        session.update_at(now);
        if session.server_world().map(|it| it.tick()) != before {
            session.note_work(began.elapsed());
        }
    }
}
