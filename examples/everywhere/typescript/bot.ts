// Walks in circles, and posts in a line of JSON what has worked so far, whenever that changes.

import { Player, type Session } from "./bindings/bindings.js";
import type { Vector2 } from "./bindings/tickwire.js";

export class Bot {
  private readonly session: Session;
  private readonly wanted: number;
  /** Where each player was first, and those that have moved since. */
  private readonly starts = new Map<Player, Vector2<number>>();
  private readonly movers = new Set<Player | undefined>();
  private last = "";
  private posted: Promise<unknown> = Promise.resolve();

  constructor(session: Session, wanted: number) {
    [this.session, this.wanted] = [session, wanted];
  }

  walk(): Vector2<number> {
    const angle = 2 * this.session.state.serverTime;
    return { x: Math.cos(angle), y: Math.sin(angle) };
  }

  report(reply: boolean): void {
    for (const player of this.session.view(Player)) {
      const [at, start = at] = [player.bodyPosition, this.starts.get(player)];
      this.starts.set(player, start);
      if (Math.hypot(at.x - start.x, at.y - start.y) > 20) this.movers.add(player);
    }
    const [joined, moved] = [this.session.state.status === "joined", this.movers.has(this.session.mine(Player))];
    const body = JSON.stringify({ joined, moved, saw_others: this.movers.size - Number(moved) >= this.wanted, reply });
    if (body !== this.last) this.posted = this.posted.then(() => fetch("/", { method: "POST", body }));
    this.last = body;
  }
}
