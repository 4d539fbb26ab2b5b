//! Holds each reply to the call that it answers.

use tickwire::{AnyId, NoReply, Pending};

use crate::{
    game::{
        Fair,
        props::{Answer, Prop, Route, typed},
    },
    model::post::Way,
    play::Soak,
    tally::{Tally, Verdict, check},
};

/// A call that the player of a machine has made, and that has not resolved.
pub struct Request {
    pub index: usize,
    pub id: AnyId,
    pub number: u32,
    pub reply: Pending<Answer>,
}

impl<G: Fair> Soak<'_, G> {
    /// Checks the replies that a machine has had in its last update.
    pub(super) fn check_replies(&mut self, index: usize) -> Verdict {
        let is_due = |it: &mut Request| it.index == index && it.reply.is_ready();
        for mut request in Vec::from_iter(self.requests.extract_if(.., is_due)) {
            let (machine, number) = (&self.machines[index], request.number);
            let item = &self.model.post.items[&number];
            let has_run = item.to[&None].has_run;
            let outcome = request.reply.poll();
            let is_right = match &outcome {
                Some(Ok(answer)) => {
                    let world = machine.session.world();
                    let held = typed!(G, request.id, |id| world
                        .get(id)
                        .map(|it| it.state().face.stamp));
                    let held = held.filter(|_| {
                        !world.is_frozen(request.id) && !machine.witness.has_stand_in(request.id)
                    });
                    has_run
                        && answer.number == Some(number)
                        && held.is_none_or(|it| it >= answer.stamp)
                }
                Some(Err(NoReply::Refused | NoReply::Gone)) => !has_run,
                Some(Err(NoReply::LinkLost)) => {
                    machine.is_over() || matches!(item.way, Way::Call(Route::WithInput, _))
                }
                _ => false,
            };
            check!(
                self.tally,
                RightReply,
                is_right,
                "{:?} {number} gave {outcome:?}",
                item.way
            );
        }
        Ok(())
    }

    /// Only a `with_input` call may be waiting still, for the time that it takes to give one up.
    pub(super) fn check_all_answered(&self, tally: &mut Tally) -> Verdict {
        for Request {
            index,
            number,
            reply,
            ..
        } in &self.requests
        {
            let way = self.model.post.items[number].way;
            let may_wait =
                self.machines[*index].is_rogue || matches!(way, Way::Call(Route::WithInput, _));
            check!(
                tally,
                RightReply,
                may_wait || reply.is_ready(),
                "{way:?} {number} has no reply"
            );
        }
        Ok(())
    }
}
