"use strict";
// `ids` and `cells` are the pictures' ids and the class names as a CSV file must spell them.
const { key, ids, names, cells } = JSON.parse(document.getElementById("data").textContent);
const $ = (query, within = document) => within.querySelector(query);
const PAGE = 60, MATCHES = 12, NONE = "(none of these)";
const dialog = $("dialog"), enlarged = $("article", dialog);

const cards = [...document.querySelectorAll("main article")].map((node, place) => ({
  node,
  id: ids[place],
  flags: node.dataset.flags,
  first: $("h2 bdi", node).textContent,
  second: $(".second", node)?.textContent,
  given: $(".label", node)?.textContent,
}));
const cardOf = new Map(cards.map((card) => [card.node, card]));
let labels = new Map(), listed = [], nShown = 0, current;

// Labels are stored one by one, so that two tabs cannot undo each other's work.
function restore() {
  const stored = Object.entries(localStorage).filter(([name]) => name.startsWith(key));
  labels = new Map(stored.map(([name, label]) => [name.slice(key.length), label]));
}

function withStorage(action) {
  try { action(); } catch { $("#unsaved").hidden = false; }
}

function setLabel(card, label) {
  const isCleared = label === undefined;
  isCleared ? labels.delete(card.id) : labels.set(card.id, label);
  withStorage(() => isCleared ? localStorage.removeItem(key + card.id) : localStorage.setItem(key + card.id, label));
  drawButtons(card, card.node);
  drawCounts();
  select(card, isCleared ? 0 : 1);
}

function download() {
  const cellOf = new Map(names.map((name, place) => [name, cells[place]]));
  const quoted = (cell) => /[",;\t\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
  const lines = [...labels].sort().map(([id, label]) => `${quoted(id)},${quoted(cellOf.get(label) ?? label)}\n`);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(["id,label\n", ...lines], { type: "text/csv" }));
  link.download = "labels.csv";
  link.click();
  $("#refit").open = true;
  $("#refit").scrollIntoView({ block: "nearest" });
}

function passes(card, filter) {
  const label = labels.get(card.id), isDone = label !== undefined;
  if (filter == "wrong" && isDone) return label != card.first;
  return { all: true, look: card.flags != "", open: !isDone, done: isDone }[filter] ?? card.flags.includes(filter);
}

function inClass(card) {
  const name = $("#class").value;
  return !name || [card.first, labels.get(card.id) ?? card.given].includes(name);
}

function drawCounts() {
  const some = cards.filter(inClass);
  for (const option of $("#filter").options) {
    option.dataset.text ??= option.text.trim();
    option.text = `${option.dataset.text} (${some.filter((card) => passes(card, option.value)).length})`;
  }
  $("#download").textContent = `Download labels (${labels.size})`;
  $("#download").disabled = !labels.size;
}

function button(text, action) {
  const node = document.createElement("button");
  node.textContent = text;
  node.onclick = action;
  return node;
}

function drawButtons(card, node) {
  const label = labels.get(card.id), footer = document.createElement("footer");
  const choice = (text, value) => {
    const made = button(text, () => setLabel(card, value === label ? undefined : value));
    made.setAttribute("aria-pressed", value === label);
    return made;
  };
  footer.append(choice("Confirm", card.first));
  if (card.second) footer.append(choice(card.second, card.second));
  if (label && ![card.first, card.second, NONE].includes(label)) footer.append(choice(label, label));
  footer.append(button("Other…", () => search(card)), choice("None of these", NONE));
  $("footer", node)?.remove();
  node.append(footer);
  node.classList.toggle("done", label !== undefined);
}

// A browser lays out only the cards that are shown, a page at a time.
function show(count) {
  for (const card of listed.slice(nShown, count)) {
    drawButtons(card, card.node);
    card.node.hidden = false;
  }
  nShown = Math.max(nShown, Math.min(count, listed.length));
  $("#more").hidden = nShown == listed.length;
  $("#more").textContent = `Show more (${listed.length - nShown} left)`;
}

