// Written by `tickwire bindings`. Do not edit it.
// Tickwire's C ABI, which is the same for every game.

#ifndef TICKWIRE_H
#define TICKWIRE_H

#include <stddef.h>
#include <stdint.h>

// It goes up when a function, a struct or the encoding of values changes.
#define TICKWIRE_ABI_VERSION 1

// How a function ended. After any but the first, `tickwire_error` says more.
typedef enum {
  // It did what was asked.
  TICKWIRE_CODE_OK,
  // A pointer was null.
  TICKWIRE_CODE_NULL,
  // The session has been closed, or never was.
  TICKWIRE_CODE_BAD_HANDLE,
  // There is no kind, field or call of that number.
  TICKWIRE_CODE_BAD_INDEX,
  // A value is not of its type, or is out of range.
  TICKWIRE_CODE_BAD_VALUE,
  // The entity has despawned, or this client has not been told of it.
  TICKWIRE_CODE_ABSENT,
  // The player may not do that, or a value breaks one of the game's limits.
  TICKWIRE_CODE_REFUSED,
  // The bindings were made for another game, or another version of it or of the ABI.
  TICKWIRE_CODE_STALE,
  // The session could not start.
  TICKWIRE_CODE_CANNOT_START,
  // There is not enough memory.
  TICKWIRE_CODE_NO_MEMORY,
  // Rust code panicked. The session can only be closed now.
  TICKWIRE_CODE_PANICKED,
} tickwire_code;

// Where a session stands.
typedef enum {
  // It is waiting for the server, or for the world.
  TICKWIRE_STATUS_CONNECTING,
  // The player is in the game.
  TICKWIRE_STATUS_JOINED,
  // It has lost the link, and is trying to get the player's place back.
  TICKWIRE_STATUS_RESUMING,
  // The player never got into the game.
  TICKWIRE_STATUS_REFUSED,
  // It is over.
  TICKWIRE_STATUS_DISCONNECTED,
} tickwire_status;

// What a record of `tickwire_events` tells of. Skip one of a type that you do not know.
typedef enum {
  // A predicted spawn has the server's id now. The data is its old one.
  TICKWIRE_EVENT_TYPE_CONFIRMED,
  // An entity came into the view. The data is as for a change, with every field.
  TICKWIRE_EVENT_TYPE_SPAWNED,
  // An entity changed. The data is its place, a list of the fields' positions as `u32`, and their values.
  TICKWIRE_EVENT_TYPE_CHANGED,
  // An entity left the view.
  TICKWIRE_EVENT_TYPE_DESPAWNED,
  // The server's call of this index ran. The data is its arguments.
  TICKWIRE_EVENT_TYPE_CALL,
  // The request of this number was answered. The data is what it returned.
  TICKWIRE_EVENT_TYPE_REPLY,
  // It will not be. The data is a `tickwire_no_reply`, as a `u32`.
  TICKWIRE_EVENT_TYPE_NO_REPLY,
  // The player is in the game.
  TICKWIRE_EVENT_TYPE_JOINED,
  // They were refused, or are no longer connected. The data is the reason, as text.
  TICKWIRE_EVENT_TYPE_DISCONNECTED,
  // They have lost the link, and the session is trying to get their place back.
  TICKWIRE_EVENT_TYPE_RESUMING,
  // They have it back.
  TICKWIRE_EVENT_TYPE_RESUMED,
  // The peer of this number is on the roster.
  TICKWIRE_EVENT_TYPE_PEER_JOINED,
  // It is off it. On a host, the data is the reason, as text.
  TICKWIRE_EVENT_TYPE_PEER_LEFT,
  // The relay has given this host a lobby. The data is its code, as text.
  TICKWIRE_EVENT_TYPE_LOBBY_OPENED,
  // The relay has refused it, or is out of reach. The data is the reason, as text.
  TICKWIRE_EVENT_TYPE_LOBBY_CLOSED,
  // A layer was loaded. The data is its name, as text.
  TICKWIRE_EVENT_TYPE_LAYER_LOADED,
  // One was unloaded.
  TICKWIRE_EVENT_TYPE_LAYER_UNLOADED,
  // The game did something that was refused or corrected. The data says what, as text.
  TICKWIRE_EVENT_TYPE_WARNING,
  // An authored entity is no longer relevant to this client, and stays as it is.
  TICKWIRE_EVENT_TYPE_FROZEN,
  // It is up to date again.
  TICKWIRE_EVENT_TYPE_THAWED,
  // On a host: the link of the peer of this number has dropped, and its place is being kept.
  TICKWIRE_EVENT_TYPE_PEER_AWAY,
  // It is back.
  TICKWIRE_EVENT_TYPE_PEER_RESUMED,
} tickwire_event_type;

// Why a request has no reply.
typedef enum {
  // The caller did not own the entity.
  TICKWIRE_NO_REPLY_REFUSED,
  // The entity had gone.
  TICKWIRE_NO_REPLY_GONE,
  // The handler panicked, or what it returned broke a limit.
  TICKWIRE_NO_REPLY_FAILED,
  // The link was lost. It may have run.
  TICKWIRE_NO_REPLY_LINK_LOST,
  // Too many requests were waiting already.
  TICKWIRE_NO_REPLY_TOO_MANY,
  // It was not sent.
  TICKWIRE_NO_REPLY_NOT_SENT,
} tickwire_no_reply;

