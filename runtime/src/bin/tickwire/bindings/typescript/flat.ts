// Written by `tickwire bindings`. Do not edit it.
// The bytes in which values cross to and from a game's wasm build.

declare const named: unique symbol;

/** Names an entity, here of type `T`. Ids compare with `===`, and can be the keys of a `Map`. */
export type Id<T = unknown> = bigint & { readonly [named]: T };
/** Whether it is down. `"tapped"` is a press that is already over. */
export type Button = boolean | "tapped";
export type Vector2<T> = { x: T; y: T };
export type Vector3<T> = { x: T; y: T; z: T };
export type Vector4<T> = { x: T; y: T; z: T; w: T };
export type List<T> = readonly T[];

export class Reader {
  private readonly view: DataView;
  private readonly bytes: Uint8Array;
  private at = 0;

  constructor(bytes: Uint8Array) {
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  get isDone(): boolean {
    return this.at >= this.bytes.length;
  }

  take<T>(size: number, get: (view: DataView, at: number) => T): T {
    this.at += size;
    return get(this.view, this.at - size);
  }

  takeBytes(size: number): Uint8Array {
    this.at += size;
    return this.bytes.subarray(this.at - size, this.at);
  }
}

export class Writer {
  private bytes = new Uint8Array(64);
  private view = new DataView(this.bytes.buffer);
  private size = 0;

  get written(): Uint8Array {
    return this.bytes.subarray(0, this.size);
  }

  put(size: number, set: (view: DataView, at: number) => void): void {
    if (this.size + size > this.bytes.length) {
      const larger = new Uint8Array(2 * (this.size + size));
      larger.set(this.bytes);
      [this.bytes, this.view] = [larger, new DataView(larger.buffer)];
    }
    set(this.view, this.size);
    this.size += size;
  }