function applyFilters() {
  for (const { node } of cards) node.hidden ||= true;
  listed = cards.filter((card) => inClass(card) && passes(card, $("#filter").value));
  nShown = 0;
  setCurrent(listed[0]);
  $("#empty").hidden = listed.length > 0;
  show(PAGE);
  drawCounts();
}

function setCurrent(card) {
  current?.node.classList.remove("current");
  current = card;
  current?.node.classList.add("current");
}

function select(card, step = 0) {
  const place = Math.max(0, Math.min(listed.indexOf(card) + step, listed.length - 1));
  setCurrent(listed[place]);
  show(PAGE * Math.ceil((place + 1) / PAGE));
  if (!dialog.open) return current.node.focus({ preventScroll: true });
  enlarged.replaceChildren(...current.node.cloneNode(true).children);
  drawButtons(current, enlarged);
  $("#place").textContent = `${place + 1} of ${listed.length}`;
  $("#search").value = "";
  drawMatches();
  enlarged.focus();
}

function enlarge(card) {
  if (!dialog.open) dialog.showModal();
  select(card);
}

function search(card) {
  enlarge(card);
  $("#search").focus();
}

function drawMatches() {
  const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").replace(/[_-]/g, " ").toLowerCase();
  const typed = plain($("#search").value).trim();
  const found = names.filter((name) => typed.split(" ").every((word) => plain(name).includes(word)));
  found.sort((a, b) => (plain(b) == typed) - (plain(a) == typed));
  const offered = typed || names.length <= 2 * MATCHES ? found.slice(0, typed ? MATCHES : undefined) : [];
  $("#matches").replaceChildren(...offered.map((name) => button(name, () => setLabel(current, name))));
}

const KEYS = {
  ArrowLeft: () => select(current, -1),
  ArrowRight: () => select(current, 1),
  Enter: () => enlarge(current),
  1: () => setLabel(current, current.first),
  2: () => current.second && setLabel(current, current.second),
  3: () => search(current),
  0: () => setLabel(current, NONE),
  Backspace: () => setLabel(current, undefined),
};

document.onkeydown = (event) => {
  const { key: pressed, target } = event;
  if (target.id == "search" && pressed == "Enter" && target.value.trim()) {
    event.preventDefault();
    return $("#matches button")?.click();
  }
  const isTaken = target.matches(pressed == "Enter" ? "input, select, button, summary" : "input, select");
  if (isTaken || event.ctrlKey || event.metaKey || event.altKey || !current || !KEYS[pressed]) return;
  event.preventDefault();
  if (event.repeat && !pressed.startsWith("Arrow")) return;
  KEYS[pressed]();
  current.node.scrollIntoView({ block: "nearest" });
};
$("main").addEventListener("focusin", ({ target }) => setCurrent(cardOf.get(target.closest("article"))));
$("main").onclick = ({ target }) => target.matches("img") && enlarge(cardOf.get(target.parentNode));
$("#filter").onchange = $("#class").onchange = ({ target }) => {
  if (target.id == "class") $("#filter").value = "all";
  applyFilters();
  if (listed.length) scrollTo(0, Math.min(scrollY, $("header").offsetHeight));
};
$("#more").onclick = () => show(nShown + PAGE);
$("#download").onclick = download;
$("#previous").onclick = KEYS.ArrowLeft;
$("#next").onclick = KEYS.ArrowRight;
$("#close").onclick = () => dialog.close();
$("#search").oninput = drawMatches;
dialog.onclose = () => current.node.focus();
window.onstorage = () => {
  restore();
  listed.slice(0, nShown).forEach((card) => drawButtons(card, card.node));
  drawCounts();
};

withStorage(restore);
const occurring = new Set(cards.flatMap((card) => [card.first, card.given, labels.get(card.id)]));
$("#class").append(...names.filter((name) => occurring.has(name)).map((name) => new Option(name, name)));
$("#filter").value = cards.some((card) => card.flags) ? "look" : "all";
applyFilters();
