// Keeps a page's live regions current. The server renders everything, so pages work without this.

const REFRESH_MS = 1500;
const NO_ANSWER = "The dashboard is not answering. Is its process still running?";

const regions = [...document.querySelectorAll("[data-live]")];
const shown = new Map(regions.map((region) => [region, region.innerHTML]));
let newestRequest = 0;

// Elements are changed in place, which keeps the focus, typed text, open details and scrolling.
function morph(node, fresh) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== fresh.nodeValue) node.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  morphChildren(node, fresh);
}

function kindOf(node) {
  return `${node.nodeName} ${node.id || node.dataset?.key || node.getAttribute?.("name") || ""}`;
}

function morphChildren(parent, fresh) {
  const spare = new Map();
  for (const child of parent.childNodes) {
    if (!spare.has(kindOf(child))) spare.set(kindOf(child), []);
    spare.get(kindOf(child)).push(child);
  }
  const wanted = [...fresh.childNodes].map((child) => {
    const match = spare.get(kindOf(child))?.shift();
    if (match) morph(match, child);
    return match ?? child;
  });
  for (const child of [...spare.values()].flat()) child.remove();
  // Moving an element blurs it, so the others are placed around the one that has the focus.
  let next = parent.firstChild;
  for (const child of wanted) {
    const stays = child === next || child.contains(document.activeElement);
    if (stays) next = child.nextSibling;
    else parent.insertBefore(child, next);
  }
}

function isBeingSelected(region) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.toString() && region.contains(selection.anchorNode);
}

function sayWhyStale(cause) {
  document.getElementById("offline").hidden = !cause;
  const said = document.getElementById("offline-cause");
  if (said.textContent !== cause) said.textContent = cause;
}

async function load(url, options = {}) {
  const request = ++newestRequest;
  let response, text;
  try {
    response = await fetch(url, { ...options, signal: AbortSignal.timeout(20000) });
    text = await response.text();
  } catch {
    return sayWhyStale(NO_ANSWER);
  }
  if (request !== newestRequest) return;
  const page = new DOMParser().parseFromString(text, "text/html");
  if (!regions.every((region) => page.getElementById(region.id))) {
    const said = page.getElementById("problem") ?? page.body;
    return sayWhyStale(`${said.textContent.trim().slice(0, 400)} (HTTP ${response.status})`);
  }
  sayWhyStale("");
  document.title = page.title;
  for (const region of regions) {
    const fresh = page.getElementById(region.id);
    if (fresh.innerHTML === shown.get(region) || (!options.method && isBeingSelected(region))) continue;
    shown.set(region, fresh.innerHTML);
    morphChildren(region, fresh);
  }
}

// A control acts without leaving the page, so what was typed is still there after a refusal.
let acting = null;
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.matches("[data-control]")) return;
  event.preventDefault();
  const body = new URLSearchParams(new FormData(form, event.submitter));
  for (const secret of form.querySelectorAll("[type=password]")) secret.value = "";
  acting ??= load(form.action, { method: "POST", body }).finally(() => (acting = null));
});

// The clipboard is closed to pages on plain HTTP from another machine. They get a selection.
document.addEventListener("click", async ({ target }) => {
  if (!target.matches("button.copy")) return;
  const command = target.parentElement.querySelector("code");
  try {
    await navigator.clipboard.writeText(command.textContent);
    target.textContent = "Copied";
    setTimeout(() => (target.textContent = "Copy"), REFRESH_MS);
  } catch {
    getSelection().selectAllChildren(command);
  }
});

// The token is in a cookie by now. Keep it out of bookmarks and screenshots.
const address = new URL(location.href);
address.searchParams.delete("token");
history.replaceState(null, "", address);

while (regions.length > 0) {
  await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
  if (!document.hidden && !acting) await load(location.href);
}
