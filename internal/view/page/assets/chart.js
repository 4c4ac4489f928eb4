// Draws the players' own pings and results over the last minutes.

import { colourOf, element, nameOf, scaleFor } from "./bars.js";

const MARGIN = { top: 12, bottom: 24, left: 36 };
const LABEL_HEIGHT = 16;
const LABEL_LETTERS = 8;
const PEAK_WIDTH = 112;

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) {
    node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

// A series has tenths of a millisecond, or -1 for no value. Its last point is now.
function line(series, className, frame) {
  let d = "";
  series.forEach((point, i) => {
    if (point >= 0) {
      const command = series[i - 1] >= 0 ? "L" : "M";
      d += `${command}${frame.x(series.length - 1 - i).toFixed(1)} ${frame.y(point / 10).toFixed(1)}`;
    }
  });
  return shape("path", { class: className, d });
}

function grid(frame) {
  const parts = [];
  for (const ms of [0, 1, 2, 3, 4].map((quarter) => (frame.scale * quarter) / 4)) {
    const y = frame.y(ms);
    parts.push(shape("line", { x1: MARGIN.left, x2: frame.x(0), y1: y, y2: y }));
    parts.push(shape("text", { x: MARGIN.left - 7, y: y + 4, "text-anchor": "end" }, ms));
  }
  const step = frame.x(0) - frame.x(60) < 50 ? 2 : 1;
  for (let minutes = 0; minutes * 60 <= frame.seconds; minutes += step) {
    const at = { x: frame.x(minutes * 60), y: frame.y(0) + 18, "text-anchor": "middle" };
    parts.push(shape("text", at, minutes ? `−${minutes}:00` : "now"));
  }
  return parts;
}

// labels names the ends of the lines. Lines that end together share one label.
function labels(players, frame) {
  const ends = players
    .filter((player) => player.base_ms !== null)
    .flatMap((player) => [
      { player, y: frame.y(player.result_ms), isResult: true },
      { player, y: frame.y(player.base_ms), isResult: false },
    ])
    .sort((a, b) => a.y - b.y);
  const groups = [];
  for (const end of ends) {
    if (!groups.length || end.y - groups[0].y >= LABEL_HEIGHT) {
      groups.unshift({ y: end.y, players: new Set(), isResult: false });
    }
    groups[0].players.add(end.player);
    groups[0].isResult ||= end.isResult;
  }
  return groups.map((group) => {
    const label = element("bdi", group.isResult ? "label result" : "label", describe([...group.players], players));
    label.style.left = frame.x(0) + 8 + "px";
    label.style.top = group.y - LABEL_HEIGHT / 2 + "px";
    return label;
  });
}

// peakLabels names the players who were well above their present result, which colour alone would tell otherwise.
function peakLabels(players, frame) {
  const peaks = players
    .filter((player) => player.result_ms !== null)
    .map((player) => {
      const top = Math.max(...player.results);
      const secondsAgo = player.results.length - 1 - player.results.indexOf(top);
      return { player, x: frame.x(secondsAgo), y: frame.y(top / 10) };
    })
    .filter((peak) => frame.y(peak.player.result_ms) - peak.y > LABEL_HEIGHT);
  // Peaks that come together are a change of the target, and nobody's own.
  const near = (a, b) => a !== b && Math.abs(a.x - b.x) < PEAK_WIDTH && Math.abs(a.y - b.y) < LABEL_HEIGHT;
  return peaks
    .filter((peak) => !peaks.some((other) => near(peak, other)))
    .map((peak) => {
      const label = element("bdi", "label peak", shortName(peak.player, players));
      label.style.left = peak.x + "px";
      label.style.top = peak.y - LABEL_HEIGHT - 2 + "px";
      return label;
    });
}

// shortName drops the start that a long name shares with another, such as a clan's tag: a label has little room.
function shortName(player, players) {
  const name = nameOf(player);
  const letters = [...name];
  const isShared = (length) => {
    const start = letters.slice(0, length).join("");
    return players.some((other) => nameOf(other) !== name && nameOf(other).startsWith(start));
  };
  let shared = 0;
  while (shared < letters.length - 1 && isShared(shared + 1)) {
    shared++;
  }
  return letters.length > LABEL_LETTERS && shared > 3 ? "…" + letters.slice(shared).join("") : name;
}

function describe(some, all) {
  if (some.length === 1) {
    return shortName(some[0], all);
  }
  if (some.length === all.length) {
    return all.length === 2 ? "both" : "everyone";
  }
  return `${some.length} players`;
}

export function drawChart(container, view) {
  const players = view.players.filter((player) => !player.watching);
  const width = container.clientWidth;
  const height = container.clientHeight;
  const right = width - Math.min(130, Math.max(72, width / 7));
  const bottom = height - MARGIN.bottom;
  const seconds = Math.ceil(view.targets.length / 60) * 60;
  const scale = scaleFor(Math.max(...view.targets, ...players.map((player) => Math.max(...player.results))) / 10);
  const frame = {
    seconds,
    scale,
    x: (secondsAgo) => right - ((right - MARGIN.left) * secondsAgo) / seconds,
    y: (ms) => bottom - ((bottom - MARGIN.top) * Math.min(ms, scale)) / scale,
  };

  const description = "Each player's own ping and result in milliseconds, over the last minutes";
  const svg = shape("svg", { width, height, role: "img", "aria-label": description }, ...grid(frame));
  svg.append(line(view.targets, "target", frame));
  for (const player of players) {
    const lines = shape("g", {}, line(player.bases, "own", frame), line(player.results, "result", frame));
    lines.style.color = colourOf(player);
    svg.append(lines);
  }
  container.replaceChildren(svg, ...labels(players, frame), ...peakLabels(players, frame));
}
