//! The extension that the tests of Godot's nodes load.

tickwire_godot::export!(awkward::Session, host = awkward::Session::default);
