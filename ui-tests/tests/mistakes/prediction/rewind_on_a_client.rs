use tickwire::prelude::*;

#[net_game(schema = "../racer.toml")]
pub struct Race;

#[net_entity]
pub struct Car;

#[net_entity]
impl Car {
    #[on(tick)]
    fn look(&mut self, cx: &mut ClientCx<Self>) {
        let past = cx.rewind().unwrap();
        let _ = past.get(cx.id());
    }
}

fn main() {}
