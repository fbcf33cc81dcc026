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

for (const select of document.querySelectorAll("select")) {
  select.addEventListener("change", () => select.form.requestSubmit());
}

finishSearch();
