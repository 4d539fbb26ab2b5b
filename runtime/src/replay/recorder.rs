//! Samples a world into frames: the server's at each send, or a client's as it is drawn.

use std::{
    any::Any,
    io::{self, Write},
    sync::{Mutex, PoisonError},
    time::Duration,
};

use rustc_hash::FxHashSet;

use super::{
    format::{self, Moment},
    frame::{Frame, Item, LoadedLayer, Row},
    scene::Scene,
};
use crate::{
    capture::Chain,
    clock::Tick,
    levels::{LayerChange, Reach},
    messages::Message,
    protocol::{AnyId, Timing},
    rpc::{Call, OutgoingCall, Recipients},
    world::{Event, Game, Lifecycle, Outgoing, Presence, Session, Warning, World},
};

/// A frame is written this often even if nothing happens, so that a cut loses little.
const MAX_SILENCE: Duration = Duration::from_secs(1);
/// A keyframe follows this many times its own size in frames, which bounds both its share of the file and a seek.
const KEYFRAME_SPACING: usize = 8;
const MIN_KEYFRAME_GAP: usize = 64 << 10;

impl<G: Game> Session<G> {
    /// Records a [replay](crate::replay) from now on. A server or a host records the whole session, with all that it hides from
    /// players. A client records [its own view](Self::record_view). An earlier recording ends first.
    ///
    /// The writer is written to and flushed at each send, on the caller's thread. If that fails, the recording stops with a
    /// [`Warning::RecordingFailed`].
    pub fn record(&mut self, writer: impl Write + Send + 'static) {
        let [server, player] = self.driver.worlds_mut();
        server
            .or(player)
            .into_iter()
            .zip([writer])
            .for_each(|(world, writer)| start(world, Box::new(writer)));
    }

    /// Records this machine's player's world as it is drawn, with the calls and messages that it gets. It may run beside a
    /// host's recording of the whole. Returns `false` on a dedicated server.
    pub fn record_view(&mut self, writer: impl Write + Send + 'static) -> bool {
        self.player_world_mut()
            .map(|world| start(world, Box::new(writer)))
            .is_some()
    }

    /// Ends the recordings, as the end of the session would.
    ///
    /// # Errors
    ///
    /// If the last bytes could not be written.
    pub fn stop_recording(&mut self) -> io::Result<()> {
        let [server, player] = self.driver.worlds_mut().map(|it| it.map_or(Ok(()), stop));
        server.and(player)
    }
}

/// The session's clock, and the server's tick that the world shows.
struct Sample(Duration, Tick);

/// Gives the recorder of a world, if it has one, its turn. On the server that is before a send.
pub(crate) fn sample(world: &mut World, now: Duration, tick: Tick) {
    if let Some(tap) = world.tap {
        tap(world, &Sample(now, tick));
    }
}

fn start(world: &mut World, writer: Box<dyn Write + Send>) {
    stop(world).unwrap_or_else(|error| {
        world.warn(Warning::RecordingFailed {
            cause: error.to_string(),
        })
    });
    world.features.insert(Some(Recorder {
        writer: Mutex::new(writer),
        chain: Chain::default(),
        origin: None,
        sampled: Moment::default(),
        written: Duration::ZERO,
        scene: Scene::default(),
        frame: Frame::default(),
        present: FxHashSet::default(),
        is_following: false,
        until_keyframe: MIN_KEYFRAME_GAP,
    }));
    world.tap = Some(tap);
}

fn stop(world: &mut World) -> io::Result<()> {
    world.tap = None;
    world
        .state_mut::<Option<Recorder>>()
        .take()
        .map_or(Ok(()), |mut it| it.finish())
}

fn tap(world: &mut World, happening: &dyn Any) {
    let outcome = match world.is_ending() {
        true => stop(world),
        false => world.with_state(|recorder: &mut Option<Recorder>, world| {
            match (recorder, happening.downcast_ref()) {
                (Some(recorder), Some(&Sample(now, tick))) => recorder.sample(world, now, tick),
                (Some(recorder), None) if recorder.is_following => {
                    recorder.note(world, happening);
                    Ok(())
                }
                _ => Ok(()),
            }
        }),
    };
    if let Err(error) = outcome {
        (world.tap, *world.state_mut::<Option<Recorder>>()) = (None, None);
        world.warn(Warning::RecordingFailed {
            cause: error.to_string(),
        });
    }
}

struct Recorder {
    writer: Mutex<Box<dyn Write + Send>>,
    chain: Chain,
    /// The session's clock at the first frame.
    origin: Option<Duration>,
    /// The last sample, and the time of the last that was written.
    sampled: Moment,
    written: Duration,
    /// As of the last frame.
    scene: Scene,
    /// What has happened since, and the entities that this leaves.
    frame: Frame,
    present: FxHashSet<AnyId>,
    /// Whether the world has been described, so that what happens to it is noted.
    is_following: bool,
    /// In bytes.
    until_keyframe: usize,
}

