// Lists, filters and draws the cases. Their text is hostile, so it only ever becomes text nodes.
"use strict";

/**
 * A number that stands for text is an index into `texts`.
 * @typedef {[millis: number, from: number, to: number, label: number, isOffending: number]} Row
 * @typedef {[label: string, fromMicros: number, toMicros: number, isLease: boolean]} Bar
 * @typedef {{ id: string, name: number, verdict: string, covers: string[], isChanged: boolean,
 *   notes: number[], rows: Row[], bars: Bar[], replay: string, yaml: number }} Case
 */

const PAGE = 50;
const LANE = 160;
const ROW = 26;
const MARGIN = 130;
const VERDICTS = ["fail", "error", "inconclusive", "gap", "unsupported", "pass"];
const ACTORS = ["approver", "client", "gateway", "DNS", "store", "upstream", "daemon"];

/** @type {(id: string) => HTMLInputElement} */
const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
/** @type {{ texts: string[], cases: Case[] }} */
const { texts, cases } = JSON.parse(byId("data").textContent ?? "");
const [search, verdict, promise, changed] = ["search", "verdict", "promise", "changed"].map(byId);
/** @type {Case[]} */
let matching = [];

/** @type {(tag: string, className: string, ...children: (Node | string)[]) => HTMLElement} */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** @type {(tag: string, attributes: Record<string, string | number>, ...children: (Node | string)[]) => Element} */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, String(value)));
  made.append(...children);
  return made;
}

