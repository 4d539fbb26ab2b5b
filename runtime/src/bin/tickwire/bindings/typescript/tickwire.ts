// Written by `tickwire bindings`. Do not edit it.
// Sessions and entities, over the C ABI of a game's wasm build. It is the same for every game.

import { bool, type Codec, f32, f64, id, type Id, list, Reader, text, u32, u64, Writer } from "./flat.js";

export * from "./flat.js";

const ABI_VERSION = 1;
const CODES = ["ok", "null", "badHandle", "badIndex", "badValue", "absent", "refused", "stale", "cannotStart", "noMemory", "panicked"] as const;
const NO_REPLIES = ["refused", "gone", "failed", "linkLost", "tooMany", "notSent"] as const;
const STATUSES = ["connecting", "joined", "resuming", "refused", "disconnected"] as const;
const RECORDS = [
  "confirmed", "spawned", "changed", "despawned", "call", "reply", "noReply", "joined", "disconnected", "resuming", "resumed",
  "peerJoined", "peerLeft", "lobbyOpened", "lobbyClosed", "layerLoaded", "layerUnloaded", "warning", "frozen", "thawed", "peerAway", "peerResumed",
] as const;
/** The bytes at the start of the library's buffer that results are written to. */
const RESULT_BYTES = 64;

const [anyId, positions] = [id(), list(u32)];

/** What the `init()` of the game's wasm build resolves to. */
export interface Wasm {
  readonly memory: WebAssembly.Memory;
  tickwire_error(): number;
  tickwire_buffer(size: number): number;
  tickwire_check(version: number, description: number): number;
  tickwire_join(options: number, session: number): number;
  tickwire_host(options: number, session: number): number;
  tickwire_offline(options: number, session: number): number;
  tickwire_leave(session: number): number;
  tickwire_close(session: number): number;
  tickwire_update(session: number): number;
  tickwire_update_at(session: number, seconds: number): number;
  tickwire_events(session: number, events: number): number;
  tickwire_set_input(session: number, data: number, size: number): number;
  tickwire_set_field(session: number, id: number, field: number, data: number, size: number): number;
  tickwire_call(session: number, id: number, call: number, data: number, size: number, request: number): number;
  tickwire_teleport(session: number, id: number): number;
  tickwire_get_state(session: number, state: number): number;
  tickwire_invite(session: number, invite: number): number;
  tickwire_set_link(session: number, roundTrip: number, jitter: number, loss: number): number;
}

/** The game's library did not do what was asked. */
export class TickwireError extends Error {
  override readonly name = "TickwireError";
  readonly code: (typeof CODES)[number];

