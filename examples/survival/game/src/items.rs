//! This game's items.

use survival_parts::Item;

/// From trees.
pub const WOOD: Item = Item(0);
/// From bushes.
pub const BERRY: Item = Item(1);
/// From rocks.
pub const STONE: Item = Item(2);
/// Doubles the wood from a tree.
pub const AXE: Item = Item(3);
/// Restores health.
pub const STEW: Item = Item(4);

/// Every item.
pub const ALL: [Item; 5] = [WOOD, BERRY, STONE, AXE, STEW];

/// What a player calls it.
pub fn name(item: Item) -> &'static str {
    let names = ["wood", "berry", "stone", "axe", "stew"];
    names.get(usize::from(item.0)).unwrap_or(&"unknown")
}
