use tickwire::prelude::*;

pub struct Door {
    open: bool,
}

#[net_entity]
impl Door {
    #[rpc(to = Server)]
    pub fn open(&mut self, _cx: &mut ServerCx<Self>) {
        self.open = true;
    }
}

fn main() {}
