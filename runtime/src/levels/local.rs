//! The layers that one client loads for itself. The server never hears of them.

use super::{Layer, Reach};
use crate::world::{ClientCx, Networked, World};

/// The local layers that a client had when its world was emptied for a resume.
#[derive(Default)]
struct SetAside(Vec<Layer>);

impl<T: Networked> ClientCx<'_, T> {
    /// Loads a layer on this client alone, when the outermost handler returns: a shop's inside, say, or scenery that
    /// only some machines can afford. The entities placed in it are local, as in a [client-only](Layer::client_only) one.
    ///
    /// It replaces any local layer of the same name, and none of the server's. It stays through the server's changes
    /// of scene, and is loaded again after a resume.
    ///
    /// ```
    /// # use tickwire::{Bare, prelude::*};
    /// # let mut net = Session::offline(Bare, Config::default());
    /// # net.update();
    /// net.with_client(|_, cx| cx.load_local_layer("shop"));
    /// assert!(net.world().layers().any(|layer| layer.name() == "shop"));
    /// ```
    pub fn load_local_layer(&mut self, layer: impl Into<Layer>) {
        let layer = Layer {
            reach: Reach::Local,
            ..layer.into()
        };
        self.world.defer(|world| {
            world.set_aside().retain(|it| it.name != layer.name);
            match world.levels().is_emptying {
                true => world.set_aside().push(layer),
                false => world.load_layer(layer, Vec::new()),
            }
        });
    }

    /// Unloads a local layer when the outermost handler returns, and despawns what was placed in it.
    pub fn unload_local_layer(&mut self, name: &str) {
        let name = name.to_owned();
        self.world.defer(move |world| {
            world.set_aside().retain(|it| it.name != name);
            world.unload_layer(&name, true);
        });
    }

    /// [Switches](crate::ServerCx::switch_layer) a local layer on or off, when the outermost handler returns.
    pub fn switch_local_layer(&mut self, name: &str, is_on: bool) {
        let name = name.to_owned();
        self.world.defer(move |world| {
            let aside = world.set_aside().iter_mut().filter(|it| it.name == name);
            aside.for_each(|it| it.is_on = is_on);
            world.switch_layer(&name, true, is_on);
        });
    }
}

impl World {
    fn set_aside(&mut self) -> &mut Vec<Layer> {
        &mut self.state_mut::<SetAside>().0
    }

    pub(super) fn set_local_layers_aside(&mut self) {
        let local = Vec::from_iter(self.layers().filter(|it| it.is_local()).cloned());
        self.set_aside().extend(local);
        self.levels_mut().is_emptying = true;
    }

    pub(super) fn reload_local_layers(&mut self) {
        self.defer(|world| {
            for layer in std::mem::take(world.set_aside()) {
                world.load_layer(layer, Vec::new());
            }
        });
    }
}
