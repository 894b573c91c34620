// Swipe each table from end to end, and list what a reader would find wrong.
// The rows' true names come from the page's source, before any script has changed it.
(source) => {
  const tables = (page) => [...page.querySelectorAll(".bd-article table:has(tbody tr)")];
  const written = tables(new DOMParser().parseFromString(source, "text/html"));
  const text = (node) => node.textContent.replace(/\s+/g, " ").trim();
  const lines = (cell) => {
    const [walker, found] = [document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), []];
    while (walker.nextNode()) {
      const range = new Range();
      range.selectNodeContents(walker.currentNode);
      if (!walker.currentNode.parentNode.closest(".math")) found.push(...range.getClientRects());
    }
    return found.filter((line) => line.width > 1);
  };
  const overlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
    && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1;
  const namesByRow = (table) => {
    const names = [...table.tBodies[0].rows].map(() => []);
    for (const row of table.tBodies[0].rows) {
      for (const cell of [...row.cells].filter((cell) => cell.tagName == "TH" || !cell.cellIndex)) {
        const spanned = names.slice(row.sectionRowIndex, row.sectionRowIndex + cell.rowSpan);
        if (!cell.querySelector(".math")) for (const own of spanned) own.push(text(cell));
      }
    }
    return names;
  };

  const faults = new Set();
  tables(document).forEach((table, number) => {
    const fault = (what, example) => faults.add(`table ${number + 1}: ${what}: ${example}`);
    const cells = [...table.querySelectorAll("th, td")].filter((cell) => cell.offsetWidth);
    for (const cell of cells.filter((cell) => text(cell).length < 50)) {
      const height = Math.max(...lines(cell).map((line) => line.bottom))
        - Math.min(...lines(cell).map((line) => line.top));
      const allowed = /^[\d\s.,±+−-]+$/.test(text(cell)) ? 1 : 2;
      const nLines = height / parseFloat(getComputedStyle(cell).lineHeight);
      if (nLines > allowed + 0.4 && !cell.querySelector(".math")) fault("broken cell", text(cell));
    }

    const box = table.parentNode;
    const end = box.scrollWidth - box.clientWidth;
    if (end <= 2) return;
    const rows = [...table.tBodies[0].rows].filter((row) => row.querySelector("td"));
    const names = namesByRow(written[number]);
    for (let swiped = 0; swiped < end + 70; swiped += 70) {
      box.scrollTo({ left: swiped, behavior: "instant" });
      const frame = box.getBoundingClientRect();
      const inView = (line) => line.left > frame.left - 1 && line.right < frame.right + 1;
      rows.forEach((row, index) => {
        const heads = [row.cells[0], ...row.querySelectorAll("th"),
          row.previousElementSibling?.querySelector(":scope > th:only-child")];
        const shown = heads.filter((head) => head?.offsetWidth && lines(head).every(inView));
        const lost = names[index].filter((name) => !shown.some((head) => text(head).includes(name)));
        if (lost.length) fault("name out of view", lost);
        for (const cell of [...row.cells].filter((cell) => /\d/.test(text(cell)))) {
          const over = heads.filter((head) => head?.offsetWidth && head != cell)
            .map((head) => head.getBoundingClientRect());
          const hidden = (line) => over.some((head) => overlap(head, line))
            || (line.left < frame.left - 1 && line.right > frame.left + 1);
          if (lines(cell).some(hidden)) fault("covered digit", text(cell));
        }
      });
    }
    const last = rows[0].lastElementChild;
    if (lines(last).some((line) => line.right > box.getBoundingClientRect().right + 1)) {
      fault("last column out of reach", text(last));
    }
  });
  return [...faults].slice(0, 10);
}
