//! Several games in one crate, with entities and codecs of the same names.

use tickwire::prelude::*;
use tickwire::testing::Sim;

macro_rules! game {
    ($module:ident, $schema:literal) => {
        mod $module {
            use tickwire::prelude::*;

            #[net_game(schema = $schema)]
            pub struct Table;

            #[net_entity]
            pub struct Piece {
                #[replicated(codec = codecs::Square)]
                pub square: u8,
            }
        }
    };
}

game!(chess, "chess.toml");
game!(noughts, "noughts.toml");

// With no codecs, two may share a module, and a schema file.
#[net_game]
struct Lobby {
    #[replicated]
    seats: u8,
}

#[net_game]
struct Shop {
    #[replicated]
    coins: u8,
}

#[test]
fn each_game_follows_its_own_schema() {
    let mut chess = Sim::new(chess::Table, 1, Link::perfect());
    let mut noughts = Sim::new(noughts::Table, 1, Link::perfect());
    let pawn = chess
        .server
        .with_server(|_, cx| cx.spawn(chess::Piece { square: 40 }));
    let cross = noughts
        .server
        .with_server(|_, cx| cx.spawn(noughts::Piece { square: 40 }));
    chess.converge();
    noughts.converge();
    assert_eq!(chess.clients[0].get(pawn.unwrap()).unwrap().square, 40);
    assert_eq!(noughts.clients[0].get(cross.unwrap()).unwrap().square, 8);
}

#[test]
fn two_games_share_a_module() {
    let lobby = Sim::new(Lobby { seats: 4 }, 1, Link::perfect());
    let shop = Sim::new(Shop { coins: 9 }, 1, Link::perfect());
    assert_eq!(lobby.clients[0].game().unwrap().seats, 4);
    assert_eq!(shop.clients[0].game().unwrap().coins, 9);
}