impl Recorder {
    fn sample(&mut self, world: &mut World, now: Duration, tick: Tick) -> io::Result<()> {
        if !world.contains(AnyId::GAME) {
            return Ok(());
        }
        let mut bytes = Vec::new();
        if self.origin.is_none() {
            self.writer().write_all(&format::preamble())?;
            format::write_header(world, &mut bytes);
        }
        let time = now.saturating_sub(*self.origin.get_or_insert(now));
        let span = time.saturating_sub(self.sampled.time);
        // A little under a send, so that frames of about that length are not taken two at a time.
        let is_due = world.is_server()
            || span
                >= world
                    .registry
                    .rate
                    .time(0.9 * world.registry.send_interval as f64);
        if !std::mem::replace(&mut self.is_following, true) {
            self.describe(world);
        } else if world.is_server() {
            let outbox = std::mem::take(&mut world.outbox);
            outbox.iter().for_each(|item| self.note(world, item));
            world.outbox = outbox;
        } else if !is_due && self.frame.is_empty() {
            return Ok(());
        }
        for id in changed(world) {
            self.enter(world, id);
            self.capture(world, id);
        }
        let timing = Some(world.registry.timing);
        let is_retimed = self
            .sampled
            .timing
            .or_else(|| Some(Timing::of(&world.registry.protocol)))
            != timing;
        if is_retimed {
            format::write_timing(world.registry.timing, &mut bytes);
        }
        self.sampled = Moment {
            time,
            span,
            tick,
            timing,
        };
        match bytes.is_empty() && self.frame.is_empty() && time < self.written + MAX_SILENCE {
            true => Ok(()),
            false => self.write_frame(bytes),
        }
    }

    fn write_frame(&mut self, mut bytes: Vec<u8>) -> io::Result<()> {
        let frame = std::mem::take(&mut self.frame);
        let (coded, is_first) = (frame.write(&self.scene), self.sampled.time.is_zero());
        format::write_frame(self.sampled, &coded, &mut bytes);
        self.scene.apply(&frame);
        self.written = self.sampled.time;
        if is_first {
            self.until_keyframe = self.until_keyframe.max(KEYFRAME_SPACING * coded.len());
        } else if let Some(left) = self.until_keyframe.checked_sub(bytes.len()) {
            self.until_keyframe = left;
        } else {
            let keyframe = self.scene.introduction().write(&Scene::default());
            format::write_keyframe(&keyframe, &mut bytes);
            self.until_keyframe = MIN_KEYFRAME_GAP.max(KEYFRAME_SPACING * keyframe.len());
        }
        self.write(&bytes)
    }

    fn finish(&mut self) -> io::Result<()> {
        if self.origin.take().is_none() {
            return Ok(());
        }
        self.write_frame(Vec::new())?;
        self.write(&[format::END])
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        let mut blocks = Vec::new();
        self.chain.write(bytes, &mut blocks);
        let written = self
            .writer()
            .write_all(&blocks)
            .and_then(|()| self.writer().flush());
        written.inspect_err(|_| self.origin = None)
    }