// How to start a session. Each member is UTF-8, and a null or empty one keeps the game's own setting.
typedef struct {
  // An address, a lobby code or an invite to join, or the address for a host to listen on.
  const char *address;
  // The relay through which to host, or to find a lobby code.
  const char *relay;
  // Who the player says that they are.
  const char *claim;
  // The token that proves it.
  const char *token;
} tickwire_options;

// A session. It is never 0, and is never given out again.
typedef uint32_t tickwire_session;

// Bytes that the library owns. They last until their session is updated or closed.
typedef struct {
  // The first.
  const uint8_t *data;
  // How many there are.
  size_t size;
} tickwire_bytes;

// An entity. One whose generation is 0 names nothing.
typedef struct {
  // The position of its type in the schema.
  uint32_t kind;
  // Its place among the entities of that type.
  uint32_t index;
  // Tells apart those that have had that place.
  uint32_t generation;
} tickwire_id;

// A session's status, clock and connection.
typedef struct {
  // The tick that the player's world is on.
  uint64_t tick;
  // How long the server has been running, in seconds.
  double server_time;
  // The bytes sent since the connection opened.
  uint64_t bytes_sent;
  // The bytes received since then.
  uint64_t bytes_received;
  // How many times the server has disagreed with a prediction.
  uint64_t corrections;
  // Where it stands.
  tickwire_status status;
  // The player's peer id, or 0 until the server has admitted them.
  uint32_t peer;
  // In seconds.
  float round_trip;
  // The share of the server's datagrams that were lost in the last second.
  float loss;
} tickwire_state;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The `TICKWIRE_ABI_VERSION` that the library was built with.
uint32_t tickwire_abi_version(void);

// What the last function to fail on this thread has to say, in UTF-8. It lasts until another fails.
const char *tickwire_error(void);

// Gives `tickwire_error` a message, for bindings that find a mistake themselves.
void tickwire_set_error(const char *message);

// Gives the game's types, fields, parts and calls as JSON, which lasts as long as the library.
tickwire_code tickwire_schema(const char **json);

// Refuses bindings that were made for another ABI, or from another protocol than this library's. The error
// then lists the differences.
tickwire_code tickwire_check(uint32_t abi_version,
                             const char *description);

// Starts a client. It returns at once: keep updating it, until an event says that it has joined or not.
tickwire_code tickwire_join(const tickwire_options *options,
                            tickwire_session *session);

// Starts a server with a player on this machine. The game must be exported with `host`.
tickwire_code tickwire_host(const tickwire_options *options, tickwire_session *session);

// The same with no network.
tickwire_code tickwire_offline(const tickwire_options *options, tickwire_session *session);

// Ends a session, whose next update reports that and the despawns. It may wait up to a second.
tickwire_code tickwire_leave(tickwire_session session);

// Leaves, and frees a session.
tickwire_code tickwire_close(tickwire_session session);

// Receives, runs the ticks that are due by the machine's clock, and sends. Call it once for each drawn frame.
tickwire_code tickwire_update(tickwire_session session);

// The same on the caller's clock, which must run at real speed while others are connected.
tickwire_code tickwire_update_at(tickwire_session session, double seconds);

// Gives what happened in the latest update, as records end to end. Each has its `tickwire_event_type` as a
// `u32`, an id, an index and a number as `u32`, and its data as a count of bytes and those bytes.
tickwire_code tickwire_events(tickwire_session session,
                              tickwire_bytes *events);

// Gives a list of every entity of a kind. Each has its id, its place and then every field. A place is the
// owner as a `u32`, which is 0 for the server, whether that is this player, and the parent's id.
tickwire_code tickwire_view(tickwire_session session,
                            uint32_t kind,
                            tickwire_bytes *rows);

// Gives such a list of one entity.
tickwire_code tickwire_get(tickwire_session session, const tickwire_id *id, tickwire_bytes *rows);

// Sets the player's controls, which are sent on every tick from now on.
tickwire_code tickwire_set_input(tickwire_session session, const uint8_t *data, size_t size);

// Writes a field that its owner may, in an entity of the player's. The view has it after the next update.
tickwire_code tickwire_set_field(tickwire_session session,
                                 const tickwire_id *id,
                                 uint32_t field,
                                 const uint8_t *data,
                                 size_t size);

// Says that what has just been written into an entity of the player's is a jump, which others should not interpolate.
tickwire_code tickwire_teleport(tickwire_session session,
                                const tickwire_id *id);

// Calls the server, with each argument in turn. `request` gets the number that the reply will have, or 0 if
// the call returns nothing.
tickwire_code tickwire_call(tickwire_session session,
                            const tickwire_id *id,
                            uint32_t call,
                            const uint8_t *data,
                            size_t size,
                            uint32_t *request);

// Gives a session's status, clock and measurements.
tickwire_code tickwire_get_state(tickwire_session session, tickwire_state *state);

// Gives the text by which others join a host, which a zero byte follows. It is empty while there is none.
tickwire_code tickwire_invite(tickwire_session session,
                              tickwire_bytes *invite);

// Simulates a worse link from now on. The times are in seconds, and the loss is a share from 0 to 1.
tickwire_code tickwire_set_link(tickwire_session session,
                                double round_trip,
                                double jitter,
                                double loss);

// Lends room for `count` values of `size` bytes, until the session is updated or closed. Bindings decode into it.
tickwire_code tickwire_allocate(tickwire_session session,
                                size_t count,
                                size_t size,
                                uint8_t **memory);

// Lends this thread `size` bytes until its next call of this function, or gives null. It is where a page puts
// its arguments, having no other way into the library's memory.
uint8_t *tickwire_buffer(size_t size);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* TICKWIRE_H */
