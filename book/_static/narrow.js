// Keep tables, figures and the contents drawer usable on a narrow screen.

const element = (tag, className, ...children) => {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
};

// Call `fit` whenever the box changes size, and say so above the box while it scrolls.
function watch(box, fit = () => {}) {
  const cue = element("p", "scroll-cue", "Scroll sideways for more →");
  box.before(cue);
  const update = () => {
    fit();
    cue.hidden = box.scrollWidth <= box.clientWidth + 2;
  };
  update();
  new ResizeObserver(() => requestAnimationFrame(update)).observe(box);
}

// Repeat each row's name, with those of its groups, on a line above the row. CSS shows that line in
// place of the name columns if the table is too wide, since fixed columns would cover its numbers.
function addNameLines(table) {
  const [first] = table.tBodies[0].rows;
  const nNames = first.querySelectorAll("th").length || (first.querySelector(".verdict") ? 2 : 1);
  const nValues = first.cells.length - nNames;
  if (nValues < 1) return;
  let names = [];
  for (const row of [...table.rows]) {
    const nOwn = (row.querySelector("td") && row.querySelectorAll("th").length) || nNames;
    const own = [...row.cells].slice(0, nOwn);
    names = [...names.slice(0, nNames - nOwn), ...own];
    const parts = names.filter((name) => name.textContent.trim())
      .map((name) => element("span", "", ...name.cloneNode(true).childNodes));
    for (const name of own) name.classList.add("name");
    if (!parts.length) continue;
    const cell = element("th", "", element("div", "", ...parts));
    cell.colSpan = nValues;
    row.before(element("tr", "name-line", cell));
  }
}

function fitTable(table) {
  for (const cell of table.querySelectorAll("th, td")) {
    const text = cell.textContent.trim();
    const longestWord = Math.max(...text.split(/\s/).map((word) => word.length));
    if (!/\p{L}{3}/u.test(text)) cell.classList.add("number");
    else if (!cell.querySelector(".math")) {
      cell.style.setProperty("--two-lines", `${(text.length + longestWord) / 2}ch`);
    }
  }
  addNameLines(table);
  const box = element("div", "table-box");
  table.replaceWith(box);
  box.append(table);
  watch(box, () => {
    const overflow = () => box.scrollWidth - box.clientWidth;
    box.style.cssText = `--width: ${box.clientWidth}px`;
    box.classList.remove("too-wide");
    box.classList.toggle("too-wide", overflow() > 2);
    if (overflow() <= 2) return;
    // A swipe stops at the start of a column. Pad the table so that the last stop is one too.
    const left = table.getBoundingClientRect().left;
    const starts = [...table.querySelectorAll("tbody tr:last-child td")]
      .map((cell) => cell.getBoundingClientRect().left - left);
    const padding = (starts.find((start) => start >= overflow()) ?? overflow()) - overflow();
    box.style.setProperty("--end-padding", `${padding}px`);
  });
}

document.addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll(".bd-article table:has(tbody tr)").forEach(fitTable);
  for (const box of document.querySelectorAll(".figure-box")) watch(box);
});

// The theme leaves a drawer open when its link leads to a section of the same page.
document.addEventListener("click", ({ target }) => target.closest("a")?.closest("dialog")?.close());
