// Labelling by keyboard. The page also works without this.

// A page that is on its way out still holds the old check and item, so it takes nothing more.
const sheet = document.querySelector(".labelling");
addEventListener("submit", () => (sheet.inert = true));
addEventListener("pageshow", () => (sheet.inert = false));

document.getElementById("check-menu")?.addEventListener("change", ({ target }) => {
  target.form.requestSubmit();
});

addEventListener("keydown", (event) => {
  // A held key would label answers that nobody has read.
  if (sheet.inert || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.closest("input, select")) return;
  const key = CSS.escape(event.key.toLowerCase());
  const control = document.querySelector(`[aria-keyshortcuts="${key}"]`);
  if (control && control.getAnimations().length === 0) control.click();
});

const name = document.getElementById("labeller");
if (name) {
  name.value ||= localStorage.getItem("labeller") ?? "";
  name.form.addEventListener("submit", () => localStorage.setItem("labeller", name.value));
}
