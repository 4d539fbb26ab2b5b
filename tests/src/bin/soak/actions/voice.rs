//! Speech, which is written as packets so that it needs no codec.

use tickwire::{
    testing::{Direction, Packet},
    voice::Listeners,
};

use super::{DONE, Outcome};
use crate::{
    game::{Fair, note::Token},
    play::Soak,
};

/// The first byte of a datagram of voice.
const VOICE: u8 = 48;

impl<G: Fair> Soak<'_, G> {
    pub(super) fn set_earshot(&mut self) -> Outcome {
        let earshot = self.dice.of([5.5, 15.5, 30.5]);
        self.on_server(|cx| cx.set_default_listeners(Listeners::everyone().within(earshot)));
        self.model.earshot = Some(earshot);
        DONE
    }

    /// Sends one frame, whose sound is a token.
    pub(super) fn speak(&mut self) -> Outcome {
        let (index, peer) = self.pick_player()?;
        let (line, _) = self.machines[index].line.as_ref()?;
        let number = self.model.draw();
        let frame = self.network.now().as_millis() as u32 / 10;
        let sound = Token::bits(number).to_le_bytes();
        let bytes = [&[VOICE][..], &frame.to_le_bytes(), &[0, 8], &sound].concat();
        line.inject(&Packet::datagram(Direction::Up, bytes));
        self.model.speeches.insert(number, peer);
        DONE
    }
}