/** @type {(title: string, width: number, height: number, parts: Element[]) => HTMLElement} */
function figure(title, width, height, parts) {
  const svg = shape("svg", { width, height, viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": title }, ...parts);
  const frame = element("div", "wide", element("h3", "", title), svg);
  frame.tabIndex = 0;
  return frame;
}

/** @type {(rows: Row[]) => HTMLElement} */
function sequence(rows) {
  const rank = (/** @type {string} */ name) =>
    ACTORS.includes(name) ? ACTORS.indexOf(name) : ACTORS.length + Number(!name.startsWith("exit node"));
  const names = new Set(rows.flatMap(([, from, to]) => [texts[from], texts[to]]));
  const actors = [...names].filter(Boolean).sort((one, other) => rank(one) - rank(other));
  const place = (/** @type {number} */ actor) => MARGIN + actors.indexOf(texts[actor]) * LANE;
  const height = (rows.length + 1.5) * ROW;
  const reach = rows.map(([, from, to, label]) => Math.max(Math.min(place(from), place(to)), 0) + 90 + texts[label].length * 6.4);
  const width = Math.ceil(Math.max(MARGIN + (actors.length - 0.4) * LANE, ...reach));
  const lanes = actors.flatMap((name, index) => {
    const x = MARGIN + index * LANE;
    return [
      shape("line", { class: "lane", x1: x, x2: x, y1: 20, y2: height }),
      shape("text", { class: "actor", x, y: 14, "text-anchor": "middle" }, name),
    ];
  });
  const arrows = rows.map(([millis, from, to, label, isOffending], index) => {
    const y = (index + 1.8) * ROW;
    const mark = isOffending ? "offending" : "";
    const words = (isOffending ? "✕ " : "") + texts[label];
    if (!texts[from]) {
      const band = shape("rect", { x: 0, y: y - 17, width, height: ROW - 4 });
      return shape("g", { class: `step ${mark}` }, band, shape("text", { x: 6, y: y - 2 }, words));
    }
    const [start, end] = [place(from), place(to)];
    const back = end > start ? -8 : 8;
    const arrow = [
      shape("line", { x1: start, x2: end + back, y1: y, y2: y }),
      shape("path", { d: `M${end} ${y}l${back} -4v8z` }),
    ];
    return shape(
      "g",
      { class: mark },
      shape("text", { class: "quiet", x: 6, y: y - 4 }, `${(millis / 1000).toFixed(3)} s`),
      shape("text", { x: Math.min(start, end) + 12, y: y - 5 }, words),
      ...(start === end ? [] : arrow),
    );
  });
  return figure("Sequence", width, height, [...lanes, ...arrows]);
}

/**
 * Moments are spaced evenly, since hours and milliseconds both matter.
 * @type {(bars: Bar[]) => HTMLElement}
 */
function timeline(bars) {
  const moments = [...new Set(bars.flatMap(([, from, to]) => [from, to]))].sort((one, other) => one - other);
  const place = (/** @type {number} */ moment) => 330 + moments.indexOf(moment) * 76;
  const height = (bars.length + 1) * ROW;
  const ticks = moments.flatMap((moment) => [
    shape("line", { class: "lane", x1: place(moment), x2: place(moment), y1: 18, y2: height }),
    shape("text", { class: "quiet", x: place(moment), y: 12, "text-anchor": "middle" }, `${(moment / 1e6).toFixed(3)} s`),
  ]);
  const spans = bars.flatMap(([label, from, to, isLease], index) => {
    const y = (index + 1) * ROW;
    const width = Math.max(place(to) - place(from), 2);
    return [
      shape("text", { x: 0, y: y + 12 }, label),
      shape("rect", { class: isLease ? "lease" : "keys", x: place(from), y, width, height: 16, rx: 3 }),
    ];
  });
  return figure("Who held what (not to scale)", 330 + moments.length * 76, height, [...ticks, ...spans]);
}

/** @type {(it: Case) => HTMLElement} */
function entry(it) {
  const title = element("summary", "", element("b", it.verdict, it.verdict), texts[it.name], element("code", "quiet", it.id));
  const details = element("details", "case", title);
  const fill = () =>
    details.append(
      element("ul", `notes ${it.verdict}`, ...it.notes.map((note) => element("li", "", texts[note]))),
      ...(it.bars.length > 0 ? [timeline(it.bars)] : []),
      it.rows.length > 0 ? sequence(it.rows) : element("p", "quiet", "Only a simulation under the scenario's own policy has a diagram."),
      element("pre", "", texts[it.yaml]),
      element("pre", "", it.replay),
    );
  details.addEventListener("toggle", fill, { once: true });
  return details;
}

function showMore() {
  const list = byId("list");
  list.append(...matching.slice(list.childElementCount, list.childElementCount + PAGE).map(entry));
  byId("more").hidden = list.childElementCount === matching.length;
  const shown = byId("more").hidden ? "" : `, the first ${list.childElementCount} shown`;
  byId("count").textContent = `${matching.length} of ${cases.length} cases${shown}`;
}

function filter() {
  const wanted = search.value.trim().toLowerCase();
  const isNamed = (/** @type {Case} */ it) => it.id === search.value || it.id.startsWith(`${search.value}[`);
  const mentions = (/** @type {Case} */ it) =>
    [it.id, texts[it.name], ...it.notes.map((note) => texts[note])].some((text) => text.toLowerCase().includes(wanted));
  matching = cases
    .filter(wanted && cases.some(isNamed) ? isNamed : mentions)
    .filter((it) => !verdict.value || it.verdict === verdict.value)
    .filter((it) => !promise.value || it.covers.includes(promise.value))
    .filter((it) => !changed.checked || it.isChanged);
  byId("list").replaceChildren();
  showMore();
}

/** @type {(event: MouseEvent) => void} */
function follow(event) {
  const link = /** @type {Element} */ (event.target).closest("a");
  document.querySelector(`details${link?.hash || "#none"}`)?.setAttribute("open", "");
  if (link?.dataset.find === undefined && link?.dataset.promise === undefined) return;
  [search.value, promise.value, verdict.value, changed.checked] = [link.dataset.find ?? "", link.dataset.promise ?? "", "", false];
  filter();
  if (matching.length === 1) document.querySelector(".case")?.setAttribute("open", "");
}

cases.sort((one, other) => VERDICTS.indexOf(one.verdict) - VERDICTS.indexOf(other.verdict));
byId("filters").addEventListener("input", filter);
byId("filters").addEventListener("submit", (event) => event.preventDefault());
byId("more").addEventListener("click", showMore);
document.addEventListener("click", follow);
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search) return;
  event.preventDefault();
  byId("cases").setAttribute("open", "");
  search.focus();
});
window.addEventListener("beforeprint", () =>
  document.querySelectorAll("details:not(.case)").forEach((details) => details.setAttribute("open", "")),
);
filter();
