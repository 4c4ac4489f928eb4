// Fits the board into a stream's browser source, which nobody can scroll.

import { drawBoard } from "./bars.js";

const SMALLEST_FONT_PX = 10;

// drawOverlay makes the text smaller until all players fit. If that is not enough, it says how many are left out.
export function drawOverlay(board, view) {
  const root = document.documentElement;
  const fits = () => document.body.getBoundingClientRect().height <= innerHeight;
  const players = view.players.filter((player) => !player.watching);
  const draw = (count) => {
    drawBoard(board, { ...view, players: players.slice(0, count), more: view.more + players.length - count });
  };

  root.style.fontSize = "";
  draw(players.length);
  let size = parseFloat(getComputedStyle(root).fontSize);
  while (!fits() && size > SMALLEST_FONT_PX) {
    size = Math.max(SMALLEST_FONT_PX, size * 0.95);
    root.style.fontSize = size + "px";
  }
  for (let count = players.length - 1; count > 0 && !fits(); count--) {
    draw(count);
  }
}
