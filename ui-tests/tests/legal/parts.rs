//! Parts that are empty, conditional or private, and methods with every sort of context.

use tickwire::{Transform, prelude::*};

#[net_game(schema = "parts.toml")]
pub struct Shed;

#[net_part]
struct Marker;

#[net_part]
struct Counter {
    #[replicated]
    count: u8,
    #[client_only]
    drawn: Transform,
}

#[net_part]
impl Counter {
    fn unnamed(&mut self, _: &mut ServerCx<Self>) {
        self.count += 1;
    }

    fn by_name(&self, cx: &mut tickwire::Cx<'_, Counter>) {
        cx.emit(self.count);
    }

    fn shared(&self, cx: &Cx<Self>) -> bool {
        cx.is_server() && self.drawn == Transform::default()
    }

    fn borrowing<'a>(&self, cx: &'a mut Cx<Self>) -> Option<&'a mut u8> {
        cx.resource_mut().filter(|it| **it == self.count)
    }

    #[rpc(to = Server)]
    fn r#loop(&self, _: &mut ServerCx<Self>, reply: u8) -> (u8, u8) {
        (self.count, reply)
    }
}

#[net_entity]
pub struct Shelf {
    #[part]
    r#type: Marker,
    #[part]
    counter: Counter,
    #[cfg(any())]
    #[part]
    missing: NoSuchType,
    #[cfg(not(any()))]
    #[part]
    body: Transform,
    #[cfg(any())]
    #[replicated(position)]
    position: Vec3,
}

#[net_entity]
impl Shelf {
    #[on(tick)]
    fn count(&mut self, cx: &mut ServerCx<Self>) {
        self.counter.unnamed(cx);
        self.counter.by_name(cx);
        self.counter.r#loop(cx, 1);
        let cx = &mut cx.for_part(&self.counter);
        assert!(self.counter.shared(cx) && self.counter.borrowing(cx).is_none());
    }
}

#[test]
fn it_runs() {
    let mut net = Session::offline(Shed, Config::default());
    let counter = Counter {
        count: 0,
        drawn: Transform::default(),
    };
    let shelf = Shelf {
        r#type: Marker,
        counter,
        body: Transform::default(),
    };
    net.with_server(|_, cx| cx.spawn(shelf));
    for frame in 0..30 {
        net.update_at(std::time::Duration::from_millis(16 * frame));
    }
    assert_eq!(net.view_parts::<Marker>().count(), 1);
    assert!(net.view_parts::<Counter>().all(|it| it.1.count > 0));
}
