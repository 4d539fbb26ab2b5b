use tickwire::prelude::*;

#[net_game(schema = "../racer.toml")]
pub struct Race;

#[net_entity]
pub struct Car {
    #[predicted]
    pub fuel: f32,
}

#[net_entity]
impl Car {
    #[predicted]
    fn drive(&mut self, cx: &mut Cx<Self>) {
        if self.fuel < 1.0 {
            self.refuel(cx);
        }
        if let Some(mut cx) = cx.client() {
            self.refuel(&mut cx);
        }
    }

    #[rpc(to = Server)]
    fn refuel(&mut self, _: &mut ServerCx<Self>) {
        self.fuel += 10.0;
    }
}

fn main() {}
