//! The extension that the Godot client loads.

use everywhere::Plaza;

tickwire_godot::export!(Plaza, host = Plaza::default);
