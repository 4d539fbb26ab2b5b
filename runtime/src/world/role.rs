//! What a world or a machine is to an entity.

bitflags::bitflags! {
    /// What a world, or a whole machine, is to an entity.
    ///
    /// | Where | Flags |
    /// |---|---|
    /// | The server's world, entity of a peer | `Server` |
    /// | The server's world, entity of no peer | `Server \| Owner` |
    /// | A client's world, its own entity | `Client \| Owner` |
    /// | A client's world, any other | `Client \| Observer` |
    ///
    /// A host's machine has the flags of its client's world, and `Server`.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Role: u8 {
        /// Holds the true state.
        const Server = 1;
        /// Holds a copy that follows the server.
        const Client = 1 << 1;
        /// Controls the entity.
        const Owner = 1 << 2;
        /// Sees the entity as a client, and does not control it.
        const Observer = 1 << 3;
    }
}