  putBytes(bytes: Uint8Array): void {
    this.put(bytes.length, (_, at) => {
      this.bytes.set(bytes, at);
    });
  }
}

/** Reads and writes one type. Writing throws a `RangeError` for a value that the type cannot hold. */
export interface Codec<T> {
  read(reader: Reader): T;
  write(writer: Writer, value: T): void;
}

function refuse(value: unknown, expected: string): never {
  throw new RangeError(`${String(value)} is not ${expected}`);
}

function number(name: "Uint8" | "Uint16" | "Uint32" | "Int8" | "Int16" | "Int32" | "Float32" | "Float64"): Codec<number> {
  const [size, getter, setter] = [Number(name.replace(/\D+/, "")) / 8, `get${name}`, `set${name}`] as const;
  const get = (view: DataView, at: number): number => view[getter](at, true);
  return {
    read: (reader) => reader.take(size, get),
    write(writer, value) {
      writer.put(size, (view, at) => {
        view[setter](at, value, true);
        if (!name.startsWith("Float") && get(view, at) !== value) refuse(value, `in the range of ${name}`);
      });
    },
  };
}

export const u8 = number("Uint8");
export const u16 = number("Uint16");
export const u32 = number("Uint32");
export const i8 = number("Int8");
export const i16 = number("Int16");
export const i32 = number("Int32");
export const f32 = number("Float32");
export const f64 = number("Float64");

function wide(bits: number, narrow: "asUintN" | "asIntN"): Codec<bigint> {
  return {
    read(reader) {
      let value = 0n;
      for (let shift = 0n; shift < bits; shift += 16n) value |= BigInt(u16.read(reader)) << shift;
      return BigInt[narrow](bits, value);
    },
    write(writer, value) {
      if (BigInt[narrow](bits, value) !== value) refuse(value, `in the range of ${String(bits)} bits`);
      for (let shift = 0n; shift < bits; shift += 16n) u16.write(writer, Number((value >> shift) & 0xffffn));
    },
  };
}

export const u64 = wide(64, "asUintN");
export const u128 = wide(128, "asUintN");
export const i64 = wide(64, "asIntN");
export const i128 = wide(128, "asIntN");

/** A type that crosses as another. */
function converted<T, U>(other: Codec<U>, from: (value: U) => T, to: (value: T) => U): Codec<T> {
  return {
    read: (reader) => from(other.read(reader)),
    write(writer, value) {
      other.write(writer, to(value));
    },
  };
}

export const bool = converted(u8, Boolean, Number);

export const button = converted<Button, number>(
  u8,
  (bits) => (bits === 2 ? "tapped" : bits !== 0),
  (value) => (value === "tapped" ? 2 : Number(value)),
);

export const char: Codec<string> = converted(
  u32,
  (point) => String.fromCodePoint(point),
  (value) => (Array.from(value).length === 1 ? (value.codePointAt(0) ?? 0) : refuse(value, "one character")),
);

export const bytes: Codec<Uint8Array> = {
  read: (reader) => reader.takeBytes(u32.read(reader)).slice(),
  write(writer, value) {
    u32.write(writer, value.length);
    writer.putBytes(value);
  },
};

const [decoder, encoder] = [new TextDecoder("utf-8", { ignoreBOM: true }), new TextEncoder()];

export const text: Codec<string> = converted(
  bytes,
  (value) => decoder.decode(value),
  (value) => encoder.encode(value),
);

const anyId = wide(80, "asUintN");

export function id<T = unknown>(): Codec<Id<T>> {
  return anyId as Codec<Id<T>>;
}

export function option<T>(inner: Codec<T>): Codec<T | null> {
  return {
    read: (reader) => (bool.read(reader) ? inner.read(reader) : null),
    write(writer, value) {
      bool.write(writer, value !== null);
      if (value !== null) inner.write(writer, value);
    },
  };
}

/** Any number of elements, or always `count`. */
export function list<T>(element: Codec<T>, count?: number): Codec<List<T>> {
  return {
    read: (reader) => Array.from({ length: count ?? u32.read(reader) }, () => element.read(reader)),
    write(writer, values) {
      if (count === undefined) u32.write(writer, values.length);
      else if (values.length !== count) refuse(`a list of ${String(values.length)}`, `an array of ${String(count)}`);
      for (const value of values) element.write(writer, value);
    },
  };
}

type Codecs<T> = { [K in keyof T]: Codec<T[K]> };

export function tuple<T extends unknown[]>(...parts: Codecs<T>): Codec<T> {
  return {
    read: (reader) => parts.map((part) => part.read(reader)) as T,
    write(writer, values) {
      parts.forEach((part, index) => {
        part.write(writer, values[index]);
      });
    },
  };
}

/** Its members are asked for when it is first used, since one of them may hold it. */
export function struct<T>(members: () => NoInfer<Codecs<T>>): Codec<T> {
  let known: [keyof T, Codec<T[keyof T]>][] | undefined;
  const each = (): [keyof T, Codec<T[keyof T]>][] => (known ??= Object.entries(members()) as [keyof T, Codec<T[keyof T]>][]);
  return {
    read(reader) {
      const value = {} as T;
      for (const [name, codec] of each()) value[name] = codec.read(reader);
      return value;
    },
    write(writer, value) {
      for (const [name, codec] of each()) codec.write(writer, value[name]);
    },
  };
}

export const vector2 = <T>(c: Codec<T>): Codec<Vector2<T>> => struct(() => ({ x: c, y: c }));
export const vector3 = <T>(c: Codec<T>): Codec<Vector3<T>> => struct(() => ({ x: c, y: c, z: c }));
export const vector4 = <T>(c: Codec<T>): Codec<Vector4<T>> => struct(() => ({ x: c, y: c, z: c, w: c }));

export function choice<const T extends string>(names: readonly T[]): Codec<T> {
  return converted(
    u32,
    (tag) => names[tag] ?? refuse(tag, "a variant"),
    (name) => (names.includes(name) ? names.indexOf(name) : refuse(name, `one of ${names.join(", ")}`)),
  );
}

type Variant = [kind: string, data?: Codec<unknown>];

export function union<T extends { kind: string; value?: unknown }>(variants: () => Variant[]): Codec<T> {
  let known: Variant[] | undefined;
  return {
    read(reader) {
      const tag = u32.read(reader);
      const [kind, data] = (known ??= variants())[tag] ?? refuse(tag, "a variant");
      return (data ? { kind, value: data.read(reader) } : { kind }) as T;
    },
    write(writer, { kind, value }) {
      const tag = (known ??= variants()).findIndex(([name]) => name === kind);
      const [, data] = known[tag] ?? refuse(kind, "a variant");
      u32.write(writer, tag);
      data?.write(writer, value);
    },
  };
}
