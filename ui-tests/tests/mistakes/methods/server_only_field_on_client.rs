use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door {
    #[server_only]
    code: u32,
}

#[net_entity]
impl Door {
    #[on(tick)]
    fn show(&mut self, _cx: &mut ClientCx<Self>) {
        println!("{}", self.code);
    }
}

fn main() {}
