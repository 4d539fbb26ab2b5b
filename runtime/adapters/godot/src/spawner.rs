//! The node that gives each entity a scene.

mod scene;

use std::collections::HashMap;

use godot::{classes::node::PhysicsInterpolationMode, prelude::*};

use self::scene::{Scene, Variables};
use crate::{
    TickwireEntity, TickwireSession,
    wiring::{self, alive},
};

type Entity = Gd<TickwireEntity>;

/// Instances a scene for each entity of the listed types, and frees it when the entity despawns.
///
/// The scene's root follows the entity's position and rotation. Its script gets the entity in a variable named
/// `entity`, each field in a variable of the same name, and each of the server's calls in a method of the same name.
#[derive(GodotClass)]
#[class(base = Node)]
pub struct TickwireSpawner {
    /// The session to follow. Without one it is this node's parent.
    #[export]
    session: Option<Gd<TickwireSession>>,
    /// The node that the scenes are added to. Without one it is this node.
    #[export]
    spawn_path: NodePath,
    /// The scene for each type of entity.
    #[export]
    scenes: Dictionary<GString, Option<Gd<PackedScene>>>,
    /// Takes a child's position and rotation to be relative to its parent's, and so nests its scene. Otherwise they
    /// are in the world, and only a child that has neither is nested.
    #[export]
    relative_children: bool,

    following: Option<Gd<TickwireSession>>,
    has_checked_names: bool,
    /// By the entity's object, whose id may change.
    spawned: HashMap<InstanceId, Scene>,
    /// By kind.
    variables: HashMap<usize, Variables>,
    base: Base<Node>,
}

#[godot_api]
impl INode for TickwireSpawner {
    fn init(base: Base<Node>) -> Self {
        wiring::connect_own(
            base.to_init_gd(),
            &[
                ("tree_entered", "_tickwire_follow_soon"),
                ("tree_exiting", "_tickwire_clear"),
            ],
        );
        let (session, spawn_path, scenes, following, spawned, variables) = Default::default();
        Self {
            session,
            spawn_path,
            scenes,
            relative_children: false,
            following,
            has_checked_names: false,
            spawned,
            variables,
            base,
        }
    }

    fn on_get(&self, property: StringName) -> Option<Variant> {
        (property == "session").then(|| alive(&self.session).to_variant())
    }

    /// Catches up when it is set up late. `scenes` takes an untyped dictionary too, as a literal in a script is.
    fn on_set(&mut self, property: StringName, value: Variant) -> bool {
        if property == "session" || property == "scenes" {
            self._tickwire_follow_soon();
        }
        let Some(scenes) = value
            .try_to::<AnyDictionary>()
            .ok()
            .filter(|_| property == "scenes")
        else {
            return false;
        };
        (self.scenes, self.has_checked_names, self.variables) = Default::default();
        for (name, scene) in scenes.iter_shared() {
            match scene.try_to::<Option<Gd<PackedScene>>>() {
                Ok(scene) => self.scenes.set(&name.stringify(), scene.as_ref()),
                Err(_) => {
                    godot_error!("the scene for {name} is {scene}, and must be a PackedScene")
                }
            }
        }
        true
    }
}

#[godot_api]
impl TickwireSpawner {
    /// A scene has been added.
    #[signal]
    fn spawned(node: Gd<Node>);

    /// Its entity has despawned, and it is about to be freed.
    #[signal]
    fn despawned(node: Gd<Node>);

    /// The scene of an entity, or null.
    #[func]
    pub fn get_node_of(&self, entity: Option<Gd<TickwireEntity>>) -> Option<Gd<Node>> {
        self.find(&entity?).map(|it| it.node)
    }

    /// Its siblings and its parent are not ready for children yet.
    #[func]
    fn _tickwire_follow_soon(&mut self) {
        self.base_mut().call_deferred("_tickwire_follow", &[]);
    }

    #[func(gd_self)]
    fn _tickwire_follow(mut this: Gd<Self>) {
        if !this.is_inside_tree() {
            return;
        }
        let chosen = alive(&this.bind().session).or_else(|| this.get_parent()?.try_cast().ok());
        if chosen != alive(&this.bind().following) {
            Self::_tickwire_clear(this.clone());
        }
        let Some(mut session) = chosen else {
            return godot_warn!(
                "{} has no session; set its `session`, or make it a child of one",
                this.get_path()
            );
        };
        this.bind_mut().following = Some(session.clone());
        let entities = session.bind_mut().add_spawner(this.clone());
        entities.iter().for_each(|it| Self::spawn(this.clone(), it));
    }

