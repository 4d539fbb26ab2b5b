//! What has just happened, kept for as long as it is shown.

use arena::game::{Arena, Effect};
use macroquad::{
    color::{Color, LIGHTGRAY},
    time::get_frame_time,
};
use tickwire::prelude::*;

use super::paint::colour_of;

const MAX_LINES: usize = 7;

/// Things that are each shown for a while.
pub struct Fading<T> {
    /// Each with the share of its time that is left, oldest first.
    pub items: Vec<(T, f32)>,
    seconds: f32,
}

impl<T> Fading<T> {
    fn over(seconds: f32) -> Self {
        let items = Vec::new();
        Self { items, seconds }
    }

    fn push(&mut self, item: T) {
        self.items.push((item, 1.0));
    }

    fn age(&mut self) {
        self.items.retain_mut(|(_, left)| {
            *left -= get_frame_time() / self.seconds;
            *left > 0.0
        });
    }

    /// The share that is left of the newest, or zero.
    pub fn strength(&self) -> f32 {
        self.items.last().map_or(0.0, |&(_, left)| left)
    }
}

pub struct Feed {
    pub has_new_host: bool,
    pub tracers: Fading<(Vec3, Vec3)>,
    pub blasts: Fading<Vec3>,
    pub lines: Fading<(String, Color)>,
    /// The player's shots that hit.
    pub hits: Fading<()>,
    /// The harm that the player took.
    pub wounds: Fading<()>,
}

impl Default for Feed {
    fn default() -> Self {
        Self {
            has_new_host: false,
            tracers: Fading::over(0.3),
            blasts: Fading::over(0.45),
            lines: Fading::over(10.0),
            hits: Fading::over(0.25),
            wounds: Fading::over(0.4),
        }
    }
}

impl Feed {
    pub fn note_hit(&mut self) {
        self.hits.push(());
    }

    /// Call it once a frame, after the session's update.
    pub fn update(&mut self, net: &mut Session<Arena>) {
        self.tracers.age();
        self.blasts.age();
        self.lines.age();
        self.hits.age();
        self.wounds.age();

        for effect in net.drain::<Effect>() {
            match effect {
                Effect::Tracer(from, to) => self.tracers.push((from, to)),
                Effect::Blast(at) => self.blasts.push(at),
                Effect::Hurt => self.wounds.push(()),
                Effect::Chat(peer, text) => {
                    self.write(format!("{}: {text}", name(net, peer)), colour_of(peer));
                }
                Effect::Kill(killer, victim) if killer == victim => {
                    self.write(format!("{} blew up", name(net, victim)), LIGHTGRAY);
                }
                Effect::Kill(killer, victim) => {
                    let line = format!("{} killed {}", name(net, killer), name(net, victim));
                    self.write(line, LIGHTGRAY);
                }
            }
        }
        for event in net.events() {
            match event {
                Event::PeerLeft { peer, .. } => {
                    self.write(format!("{} left", name(net, peer)), LIGHTGRAY);
                }
                Event::HostChanged { host, lost } => {
                    let host = host.map_or("A server".to_owned(), |it| name(net, it));
                    self.write(
                        format!(
                            "{host} took over as the host, and {:.1} s were lost",
                            lost.as_secs_f32()
                        ),
                        LIGHTGRAY,
                    );
                    self.has_new_host = true;
                }
                Event::Warning(warning) => eprintln!("warning: {warning}"),
                _ => {}
            }
        }
    }

    fn write(&mut self, line: String, colour: Color) {
        if self.lines.items.len() == MAX_LINES {
            self.lines.items.remove(0);
        }
        self.lines.push((line, colour));
    }
}

/// What a peer is called on this screen.
pub fn name(net: &Session<Arena>, peer: PeerId) -> String {
    if net.local_peer() == Some(peer) {
        "You".to_owned()
    } else {
        format!("Player {}", peer.get())
    }
}
