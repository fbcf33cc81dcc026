// Keeps a page current. The server renders everything, so each page also works without this.

const REFRESH_MS = 1500;

async function fetchPage(url) {
  const response = await fetch(url, { signal: AbortSignal.timeout(10000) });
  if (!response.ok) throw new Error(response.statusText);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

function isBeingSelected(region) {
  const selection = getSelection();
  return !selection.isCollapsed && region.contains(selection.anchorNode);
}

// Swap a region's content, keeping what the reader has opened and scrolled.
function replaceContent(region, fresh) {
  const opened = [...region.querySelectorAll("details")].map((details) => details.open);
  const offsets = [...region.querySelectorAll(".scroll")].map((box) => box.scrollLeft);
  region.replaceChildren(...fresh.childNodes);
  region.querySelectorAll("details").forEach((details, index) => {
    details.open = opened[index] ?? details.open;
  });
  region.querySelectorAll(".scroll").forEach((box, index) => {
    box.scrollLeft = offsets[index] ?? 0;
  });
}

async function keepCurrent(regions) {
  const shown = new Map(regions.map((region) => [region, region.innerHTML]));
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
    if (document.hidden) continue;
    const page = await fetchPage(location.href).catch(() => null);
    document.getElementById("offline").hidden = page !== null;
    if (page === null) continue;
    document.title = page.title;
    for (const region of regions) {
      const fresh = page.getElementById(region.id);
      if (!fresh || fresh.innerHTML === shown.get(region) || isBeingSelected(region)) continue;
      shown.set(region, fresh.innerHTML);
      replaceContent(region, fresh);
    }
  }
}

// The token is in a cookie by now. Keep it out of bookmarks and screenshots.
const address = new URL(location.href);
address.searchParams.delete("token");
history.replaceState(null, "", address);

const regions = [...document.querySelectorAll("[data-live]")];
if (regions.length > 0) keepCurrent(regions);