    #[func(gd_self)]
    fn _tickwire_clear(mut this: Gd<Self>) {
        let following = this.bind_mut().following.take();
        alive(&following)
            .into_iter()
            .for_each(|mut it| it.bind_mut().remove_spawner(&this));
        let spawned = std::mem::take(&mut this.bind_mut().spawned);
        spawned
            .into_values()
            .for_each(|it| Self::free_scene(&mut this, it));
    }
}

impl TickwireSpawner {
    /// A script may have freed its own scene.
    fn find(&self, entity: &Entity) -> Option<Scene> {
        self.spawned
            .get(&entity.instance_id())
            .filter(|it| it.node.is_instance_valid())
            .cloned()
    }

    pub(crate) fn spawn(mut this: Gd<Self>, entity: &Entity) {
        this.bind_mut().check_names();
        let packed = this
            .bind()
            .scenes
            .get(&GString::from(&entity.bind().names.entity))
            .flatten();
        let is_new = this.bind().following.is_some()
            && !this.bind().spawned.contains_key(&entity.instance_id());
        let Some(mut node) = packed.filter(|_| is_new).and_then(|it| it.instantiate()) else {
            return;
        };
        let (kind, count) = (entity.bind().id.kind(), entity.bind().values.len());
        let variables = this
            .bind_mut()
            .variables
            .entry(kind)
            .or_insert_with(|| scene::variables(&node, entity))
            .clone();
        let scene = Scene {
            node: node.clone(),
            variables,
        };
        this.bind_mut()
            .spawned
            .insert(entity.instance_id(), scene.clone());
        if entity.bind().has_place() {
            // It moves on every drawn frame, and is interpolated already.
            node.set_physics_interpolation_mode(PhysicsInterpolationMode::OFF);
        }
        node.set("entity", &entity.to_variant());
        scene.write(entity, 0..count);
        Self::holder(&this, entity).add_child(&node);
        if this.is_instance_valid() && node.is_instance_valid() {
            this.emit_signal("spawned", &[node.to_variant()]);
        }
    }

    pub(crate) fn refresh(this: Gd<Self>, entity: &Entity, fields: &[usize]) {
        let scene = this.bind().find(entity);
        scene.inspect(|it| it.write(entity, fields.iter().copied()));
    }

    pub(crate) fn deliver(
        this: Gd<Self>,
        entity: &Entity,
        method: &StringName,
        arguments: &[Variant],
    ) {
        let scene = this.bind().find(entity);
        scene.into_iter().for_each(|it| it.call(method, arguments));
    }

    pub(crate) fn despawn(mut this: Gd<Self>, entity: &Entity) {
        let scene = this.bind_mut().spawned.remove(&entity.instance_id());
        scene
            .into_iter()
            .for_each(|it| Self::free_scene(&mut this, it));
    }

    fn free_scene(this: &mut Gd<Self>, Scene { mut node, .. }: Scene) {
        if node.is_instance_valid() {
            node.queue_free();
            this.emit_signal("despawned", &[node.to_variant()]);
        }
    }

    /// The node to add an entity's scene to.
    fn holder(this: &Gd<Self>, entity: &Entity) -> Gd<Node> {
        let parent = entity
            .bind()
            .get_parent()
            .filter(|_| this.bind().relative_children || !entity.bind().has_place());
        // A spawner that starts late meets the entities in no order.
        parent.iter().for_each(|it| Self::spawn(this.clone(), it));
        let path = this.bind().spawn_path.clone();
        let root = || (!path.is_empty()).then(|| this.try_get_node_as(&path))?;
        let nested = this.bind().get_node_of(parent);
        nested
            .or_else(root)
            .unwrap_or_else(|| this.clone().upcast())
    }

    /// Reports each type in `scenes` that the game does not have, and a path that leads nowhere.
    fn check_names(&mut self) {
        if let Some(session) =
            alive(&self.following).filter(|_| !std::mem::replace(&mut self.has_checked_names, true))
        {
            self.scenes
                .keys_shared()
                .for_each(|it| _ = session.bind().kind(&StringName::from(&it)));
            if !self.spawn_path.is_empty() && !self.base().has_node(&self.spawn_path) {
                godot_error!(
                    "{} has no node at its spawn_path, {}",
                    self.base().get_path(),
                    self.spawn_path
                );
            }
        }
    }
}
