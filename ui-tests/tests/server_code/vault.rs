#![deny(warnings)]

use tickwire::{prelude::*, testing};

#[net_game]
struct Bank;

#[net_part]
struct Lock {
    #[replicated(from = Owner, check = is_lawful)]
    dial: u8,
    #[server_only]
    tries: u32,
}

#[net_part]
impl Lock {
    fn is_lawful(&self, cx: &mut ServerCx<Self>, _: &u8) -> bool {
        cx.emit("SECRET in a check");
        true
    }

    #[server_only]
    fn jam(&mut self, cx: &mut ServerCx<Self>) {
        self.tries += 1;
        cx.emit("SECRET in a method");
    }
}

#[net_entity]
struct Vault {
    #[part]
    lock: Lock,
}

#[net_entity]
impl Vault {
    #[rpc(to = Server)]
    fn open(&mut self, _: &mut Cx<Self>, code: u16) -> String {
        format!("SECRET in a call {code} {}", loot::table())
    }

    #[on(spawn)]
    fn stock(&mut self, cx: &mut ServerCx<Self>) {
        cx.emit("SECRET in a hook");
    }

    #[on(tick)]
    fn hum(&mut self, cx: &mut Cx<Self>) {
        cx.emit("on both sides");
        match cx.server() {
            Some(mut cx) => self.lock.jam(&mut cx),
            None => drop(self.open(cx, 1)),
        }
    }
}

fn main() {
    let (mut client, _) = testing::Network::new(0).join::<Bank>(Config::default());
    client.update();
    #[cfg(feature = "hosts")]
    Session::offline(Bank, Config::default()).update();
    print!("{}", testing::lock_file::<Bank>());
}

trait Rules {
    fn judge(&self, cx: &mut ServerCx<Vault>) -> &'static str;
}

#[net_entity]
impl Rules for Vault {
    fn judge(&self, _cx: &mut ServerCx<Vault>) -> &'static str {
        "SECRET in a trait"
    }
}

#[used]
static JUDGE: fn(&Vault, &mut ServerCx<Vault>) -> &'static str = Vault::judge;

#[net_entity]
impl Vault {
    #[allow(dead_code, reason = "it need only compile")]
    pub fn tellers(&self, cx: &ServerCx<Self>) -> impl Iterator<Item = PeerId> + use<> {
        cx.peers().into_iter()
    }
}
