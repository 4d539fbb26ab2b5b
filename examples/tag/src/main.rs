mod game;
#[cfg(test)]
mod tests;

use game::{Controls, Runner, Tag};
use macroquad::prelude as mq;
use tickwire::prelude::*;

#[macroquad::main("Tag")]
async fn main() {
    let config = Config::default().max_clients(2);
    let started = match std::env::args().nth(1) {
        Some(address) => Session::join(address, config),
        None => Session::host(Tag, config),
    };
    let mut net = match started {
        Ok(net) => net,
        Err(error) => return eprintln!("{error}"),
    };
    loop {
        let key = |key| f32::from(mq::is_key_down(key));
        let x = key(mq::KeyCode::Right) - key(mq::KeyCode::Left);
        let y = key(mq::KeyCode::Down) - key(mq::KeyCode::Up);
        let run = Vec2::new(x, y);
        net.set_input(Controls { run });
        if let (true, Some(me)) = (mq::is_key_pressed(mq::KeyCode::Space), net.mine::<Runner>()) {
            let _ = net.with(me, |runner, cx| runner.tag(cx));
        }
        net.update();
        for event in net.events() {
            if let Event::Disconnected(reason) = event {
                return eprintln!("{reason}");
            }
        }
        draw(&net);
        mq::next_frame().await;
    }
}

fn draw(net: &Session<Tag>) {
    let screen = Vec2::new(mq::screen_width(), mq::screen_height());
    let metre = screen.min_element() / 20.0;
    for (id, runner) in net.view::<Runner>() {
        let at = screen / 2.0 + runner.position * metre;
        let is_mine = net.mine() == Some(id);
        let colour = if is_mine { mq::GREEN } else { mq::ORANGE };
        mq::draw_circle(at.x, at.y, metre / 2.0, colour);
        let score = runner.score.to_string();
        mq::draw_text(&score, at.x - 6.0, at.y - metre, 28.0, mq::WHITE);
    }
}