    fn writer(&mut self) -> &mut dyn Write {
        self.writer
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes the world as it is.
    fn describe(&mut self, world: &mut World) {
        self.enter(world, AnyId::GAME);
        for change in Vec::from_iter(world.levels().introduction()) {
            self.note_layer(&change);
            if let LayerChange::Load(_, placed) = change {
                let gone = placed
                    .into_iter()
                    .filter(|&id| world.find(id).is_none() && !id.is_provisional());
                self.frame.items.extend(gone.map(|id| Item::Leave {
                    id,
                    has_despawned: true,
                }));
            }
        }
        for id in world.all_ids() {
            let root = world.rigs.root(id);
            if !self.present.contains(&id) {
                let rig = Vec::from_iter(
                    world
                        .rigs
                        .members(root)
                        .filter(|&id| world.find(id).is_some()),
                );
                rig.into_iter().for_each(|id| self.enter(world, id));
            }
        }
        self.frame
            .items
            .extend(world.peers.keys().map(|&peer| Item::Peer {
                peer,
                has_joined: true,
            }));
    }

    fn note(&mut self, world: &mut World, happening: &dyn Any) {
        let item = match happening.downcast_ref() {
            Some(&Outgoing::Spawned(id)) => {
                let rig = Vec::from_iter(world.rigs.members(id));
                return rig.into_iter().for_each(|id| self.enter(world, id));
            }
            Some(&Outgoing::Despawned(id)) => {
                let is_seen = self.present.contains(&id) && !world.handlers.is_unseen;
                self.leave(world, id, is_seen);
                // An authored entity that is out of sight is only frozen, until it is said to have despawned.
                if is_seen || !world.is_frozen(id) {
                    return;
                }
                Item::Leave {
                    id,
                    has_despawned: true,
                }
            }
            Some(&Outgoing::OwnerChanged(id, [_, owner])) if self.present.contains(&id) => {
                Item::Owner(id, owner)
            }
            Some(&Outgoing::PeerJoined(peer)) => Item::Peer {
                peer,
                has_joined: true,
            },
            Some(&Outgoing::PeerLeft(peer)) => Item::Peer {
                peer,
                has_joined: false,
            },
            Some(Outgoing::Other(item)) => return self.note(world, &**item),
            Some(_) => return,
            None => return self.note_other(world, happening),
        };
        self.frame.items.push(item);
    }

    fn note_other(&mut self, world: &mut World, happening: &dyn Any) {
        // A call to one player would mislead whoever watches the whole.
        let to_all = happening
            .downcast_ref()
            .filter(|it: &&OutgoingCall| matches!(it.1, Recipients::Roster { .. }));
        if let Some(Call {
            entity, rpc, words, ..
        }) = to_all.map(|it| &it.0).or(happening.downcast_ref())
        {
            // A predicted spawn enters with no hook.
            self.enter(world, *entity);
            let call = Item::Call {
                entity: *entity,
                rpc: *rpc as u32,
                arguments: words.clone(),
            };
            self.frame
                .items
                .extend(self.present.contains(entity).then_some(call));
        } else if let Some(Message {
            sender,
            kind,
            bytes,
        }) = happening.downcast_ref()
        {
            self.frame.items.push(Item::Message {
                sender: *sender,
                kind: *kind as u8,
                bytes: bytes.to_vec(),
            });
        } else if let Some(change) = happening.downcast_ref() {
            self.note_layer(change);
        } else if let Some(&Event::Frozen(id)) = happening.downcast_ref() {
            self.leave(world, id, false);
        } else if let Some(Lifecycle::Emptying) = happening.downcast_ref() {
            self.frame.items.push(Item::Reset);
            (self.present, self.is_following) = Default::default();
        }
    }

    fn note_layer(&mut self, change: &LayerChange) {
        self.frame.items.push(match change.clone() {
            LayerChange::Load(layer, mut placed) => {
                placed.retain(|it| !it.is_provisional());
                let (offset, is_on, is_client_only) =
                    (layer.offset, layer.is_on, layer.reach == Reach::Clients);
                Item::Load(LoadedLayer {
                    name: layer.name,
                    offset,
                    is_client_only,
                    is_on,
                    placed,
                })
            }
            LayerChange::Unload(name) => Item::Unload(name),
            LayerChange::Switch(name, is_on) => Item::Switch(name, is_on),
        });
    }

    /// Adds an entity, unless it is there, or is one that no client is told of.
    fn enter(&mut self, world: &mut World, id: AnyId) {
        if self.present.contains(&id)
            || id.is_provisional()
            || world.is_frozen(id)
            || world.levels().is_secret(id)
        {
            return;
        }
        let parent = world.rigs.parent(id);
        if let Some((owner, row)) =
            read(world, id).filter(|_| parent.is_none_or(|it| self.present.contains(&it)))
        {
            self.present.insert(id);
            self.frame.rows.insert(id, row);
            self.frame.items.push(Item::Enter { id, owner, parent });
        }
    }

    fn leave(&mut self, world: &mut World, id: AnyId, has_despawned: bool) {
        self.capture(world, id);
        if self.present.remove(&id) {
            self.frame.items.push(Item::Leave { id, has_despawned });
        }
    }

    fn capture(&mut self, world: &mut World, id: AnyId) {
        if let Some((_, row)) = self
            .present
            .contains(&id)
            .then(|| read(world, id))
            .flatten()
            && (self.frame.rows.contains_key(&id) || self.scene.row(id) != Some(&row))
        {
            self.frame.rows.insert(id, row);
        }
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        if let Err(error) = self.finish() {
            tracing::warn!("the replay is incomplete: {error}");
        }
    }
}

/// The entities that may have changed. Drawing leaves no mark on a client's.
fn changed(world: &World) -> Vec<AnyId> {
    if !world.is_server() {
        return world.all_ids();
    }
    let tables = (0..world.registry.kinds.len() as u16).map(|kind| world.table(kind));
    let slots = tables.flat_map(|table| table.touched().map(|slot| &table.slots[slot]));
    slots
        .filter(|it| it.presence == Presence::Live)
        .map(|it| it.id)
        .collect()
}

/// An entity's owner and row, unless it is busy or a field breaks a limit. On the server it may have departed.
fn read(world: &mut World, id: AnyId) -> Option<(Option<crate::protocol::PeerId>, Row)> {
    let table = world.table(id.kind);
    let has_departed = table
        .slots
        .get(id.index as usize)
        .is_some_and(|it| it.id == id && it.presence == Presence::Departed);
    let slot = table.find(id).or(has_departed.then_some(id.index as usize));
    let slot = slot.filter(|&it| !world.code.vtable(id.kind).is_busy(table, it))?;
    let (owner, mut packed) = (table.slots[slot].owner, world.take_packer());
    world.pack(id.kind, slot, false, &mut packed);
    world.translate_row(id.kind, false, &mut packed);
    let row = (!packed.is_refused()).then(|| {
        (0..packed.field_count())
            .map(|it| packed.words_of(it).to_vec())
            .collect()
    });
    world.spare_packers.push(packed);
    Some((owner, row?))
}
