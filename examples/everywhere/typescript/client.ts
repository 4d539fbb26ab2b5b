// `?join=INVITE` joins. The arrow keys walk, and the space bar waves. With `&others=COUNT` it is a bot.

import { Coin, Player, Session } from "./bindings/bindings.js";
import { Bot } from "./bot.js";
import init from "./game.js";

const query = new URLSearchParams(location.search);
const session = Session.join(await init(), query.get("join") ?? "");
const bot = query.has("others") ? new Bot(session, Number(query.get("others"))) : undefined;
const pen = document.querySelector("canvas")?.getContext("2d");
const held = new Set<string>();
let notice = "";

session.on("disconnected", (reason) => (notice = reason));
session.on("Player.waved", (player) => (notice = `${player?.nickname ?? "Someone"} waves`));
session.on("spawned", (entity) => {
  if (entity instanceof Player && entity.isMine) void entity.introduce("typescript").then((greeting) => (notice = greeting));
});

addEventListener("keyup", (event) => held.delete(event.code));
addEventListener("keydown", (event) => {
  held.add(event.code);
  if (event.code === "Space") session.mine(Player)?.wave();
});

function draw(pen: CanvasRenderingContext2D): void {
  pen.reset();
  pen.translate(316, 284);
  pen.textAlign = "center";
  pen.fillStyle = "#21332b";
  pen.fillRect(-316, -236, 632, 472);
  pen.fillStyle = "gold";
  pen.fillText(notice, 0, -252);
  for (const { bodyPosition: at } of session.view(Coin)) pen.fillRect(at.x - 6, at.y - 6, 12, 12);
  for (const { bodyPosition: at, nickname, score, isMine } of session.view(Player)) {
    pen.fillStyle = isMine ? "#66bfff" : "#ff7366";
    pen.fillRect(at.x - 14, at.y - 14, 28, 28);
    pen.fillText(`${nickname} ${String(score)}`, at.x, at.y - 20);
  }
}

function frame(): void {
  requestAnimationFrame(frame);
  const axis = (less: string, more: string): number => Number(held.has(more)) - Number(held.has(less));
  session.setInput({ walk: bot?.walk() ?? { x: axis("ArrowLeft", "ArrowRight"), y: axis("ArrowUp", "ArrowDown") } });
  session.update();
  bot?.report(notice === "Welcome, typescript!");
  if (pen) draw(pen);
}
frame();
