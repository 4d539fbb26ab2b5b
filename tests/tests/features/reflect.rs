//! A game by numbers: its schema, a view of it, and a session that takes bytes.

mod game;
mod session;
mod view;

use game::Yard;
use tickwire::{
    reflect::{Definition, Error, Schema, Type},
    testing::lock_file,
};

#[test]
fn a_schema_lists_types_fields_parts_calls_and_replies() {
    let schema = Schema::of::<Yard>();
    assert!(
        schema
            .entities
            .iter()
            .map(|it| &it.name)
            .eq(["Yard", "Crate", "Dart", "Diary", "Hero"])
    );
    let hero = &schema.entities[4];
    let fields = Vec::from_iter(
        hero.fields
            .iter()
            .map(|it| (&*it.name, it.ty.clone(), it.is_owner_written)),
    );
    let position = Type::Vector(Box::new(Type::F32), 3);
    let expected = [
        ("body.position", position, false),
        ("body.rotation", Type::Quaternion, false),
        ("health.points", Type::Unsigned(8), false),
        ("mood", Type::F32, true),
    ];
    assert_eq!(
        (fields, &hero.parts[..]),
        (expected.into(), &["body", "health"].map(String::from)[..])
    );
    let call = |name| hero.calls.iter().find(|it| it.name == name).unwrap();
    assert!(call("health.heal").is_to_server && !call("health.healed").is_to_server);
    assert_eq!(call("boast").reply, Some(Type::Tuple(vec![Type::F32; 2])));
    assert_eq!(schema.entities[1].fields[2].ty, Type::F64);
    assert!(
        matches!((&schema.input, &schema.types[0]), (Type::Named(0), Definition::Struct(name, it)) if name == "Controls" && it[1].ty == Type::Button)
    );
}

#[test]
fn a_lock_file_gives_the_same_schema_and_another_is_refused_with_the_difference() {
    let (schema, lock) = (Schema::of::<Yard>(), lock_file::<Yard>());
    assert_eq!(Schema::from_lock(lock.as_bytes()).unwrap(), schema);
    let old = Schema::from_lock(
        lock.replace("Diary.page = u8", "Diary.page = i8")
            .as_bytes(),
    )
    .unwrap();
    assert!(schema.check(&schema.description).is_ok());
    assert!(
        matches!(schema.check(&old.description), Err(Error::Stale(it)) if it == ["changed field Diary.page: was i8, now u8"])
    );
}
