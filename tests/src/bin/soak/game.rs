//! The game that is played. Its handlers decide nothing: each emits a `Note` of what it saw.
//!
//! One `visible_if` makes a server encode for each client apart from its first tick, so there are two
//! builds: [`veiled`] has those conditions, and [`open`] hides nothing until it is told to.

pub mod duel;
pub mod note;
pub mod props;
pub mod runner;

use tickwire::{Entity, Game, Match, prelude::*};

use self::{
    duel::Score,
    props::Prop,
    runner::{Controls, Gait},
};

/// The ticks from one send to the next, as in `net.toml`.
pub const SEND_INTERVAL: u64 = 2;
/// Where each layer places its three props, before its offset.
pub const PLACES: [f32; 3] = [5.0, 25.0, 45.0];

/// What the two builds have in common.
pub trait Fair: Game<Input = Controls> + Default {
    const IS_VEILED: bool;
    type Wagon: Prop<Game = Self>;
    /// The wagon if it can be a child, which its `visible_if` rules out, and else the mote.
    type Trailer: Prop<Game = Self>;
    type Flag: Prop<Game = Self>;
    type Mote: Prop<Game = Self>;
    type Runner: Entity<Game = Self>;
    type Dart: Entity<Game = Self>;
    type Duel: Match<Game = Self> + From<Score> + AsRef<Score>;

    /// The game's one field, which only grows.
    fn round(&mut self) -> &mut u32;

    fn gait(runner: &Self::Runner) -> Gait;

    fn shove(runner: &mut Self::Runner, x: f32);

    /// Returns whether the input was taken.
    fn queue_input(session: &mut Session<Self>, frame: Frame, input: u32) -> bool;

    /// Returns whether the order was taken.
    fn send_order(session: &mut Session<Self>, order: u32) -> bool;
}

macro_rules! fair {
    ($is_veiled:literal, $trailer:ident, $($struct_veil:ident)?, $($field_veil:ident)?) => {
        use super::{duel::*, note::*, props::*, runner::*, *};

        props!($($struct_veil)?, $($field_veil)?);
        runner!();
        duel!();

        #[net_game(schema = "net.toml")]
        #[derive(Default)]
        pub struct Grounds {
            #[replicated]
            round: u32,
        }

        #[net_game]
        impl Grounds {
            #[on(tick)]
            fn ticked(&mut self, cx: &mut ServerCx<Self>) {
                let tick = cx.tick().0;
                if tick.is_multiple_of(SEND_INTERVAL) {
                    let mut away = cx.peers();
                    away.retain(|&peer| cx.is_away(peer));
                    cx.emit(Note::Sending { tick, away });
                }
            }

            #[on(peer_joined)]
            fn welcome(&mut self, cx: &mut ServerCx<Self>, peer: PeerId) {
                cx.set_viewpoint(peer, tickwire::Viewpoint::Point(Vec3::ZERO));
                let runner = cx.spawn_for(peer, Runner::default()).into();
                cx.emit(Note::Joined { peer, runner });
            }

            #[on(peer_left)]
            fn part(&mut self, cx: &mut ServerCx<Self>, peer: PeerId) {
                cx.emit(Note::Left(peer));
            }

            #[on(spawn)]
            fn enter(&mut self, cx: &mut ClientCx<Self>) {
                let tick = cx.tick().0;
                cx.emit(Note::Entered { tick });
            }

            #[on(despawn)]
            fn exit(&mut self, cx: &mut ClientCx<Self>) {
                cx.emit(Note::Exited);
            }

            #[on(layer_loaded)]
            fn build(&mut self, cx: &mut Cx<Self>, layer: &LayerLoad) {
                let [wagon, flag, mote] = PLACES.map(|x| State { x, ..State::default() });
                let placed = [
                    cx.place(layer, Wagon::new(&wagon)).into(),
                    cx.place(layer, Flag::new(&flag)).into(),
                    cx.place(layer, Mote::new(&mote)).into(),
                ];
                cx.emit(Note::Loaded(placed));
            }

            #[on(message)]
            fn read(&mut self, cx: &mut Cx<Self>, message: &Message) {
                let (sender, bytes) = (message.sender(), Letter(message.bytes().to_vec()));
                cx.emit(Note::Read { sender, bytes });
            }
        }

        /// What a handler on a prop with this state finds, if it is passed `named`.
        fn look<T: Entity<Game = Grounds>>(cx: &Cx<T>, state: State, named: Option<AnyId>) -> Found {
            let stamp = |id: AnyId| match id == cx.id().into() {
                true => Some(state.face.stamp),
                false => crate::checks::state_in::<Grounds>(cx, id).map(|it| it.face.stamp),
            };
            Found {
                round: cx.game().map_or(0, |game| game.round),
                named: named.filter(|&id| !cx.is_frozen(id)).and_then(stamp),
                slow: state.slow,
                scrawl: state.scrawl,
                face: state.face,
            }
        }

        impl Fair for Grounds {
            const IS_VEILED: bool = $is_veiled;
            type Wagon = Wagon;
            type Trailer = $trailer;
            type Flag = Flag;
            type Mote = Mote;
            type Runner = Runner;
            type Dart = Dart;
            type Duel = Duel;

            fn round(&mut self) -> &mut u32 {
                &mut self.round
            }

            fn gait(runner: &Runner) -> Gait {
                Gait { x: runner.x, launches: runner.launches }
            }

            fn shove(runner: &mut Runner, x: f32) {
                runner.x = x;
            }

            fn queue_input(session: &mut Session<Self>, frame: Frame, input: u32) -> bool {
                session.queue_match_input(frame, input).is_ok()
            }

            fn send_order(session: &mut Session<Self>, order: u32) -> bool {
                session.send_order(order).is_ok()
            }
        }
    };
}

pub mod open {
    fair!(false, Wagon,,);
}

pub mod veiled {
    fair!(true, Mote, is_not_shunned, is_in_circle);
}
