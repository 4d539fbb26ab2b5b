// Plays the awkward game through its TypeScript bindings, in virtual time, and posts "passed" or what failed.

import { Bolt, type Everything, Mover, NoReplyError, Object_, Session, TickwireError } from "./bindings/bindings.js";
import * as tw from "./bindings/tickwire.js";
import init from "./game.js";

const wasm = await init();
let session: Session;
let seconds = 0;

function show(value: unknown): string {
  return JSON.stringify(value, (_, it: unknown) => (typeof it === "bigint" ? `${String(it)}n` : it));
}

function expect(actual: unknown, expected: unknown): void {
  if (show(actual) !== show(expected)) throw new Error(`${show(actual)} is not ${show(expected)}`);
}

function some<T>(value: T | null | undefined): T {
  if (value === null || value === undefined) throw new Error("there is none");
  return value;
}

async function failure(run: () => unknown): Promise<string> {
  try {
    await run();
  } catch (error) {
    return error instanceof TickwireError ? `${error.code}: ${error.message}` : error instanceof NoReplyError ? error.why : String(error);
  }
  return "nothing failed";
}

function until(isDone: () => boolean): void {
  for (let frame = 0; !isDone(); frame++) {
    if (frame === 600) throw new Error(`waited in vain for ${String(isDone)}`);
    session.update((seconds += 1 / 60));
  }
}

function settled<T>(reply: T): T {
  const end = seconds + 1;
  until(() => seconds > end);
  return reply;
}

async function everyTypeCrossesInBothDirections(): Promise<void> {
  const game = some(session.game);
  const all = game.default;
  expect([all.bool, all.button, all.small], [true, true, [255, -128, 65535, -32768, 2 ** 32 - 1, -(2 ** 31)]]);
  expect([all.long, all.unsigned, all.huge], [-(2n ** 63n), 2n ** 64n - 1n, [2n ** 128n - 2n, -2n]]);
  expect([all.char, all.string, all.null, all.maybe], ["🦀", '\uFEFFé"🦀', null, [null, [null], [7]]]);
  expect([all.ranged, all.fine, all.fives, all.rotation.w], [{ x: 0.25, y: -8, z: 8 }, 999999999.75, -35, 1]);
  expect(all.orders[2], { kind: "Move", value: { to: { x: 1, y: 2 }, kind: "Case" } });
  expect([all.result, all.map[1]?.[1]?.tree, all.tree.next?.tree], [{ kind: "Ok", value: { value: 12 } }, 9, 2]);
  expect([session.get(some(all.game)) === game, session.get(some(all.any)) === session.mine(Object_)], [true, true]);
  expect(await settled(game.check({ ...all, set: [3, -1, 3] })), "");

  const heard: [number, Everything][] = [];
  session.on("Session_.delete", (_, number, value) => heard.push([number, value]));
  expect([await settled(game.echo(7, all)), heard, game.class], [all, [[7, all]], 7]);
}

function namesThatCollideAreApart(): void {
  const [game, changed] = [some(session.game), [] as string[]];
  session.on("changed", (entity, fields) => entity === game && changed.push(...fields));
  game.staticHeal(3);
  settled(null);
  expect([changed, game.staticPoints, game.staticPoints_, game.линия, game.id_], [["staticPoints"], 3, 0, 0, 0]);
}

async function mistakesThrow(): Promise<void> {
  const game = some(session.game);
  expect(await failure(() => game.echo(256, game.default)), "RangeError: 256 is not in the range of Uint8");
  expect(await failure(() => game.check({ ...game.default, maybe: [] })), "RangeError: a list of 0 is not an array of 3");
  const stale = new tw.Launcher(() => ({ input: tw.u8, kinds: [{ type: Bolt, fields: [], calls: [] }], description: ["entity Session = kind 0", "field Session.class = u16"] }));
  expect((await failure(() => stale.offline(wasm))).includes("\nchanged field Session.class: was u16, now u8"), true);

  session.setLink({ roundTrip: 5 });
  const waiting = game.check(game.default);
  let despawns = 0;
  session.on("despawned", () => despawns++);
  session.on("changed", () => {
    session.close();
  });
  until(() => !game.exists);
  expect([await failure(() => waiting), despawns], ["linkLost", 3]);
  expect((await failure(() => session.state)).startsWith("badHandle"), true);
}

async function theOwnerWritesAndPredicts(): Promise<void> {
  const me = some(session.mine(Object_));
  expect([...session.view(Mover)].map((it) => it.parent === me), [true]);
  session.setLink({ roundTrip: 0.2 });
  until(() => seconds > 5);
  session.setInput({ walk: { x: 1, y: 0 }, fire: "tapped" });
  until(() => session.view(Bolt).size === 1);
  const bolt = some(session.mine(Bolt));
  const [provisional, asked] = [bolt.id, bolt.ask()];
  until(() => bolt.id !== provisional);
  expect([session.get(provisional) === bolt, me.bodyPosition.x > 0.15, await settled(asked)], [true, true, true]);

  let wasTold = false;
  session.on("Object_.then_", (entity) => (wasTold = entity === me && me.exists));
  me.setYaw(2.5);
  session.teleport(me);
  const [first, second] = settled([me.finalize(), me.finalize().catch((error: unknown) => (error as NoReplyError).why)]);
  expect([await first, await second, wasTold, me.exists, session.view(Mover).size], [2.5, "gone", true, false, 0]);
}

async function aListenerThatThrowsCostsNoOtherEvent(): Promise<void> {
  let spawns = 0;
  session.on("spawned", () => {
    if (++spawns === 1) session.update();
  });
  session.game?.swarm(3);
  expect([await failure(() => settled(null)), spawns], ["refused: a listener cannot update its session", 3]);
}

/** It breaks the instance, so it comes last. */
async function aPanicThrows(): Promise<void> {
  const game = some(session.game);
  game.crash();
  const waiting = failure(() => game.check(game.default));
  for (let time = 0; time < 2; time++) expect(/^panicked: the game panicked: as asked, at .*lib.rs:\d+/.test(await failure(() => settled(null))), true);
  expect(await waiting, "linkLost");
}

const cases: (() => unknown)[] = [
  everyTypeCrossesInBothDirections, namesThatCollideAreApart, mistakesThrow, theOwnerWritesAndPredicts,
  aListenerThatThrowsCostsNoOtherEvent, aPanicThrows,
];
let body = "passed";
for (const run of cases) {
  try {
    [session, seconds] = [Session.offline(wasm), 0];
    until(() => session.mine(Object_) !== undefined);
    await run();
    session.close();
  } catch (error) {
    body = `${run.name}: ${String((error as Error).stack)}`;
    break;
  }
}
await fetch("/", { method: "POST", body });
