// Polls the agent and draws what it sends. Names reach the document only as text nodes.

import { drawBoard, element } from "./bars.js";
import { drawChart } from "./chart.js";
import { drawOverlay } from "./overlay.js";

const POLL_MS = 1000;
const LIST_MS = 10000;
const TIMEOUT_MS = 8000;
const STALE_MS = 4000;
const CHART_POINTS = 300;

const byId = (id) => document.getElementById(id);
const isOverlay = document.documentElement.classList.contains("overlay");

// The page stays with the first server that it shows. An overlay without a name follows the players.
let wanted = new URLSearchParams(location.search).get("server") ?? "";
let view = null;
let freshAt = performance.now();

// get returns null for something that the agent does not have.
async function get(url) {
  const abort = new AbortController();
  const timer = setTimeout(() => abort.abort(), TIMEOUT_MS);
  try {
    const response = await fetch(url, { signal: abort.signal });
    return response.status === 404 ? null : await response.json();
  } finally {
    clearTimeout(timer);
  }
}

// extend puts the older points of the chart before a view's own. It reports false if some would be missing.
function extend(next, before) {
  const added = next.tick - before.tick;
  if (next.name !== before.name || added < 0 || added > next.targets.length) {
    return false;
  }
  const join = (older, newer) => {
    const kept = older.slice(0, Math.max(0, older.length + added - newer.length));
    return kept.concat(newer).slice(-CHART_POINTS);
  };
  next.targets = join(before.targets, next.targets);
  for (const player of next.players) {
    const earlier = before.players.find((other) => other.id === player.id);
    player.bases = join(earlier?.bases ?? [], player.bases);
    player.results = join(earlier?.results ?? [], player.results);
  }
  return true;
}

async function load() {
  const url = "server?name=" + encodeURIComponent(wanted);
  if (isOverlay) {
    return get(url);
  }
  const next = view && (await get(url));
  return next && extend(next, view) ? next : get(url + "&history");
}

async function refresh() {
  const next = await load();
  if (!next || next.tick !== view?.tick) {
    freshAt = performance.now();
  }
  view = next;
  byId("board").hidden = !view;
  if (view) {
    document.title = view.name + " · evenping";
  }
  if (view && !isOverlay) {
    drawBoard(byId("board"), view);
  }
  if (!isOverlay) {
    wanted ||= view?.name ?? "";
    byId("overlay").search = new URLSearchParams({ server: wanted });
    refreshChart();
    markCurrentServer();
  }
  showTrouble();
}

function refreshChart() {
  byId("history").hidden = !view?.players.length;
  if (!byId("history").hidden) {
    drawChart(byId("chart"), view);
  }
}

// Old figures must not pass for live ones, least of all on a stream.
function showTrouble() {
  const stale = performance.now() - freshAt > STALE_MS;
  let text = "";
  if (stale) {
    text = "No live data. Trying again…";
  } else if (!view) {
    text = wanted ? "No server has this name." : "No server is set up.";
  }
  document.body.classList.toggle("stale", stale);
  byId("trouble").hidden = !text;
  if (byId("trouble").textContent !== text) {
    byId("trouble").textContent = text;
  }
  if (view && isOverlay) {
    drawOverlay(byId("board"), view); // the message takes some of its room
  }
}

let listed = "";

async function refreshServers() {
  const servers = await get("servers");
  if (JSON.stringify(servers) === listed) {
    return; // new links would lose the keyboard's focus
  }
  listed = JSON.stringify(servers);
  const links = servers.map((server) => {
    const link = element("a", "", element("bdi", "", server.name), element("small", "", server.players));
    link.href = "?" + new URLSearchParams({ server: server.name });
    return link;
  });
  byId("servers").replaceChildren(...links);
  markCurrentServer();
}

// markCurrentServer scrolls a long list to it, but only once: the viewer may be looking for another.
function markCurrentServer() {
  for (const link of byId("servers").children) {
    const isCurrent = link.firstChild.textContent === wanted;
    const wasCurrent = link.getAttribute("aria-current") === "page";
    link.setAttribute("aria-current", isCurrent ? "page" : "false");
    if (isCurrent && !wasCurrent) {
      byId("servers").scrollTop = link.offsetTop - (byId("servers").clientHeight - link.offsetHeight) / 2;
    }
  }
}

async function repeat(work, pause) {
  for (;;) {
    await work().catch((error) => console.debug(error)); // showTrouble tells the viewer
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

repeat(refresh, POLL_MS);
setInterval(showTrouble, STALE_MS / 2);
if (!isOverlay) {
  repeat(refreshServers, LIST_MS);
  addEventListener("resize", refreshChart);
}
