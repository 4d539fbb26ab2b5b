//! A layer that places other things than it did.

use super::*;

#[net_game(schema = "tests/features/save/versions.toml")]
struct Shop {
    /// Where its layer places chests.
    #[replicated]
    #[save(skip)]
    plan: Vec<u8>,
}

#[net_game]
impl Shop {
    #[on(spawn)]
    fn open(&mut self, cx: &mut ServerCx<Self>) {
        cx.load_layer("cellar");
    }

    #[on(layer_loaded)]
    fn furnish(&mut self, cx: &mut Cx<Self>, layer: &LayerLoad) {
        for &x in &self.plan {
            cx.place(
                layer,
                Chest {
                    position: Vec3::X * f32::from(x),
                    coins: 0,
                },
            );
        }
    }
}

#[net_entity]
struct Chest {
    #[replicated(position)]
    position: Vec3,
    #[replicated]
    coins: u8,
}

/// Each chest of a cellar that was saved with chests at 1, 2 and 3, each holding that many coins but for the second, which
/// had despawned: where it is, its coins, and whether it is in the layer.
fn cellar(plan: &[u8]) -> Vec<(u8, u8, bool)> {
    let mut net = Session::offline(
        Shop {
            plan: vec![1, 2, 3],
        },
        Config::default(),
    );
    net.with_server(|_, cx| {
        cx.ids::<Chest>()
            .into_iter()
            .for_each(|id| cx.with(id, |it, _| it.coins = it.position.x as u8).unwrap());
        cx.despawn(cx.ids::<Chest>()[1]);
    });
    let mut sim = Sim::dedicated(
        Persistent::load(
            &stored(&mut net),
            Shop {
                plan: plan.to_vec(),
            },
        )
        .unwrap(),
        Config::default(),
    );
    sim.join(Link::perfect());
    sim.converge();
    let world = sim.clients[0].world();
    let mut chests = Vec::from_iter(
        world
            .iter::<Chest>()
            .map(|(id, it)| (it.position.x as u8, it.coins, world.layer_of(id).is_some())),
    );
    chests.sort_unstable();
    chests
}

#[test]
fn a_changed_level_keeps_each_saved_entity_once() {
    let same = [(1, 1, true), (3, 3, true)];
    assert_eq!([cellar(&[3, 2, 1]), cellar(&[7, 8, 9])], [same, same]);
    assert_eq!(
        cellar(&[1, 9, 2, 3]),
        [(1, 1, true), (3, 3, true), (9, 0, true)]
    );
    assert_eq!(cellar(&[1, 2]), [(1, 1, true), (3, 3, false)]);
}