  constructor(code: TickwireError["code"], message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** A call has no reply. */
export class NoReplyError extends Error {
  override readonly name = "NoReplyError";
  readonly why: (typeof NO_REPLIES)[number];

  constructor(why: NoReplyError["why"]) {
    super(`the call has no reply: ${why}`);
    this.why = why;
  }
}

/** How to start a session. What is left out keeps the game's own setting. */
export interface Options {
  /** An invite, an address or a lobby code to join. */
  address?: string;
  /** The relay through which to host, or to find a lobby code. */
  relay?: string;
  /** Who the player says that they are. */
  claim?: string;
  /** The token that proves it. */
  token?: string;
}

/** A session's status, clock and connection. Times are in seconds, and `peer` is 0 until the player is admitted. */
export interface State {
  tick: number;
  serverTime: number;
  bytesSent: number;
  bytesReceived: number;
  corrections: number;
  status: (typeof STATUSES)[number];
  peer: number;
  roundTrip: number;
  loss: number;
}

/** The events of every game. When a listener runs, each entity already has its new values. */
export type Events = {
  spawned: [entity: Entity];
  /** With the names of the fields. If there are none, its owner or its parent is another. */
  changed: [entity: Entity, fields: string[]];
  despawned: [entity: Entity];
  /** An authored entity is no longer relevant to this client, and stays as it is until it thaws. */
  frozen: [entity: Entity];
  thawed: [entity: Entity];
  joined: [];
  disconnected: [reason: string];
  resuming: [];
  resumed: [];
  peerJoined: [peer: number];
  peerLeft: [peer: number];
  /** On a host: a peer's link has dropped, and its place is being kept. */
  peerAway: [peer: number];
  peerResumed: [peer: number];
  lobbyOpened: [code: string];
  lobbyClosed: [reason: string];
  layerLoaded: [name: string];
  layerUnloaded: [name: string];
  /** With no listener, it goes to the console. */
  warning: [text: string];
};

/** What an entity's generated methods use. */
export interface Link {
  call(entity: Entity, call: number, values: unknown[]): void;
  request<T>(entity: Entity, call: number, values: unknown[]): Promise<T>;
  setField(entity: Entity, field: number, value: unknown): void;
}

/** An entity as it should be drawn now. One object stands for it from its spawn to its despawn. */
export abstract class Entity {
  /** It changes when a predicted spawn is confirmed. The old one still finds it. */
  declare readonly id: Id<this>;
  /** The peer that owns it, or 0 for the server. */
  declare readonly owner: number;
  declare readonly isMine: boolean;
  declare readonly parent: Entity | undefined;
  /** False once it has left the view. Its fields keep their last values. */
  declare readonly exists: boolean;
  protected readonly link: Link;

  constructor(link: Link) {
    this.link = link;
  }
}

type Class<T extends Entity> = new (link: Link) => T;

interface Kind<T extends Entity = Entity> {
  type: Class<T>;
  fields: [name: string, codec: Codec<unknown>][];
  calls: { name: string; takes: Codec<unknown[]>; reply?: Codec<unknown> }[];
}

interface Game<Root extends Entity, Input> {
  input: Codec<Input>;
  kinds: [Kind<Root>, ...Kind[]];
  description: string[];
}

function item<T>(all: readonly T[], index: number): T {
  const found = all[index];
  if (found === undefined) throw new TickwireError("stale", "the library and the bindings disagree");
  return found;
}

function encode<T>(codec: Codec<T>, value: T): Uint8Array {
  const writer = new Writer();
  codec.write(writer, value);
  return writer.written;
}

function rethrow(errors: unknown[]): void {
  if (errors.length > 0) throw errors.length === 1 ? errors[0] : new AggregateError(errors);
}

function cString(value: string): Uint8Array {
  if (value.includes("\0")) throw new TickwireError("badValue", "an option holds a zero character");
  return new TextEncoder().encode(`${value}\0`);
}

/** The instances in which Rust has panicked. Nothing was unwound there, so nothing more can run. */
const broken = new WeakMap<Wasm, TickwireError>();

/** Copies `inputs` into the library, and runs `work` with the address for its result and theirs. Returns that result. */
function invoke(wasm: Wasm, inputs: Uint8Array[], work: (result: number, ...inputs: number[]) => number): Reader {
  const message = (): string => {
    const rest = new Uint8Array(wasm.memory.buffer, wasm.tickwire_error() >>> 0);
    return new TextDecoder().decode(rest.subarray(0, rest.indexOf(0)));
  };
  const earlier = broken.get(wasm);
  if (earlier) throw earlier;
  const room = (input: Uint8Array): number => Math.ceil(input.length / 8) * 8;
  const result = wasm.tickwire_buffer(inputs.reduce((sum, it) => sum + room(it), RESULT_BYTES)) >>> 0;
  if (result === 0) throw new TickwireError("noMemory", "there is no room for the arguments");
  let end = result + RESULT_BYTES;
  const addresses = inputs.map((input) => {
    new Uint8Array(wasm.memory.buffer).set(input, end);
    end += room(input);
    return end - room(input);
  });
  let code: number;
  try {
    code = work(result, ...addresses);
  } catch (trap) {
    // An argument of the wrong type is refused before any of the library's code runs.
    if (trap instanceof TypeError) throw trap;
    const error = new TickwireError("panicked", message().startsWith("the game panicked") ? message() : String(trap), { cause: trap });
    broken.set(wasm, error);
    throw error;
  }
  if (code !== 0) throw new TickwireError(item(CODES, code), message());
  return new Reader(new Uint8Array(wasm.memory.buffer, result, RESULT_BYTES));
}

/** A copy of the `tickwire_bytes` that `work` gives. */
function borrow(wasm: Wasm, work: (result: number) => number): Uint8Array {
  const result = invoke(wasm, [], work);
  return new Uint8Array(wasm.memory.buffer, u32.read(result), u32.read(result)).slice();
}

/** An id as a `tickwire_id`. */
function idStruct(entity: Entity): Uint8Array {
  const id: bigint = entity.id;
  return encode(list(u32, 3), [id & 0xffffn, (id >> 16n) & 0xffffffffn, id >> 48n].map(Number));
}

/** Starts the sessions of one game. Each method refuses stale bindings, with the differences. */
export class Launcher<Root extends Entity, Input, All extends Events> {
  private readonly describe: () => Game<Root, Input>;

  constructor(describe: () => Game<Root, Input>) {
    this.describe = describe;
  }

  /** A client. Keep updating it, until it has joined or is disconnected. */
  join(wasm: Wasm, options: string | Options): Session<Root, Input, All> {
    return this.start(wasm, "tickwire_join", typeof options === "string" ? { address: options } : options);
  }

  /** A server with a player in this page. It needs a relay, and a game that is exported with `host`. */
  host(wasm: Wasm, options: Options): Session<Root, Input, All> {
    return this.start(wasm, "tickwire_host", options);
  }

  /** The same with no network. */
  offline(wasm: Wasm, options: Options = {}): Session<Root, Input, All> {
    return this.start(wasm, "tickwire_offline", options);
  }

  private start(wasm: Wasm, start: `tickwire_${"join" | "host" | "offline"}`, options: Options): Session<Root, Input, All> {
    const game = this.describe();
    invoke(wasm, [cString(`${game.description.join("\n")}\n`)], (_, text) => wasm.tickwire_check(ABI_VERSION, text));
    const texts = [options.address, options.relay, options.claim, options.token].map((it) => cString(it ?? ""));
    const handle = invoke(wasm, texts, (result, ...pointers) => {
      new Uint32Array(wasm.memory.buffer, result + 8).set(pointers);
      return wasm[start](result + 8, result);
    });
    return new Session(wasm, u32.read(handle), game);
  }
}

interface Request {
  resolve(reader: Reader): void;
  reject(error: Error): void;
}

/** A running game. On each frame: `setInput`, `update`, and then draw the `view`. */
export class Session<Root extends Entity, Input, All extends Events> {
  /** By id, and by the provisional id of each confirmed spawn. */
  private readonly entities = new Map<Id, Entity>();
  private readonly aliases = new Map<Entity, Id>();
  private readonly views: Map<Class<Entity>, Set<Entity>>;
  private readonly listeners = new Map<PropertyKey, Set<(...values: never) => void>>();
  private readonly requests = new Map<number, Request>();
  private readonly wasm: Wasm;
  private readonly handle: number;
  private readonly schema: Game<Root, Input>;
  private isUpdating = false;
  private isClosed = false;

  constructor(wasm: Wasm, handle: number, schema: Game<Root, Input>) {
    [this.wasm, this.handle, this.schema] = [wasm, handle, schema];
    this.views = new Map(schema.kinds.map((kind) => [kind.type, new Set()]));
  }

  /** Every entity of a type. */
  view<T extends Entity>(type: Class<T>): ReadonlySet<T> {
    return this.views.get(type) as Set<T>;
  }

  /** An entity of this type that the player owns. */
  mine<T extends Entity>(type: Class<T>): T | undefined {
    for (const entity of this.view(type)) if (entity.isMine) return entity;
    return undefined;
  }

  /** An entity, if it is in the view. */
  get<T>(id: Id<T>): (T & Entity) | undefined {
    return this.entities.get(id) as (T & Entity) | undefined;
  }

  /** The game itself, while the player is in it. */
  get game(): Root | undefined {
    return this.view(this.schema.kinds[0].type).values().next().value;
  }

  get state(): State {
    const reader = invoke(this.wasm, [], (result) => this.wasm.tickwire_get_state(this.handle, result));
    const count = (): number => Number(u64.read(reader));
    return {
      tick: count(),
      serverTime: f64.read(reader),
      bytesSent: count(),
      bytesReceived: count(),
      corrections: count(),
      status: item(STATUSES, u32.read(reader)),
      peer: u32.read(reader),
      roundTrip: f32.read(reader),
      loss: f32.read(reader),
    };
  }

  /** What others can join a host by. It is empty until the relay has answered. */
  get invite(): string {
    return new TextDecoder().decode(borrow(this.wasm, (result) => this.wasm.tickwire_invite(this.handle, result)));
  }

  /** Calls `listener` on each such event, inside `update`. Returns a function that stops that. */
  on<K extends keyof All>(event: K, listener: (...values: Extract<All[K], unknown[]>) => void): () => void {
    const all = this.listeners.get(event) ?? new Set();
    this.listeners.set(event, all.add(listener));
    return () => void all.delete(listener);
  }

  /** Sets the player's controls, which are sent on every tick from now on. */
  setInput(input: Input): void {
    const bytes = encode(this.schema.input, input);
    invoke(this.wasm, [bytes], (_, data) => this.wasm.tickwire_set_input(this.handle, data, bytes.length));
  }

  /** Simulates a worse link from now on. The times are in seconds, and the loss is a share from 0 to 1. */
  setLink({ roundTrip = 0, jitter = 0, loss = 0 }): void {
    invoke(this.wasm, [], () => this.wasm.tickwire_set_link(this.handle, roundTrip, jitter, loss));
  }

  /**
   * Receives, runs the ticks that are due, sends, and calls the listeners. If one of those throws, the rest
   * still run, and then this throws. `seconds` replaces the page's clock, as in a test.
   */
  update(seconds?: number): void {
    if (this.isUpdating) throw new TickwireError("refused", "a listener cannot update its session");
    const { wasm, handle } = this;
    try {
      invoke(wasm, [], () => (seconds === undefined ? wasm.tickwire_update(handle) : wasm.tickwire_update_at(handle, seconds)));
    } finally {
      if (broken.has(wasm)) this.close();
    }
    const records = new Reader(borrow(wasm, (result) => wasm.tickwire_events(handle, result)));
    const later: ((errors: unknown[]) => void)[] = [];
    while (!records.isDone) later.push(this.read(records));
    const errors: unknown[] = [];
    this.isUpdating = true;
    // A listener may close the session.
    for (const tell of later) if (!this.isClosed) tell(errors);
    this.isUpdating = false;
    rethrow(errors);
  }

  /** Says that what has just been written into an entity is a jump, which others should not interpolate. */
  teleport(entity: Entity): void {
    invoke(this.wasm, [idStruct(entity)], (_, id) => this.wasm.tickwire_teleport(this.handle, id));
  }

  /** Ends the session. The next update reports that, and the despawns. */
  leave(): void {
    invoke(this.wasm, [], () => this.wasm.tickwire_leave(this.handle));
  }

  /** Leaves, and frees the session. Its entities despawn, and the calls that still wait fail as `linkLost`. */
  close(): void {
    if (this.isClosed) return;
    this.isClosed = true;
    for (const request of this.requests.values()) request.reject(new NoReplyError("linkLost"));
    this.requests.clear();
    if (!broken.has(this.wasm)) invoke(this.wasm, [], () => this.wasm.tickwire_close(this.handle));
    const errors: unknown[] = [];
    for (const entity of [...new Set(this.entities.values())].reverse()) this.despawn(entity, errors);
    rethrow(errors);
  }

  private kindOf(id: Id): Kind {
    return item(this.schema.kinds, Number(id & 0xffffn));
  }

  private readonly link: Link = {
    call: (entity, call, values) => void this.send(entity, call, values),
    request: <T>(entity: Entity, call: number, values: unknown[]) =>
      new Promise<T>((resolve, reject) => {
        const { reply } = item(this.kindOf(entity.id).calls, call);
        const answer = (reader: Reader): void => {
          resolve(reply?.read(reader) as T);
        };
        this.requests.set(this.send(entity, call, values), { resolve: answer, reject });
      }),
    setField: (entity, field, value) => {
      const bytes = encode(item(this.kindOf(entity.id).fields, field)[1], value);
      invoke(this.wasm, [idStruct(entity), bytes], (_, id, data) => this.wasm.tickwire_set_field(this.handle, id, field, data, bytes.length));
    },
  };

  private send(entity: Entity, call: number, values: unknown[]): number {
    const bytes = encode(item(this.kindOf(entity.id).calls, call).takes, values);
    const work = (result: number, id: number, data: number): number => this.wasm.tickwire_call(this.handle, id, call, data, bytes.length, result);
    return u32.read(invoke(this.wasm, [idStruct(entity), bytes], work));
  }

  /** Applies one record, and returns the rest of its work, which waits until all are applied. */
  private read(records: Reader): (errors: unknown[]) => void {
    const [type, id, index, number] = [RECORDS[u32.read(records)], anyId.read(records), u32.read(records), u32.read(records)];
    const data = new Reader(records.takeBytes(u32.read(records)));
    const entity = this.entities.get(id);
    switch (type) {
      case "confirmed":
        this.confirm(anyId.read(data), id);
        return this.telling(undefined);
      case "spawned":
      case "changed": {
        const changed = entity ?? this.spawn(id);
        const fields = this.apply(changed, data);
        return type === "spawned" ? this.telling(type, changed) : this.telling(type, changed, fields);
      }
      case "despawned":
        return (errors) => {
          if (entity) this.despawn(entity, errors);
        };
      case "frozen":
      case "thawed":
        return this.telling(entity && type, entity);
      case "call": {
        const { name, takes } = item(this.kindOf(id).calls, index);
        return this.telling(name, entity, ...takes.read(data));
      }
      case "reply":
      case "noReply":
        if (type === "reply") this.requests.get(number)?.resolve(data);
        else this.requests.get(number)?.reject(new NoReplyError(item(NO_REPLIES, u32.read(data))));
        this.requests.delete(number);
        return this.telling(undefined);
      case "peerJoined":
      case "peerLeft":
      case "peerAway":
      case "peerResumed":
        return this.telling(type, number);
      default:
        return data.isDone || !type ? this.telling(type) : this.telling(type, text.read(data));
    }
  }

  private telling(event: string | undefined, ...values: unknown[]): (errors: unknown[]) => void {
    return (errors) => {
      const listeners = [...(this.listeners.get(event ?? "") ?? [])];
      if (event === "warning" && listeners.length === 0) console.warn(...values);
      for (const listener of listeners) {
        try {
          listener(...(values as never));
        } catch (error) {
          errors.push(error);
        }
      }
    };
  }

  private spawn(id: Id): Entity {
    const { type } = this.kindOf(id);
    const entity = Object.assign(new type(this.link), { id, exists: true });
    this.entities.set(id, entity);
    this.views.get(type)?.add(entity);
    return entity;
  }

  private confirm(provisional: Id, id: Id): void {
    const entity = this.entities.get(provisional);
    if (!entity) return;
    this.entities.set(id, Object.assign(entity, { id }));
    this.aliases.set(entity, provisional);
  }

  private despawn(entity: Entity, errors: unknown[]): void {
    this.entities.delete(entity.id);
    this.entities.delete(this.aliases.get(entity) ?? entity.id);
    this.aliases.delete(entity);
    this.views.get(this.kindOf(entity.id).type)?.delete(entity);
    Object.assign(entity, { exists: false });
    this.telling("despawned", entity)(errors);
  }

  /** Returns the names of the fields that it wrote. */
  private apply(entity: Entity, data: Reader): string[] {
    Object.assign(entity, { owner: u32.read(data), isMine: bool.read(data), parent: this.entities.get(anyId.read(data)) });
    const { fields } = this.kindOf(entity.id);
    return positions.read(data).map((position) => {
      const [name, codec] = item(fields, position);
      Reflect.set(entity, name, codec.read(data));
      return name;
    });
  }
}
