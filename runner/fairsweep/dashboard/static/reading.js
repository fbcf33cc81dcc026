// Conveniences for reading results. Each page also works without them.

async function fetchPage(url) {
  const response = await fetch(url);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

// The server searches a huge run for a moment at a time. Go on until the page is full.
async function finishSearch() {
  let link;
  while ((link = document.getElementById("search-further"))) {
    const page = await fetchPage(link.href);
    document.getElementById("matches").append(...page.getElementById("matches").children);
    document.getElementById("paging").replaceWith(page.getElementById("paging"));
  }
}

for (const select of document.querySelectorAll("#search select")) {
  select.addEventListener("change", () => select.form.requestSubmit());
}

// A fold opens in all the columns beside it, so that they can be read across.
document.getElementById("case")?.addEventListener("click", (event) => {
  const summary = event.target.closest(".side-by-side > section > details > summary");
  if (!summary) return;
  const nameOf = (each) => each.querySelector(".name").textContent;
  const row = summary.closest(".side-by-side");
  for (const other of row.querySelectorAll(":scope > section > details > summary")) {
    const isBeside = other.closest("section").offsetTop === summary.closest("section").offsetTop;
    if (other !== summary && isBeside && nameOf(other) === nameOf(summary)) {
      other.parentNode.open = !summary.parentNode.open;
    }
  }
});

// How each table was last sorted, by its place, since a live page replaces its tables.
const orders = new Map();

function keyOf(cell) {
  const text = cell.textContent.trim();
  if (!cell.matches(".number")) return text || null;
  const figure = cell.dataset.order ?? text.replaceAll(",", "").match(/-?\d[\d.]*(e[-+]?\d+)?/)?.[0];
  return figure === undefined ? null : Number(figure);
}

// An absent figure comes last, whichever way the table is sorted.
function sortTable(table, { column, direction }) {
  const key = (body) => keyOf(body.rows[0].cells[column]);
  const sign = direction === "ascending" ? 1 : -1;
  const bodies = [...table.tBodies].sort((first, second) => {
    const [a, b] = [key(first), key(second)];
    if (a === null || b === null) return (a === null) - (b === null);
    return sign * (typeof a === "number" ? a - b : a.localeCompare(b, "en", { numeric: true }));
  });
  table.append(...bodies);
  for (const header of table.tHead.rows[0].cells) {
    header.ariaSort = header.cellIndex === column ? direction : null;
  }
}

// The rows of a tree keep their order.
function sortableTables(region) {
  const isFlat = (table) => !table.querySelector("tbody th:not(.depth-0)");
  return [...region.querySelectorAll("table")].filter((t) => t.tBodies.length > 2 && isFlat(t));
}

function addSorting(region) {
  sortableTables(region).forEach((table, place) => {
    for (const header of table.querySelectorAll("thead th:not(:has(button))")) {
      const button = document.createElement("button");
      button.append(...header.childNodes);
      header.append(button);
    }
    if (orders.has(place)) sortTable(table, orders.get(place));
  });
}

const results = document.getElementById("results");
if (results) {
  const observer = new MutationObserver(refresh);
  function refresh() {
    addSorting(results);
    observer.takeRecords();
  }
  results.addEventListener("click", (event) => {
    const header = event.target.closest("thead button")?.parentNode;
    if (!header) return;
    const first = header.matches(".number") ? "descending" : "ascending";
    const opposite = { ascending: "descending", descending: "ascending" };
    const order = { column: header.cellIndex, direction: opposite[header.ariaSort] ?? first };
    orders.set(sortableTables(results).indexOf(header.closest("table")), order);
    refresh();
  });
  observer.observe(results, { childList: true, subtree: true });
  refresh();
}

finishSearch();
