use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_part]
pub struct Lock {
    #[server_only]
    pub code: u16,
}

#[net_entity]
pub struct Door {
    #[part]
    pub lock: Lock,
}

#[net_entity]
impl Door {
    #[on(spawn)]
    fn peek(&mut self, cx: &mut ClientCx<Self>) {
        cx.emit(self.lock.code);
    }
}

fn main() {}
