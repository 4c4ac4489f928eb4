// Draws a server's heading, and a bar for each player.

// element takes strings among the children as text.
export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

export const nameOf = (player) => player.name.trim() || "(no name)";

const COLOURS = 8;

// colourOf only helps to follow a player. Nothing is told by colour alone.
export function colourOf(player) {
  const team = player.team.toLowerCase();
  return team === "red" || team === "blue" ? `var(--${team})` : `var(--player-${player.colour % COLOURS})`;
}

// scaleFor returns a round number of milliseconds above the value, so that the scale seldom changes.
export function scaleFor(most) {
  const steps = [20, 40, 60, 80, 100, 120, 160, 200, 300, 400, 600, 1000, 2000];
  return steps.find((step) => step >= most * 1.08) ?? 4000;
}

const whole = (ms) => String(Math.round(ms));
const fine = (ms) => (ms < 9.95 ? ms.toFixed(1) : whole(ms));
const SYMBOLS = { level: "✓", apart: "≠", unknown: "…" };

function figure(label, value) {
  const number = element("dd", "", value, element("small", "", " ms"));
  return element("div", "", element("dt", "", label), number);
}

function heading(view) {
  const title = element("h1", "", element("bdi", "", view.match || view.name));
  const details = [view.match && view.name, view.map].filter(Boolean);
  const subtitle = element("p", "subtitle", ...details.map((text) => element("bdi", "", text)));
  const state = element("p", "state " + view.state, element("b", "", SYMBOLS[view.state]), view.headline);
  return element("div", "heading", element("div", "title", title, subtitle), state);
}

function figures(view) {
  const list = element("dl", "figures");
  if (view.gap_ms !== null) {
    list.append(figure(view.teams ? "Team gap now" : "Gap now", fine(view.gap_ms)));
    list.append(figure("Without delays", fine(view.base_gap_ms)));
  }
  if (view.target_ms !== null) {
    list.append(figure(view.locked ? "Locked target" : "Target", whole(view.target_ms)));
  }
  return list;
}

function legend() {
  const entry = (kind, text) => element("span", "", element("i", kind), text);
  return element("p", "legend", entry("own", "own ping"), entry("added", "added delay"), entry("target", "target"));
}

let rows = new Map();
let scale = 0;

// rescale keeps a scale that still fits, or the bars would jump whenever a ping crosses a step.
function rescale(most) {
  if (most > scale * 0.97 || most < scale * 0.55) {
    scale = scaleFor(most);
  }
}

function newRow() {
  const bar = element("div", "bar", element("i", "own"), element("i", "added"), element("i", "target"));
  bar.setAttribute("aria-hidden", "true"); // the sum says the same
  return element("li", "player", element("div", "who"), bar, element("div", "sum"));
}

// fillRow changes a row in place, so that its bar moves smoothly.
function fillRow(row, player, targetMs) {
  const [who, bar, sum] = row.children;
  const [own, added, target] = bar.children;
  const base = player.base_ms ?? 0;
  const result = player.result_ms ?? 0;
  const percent = (ms) => Math.min(100, (100 * ms) / scale) + "%";

  row.style.setProperty("--colour", colourOf(player));
  row.classList.toggle("watching", player.watching);
  own.style.width = percent(base);
  added.style.width = percent(result - base);
  target.style.left = percent(targetMs ?? 0);
  target.hidden = targetMs === null;

  who.replaceChildren(element("bdi", "name", nameOf(player)));
  if (player.remark) {
    who.append(element("small", "remark", player.remark));
  }
  if (player.base_ms === null) {
    sum.replaceChildren(element("b", "", "–"));
    return;
  }
  // The parts are rounded so that they add up.
  const parts = `${whole(base)} + ${Math.round(result) - Math.round(base)} =`;
  sum.replaceChildren(element("span", "", parts), element("b", "", whole(result)), element("small", "", "ms"));
}

function teamRow(team, view) {
  const mean = view.teams?.find((other) => other.name === team);
  const row = element("li", "team", element("bdi", "", team));
  if (mean) {
    row.append(element("span", "", `mean ${fine(mean.result_ms)} ms`));
  }
  return row;
}

function drawRows(list, view, players) {
  const playing = players.filter((player) => !player.watching);
  rescale(Math.max(view.target_ms ?? 0, ...playing.map((player) => player.result_ms ?? 0)));
  rows = new Map(players.map((player) => [player.id, rows.get(player.id) ?? newRow()]));

  const items = [];
  let team = "";
  for (const player of players) {
    if (player.team !== team) {
      team = player.team;
      items.push(teamRow(team, view));
    }
    // Teams are level when their means meet, so that is the mark for all.
    fillRow(rows.get(player.id), player, view.teams ? view.target_ms : player.target_ms);
    items.push(rows.get(player.id));
  }
  if (view.more) {
    items.push(element("li", "more", `and ${view.more} more`));
  }
  replaceChanged(list, items);
}

// replaceChanged is replaceChildren, except that a child which stays is not taken out, and keeps its transitions.
function replaceChanged(parent, children) {
  for (const child of [...parent.children].filter((child) => !children.includes(child))) {
    child.remove();
  }
  children.forEach((child, i) => {
    if (parent.children[i] !== child) {
      parent.insertBefore(child, parent.children[i] ?? null);
    }
  });
}

export function drawBoard(board, view) {
  const players = view.players;
  const list = board.querySelector("ol") ?? element("ol", "players");
  drawRows(list, view, players);
  replaceChanged(board, players.length ? [heading(view), figures(view), list, legend()] : [heading(view)]);
}
