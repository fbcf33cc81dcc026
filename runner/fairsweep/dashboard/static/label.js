// Labelling by keyboard. The page also works without this.

let chosen = false;
addEventListener("pageshow", () => (chosen = false));

addEventListener("keydown", (event) => {
  // A held key would label answers that nobody has read.
  if (chosen || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.closest("input, select")) return;
  const key = CSS.escape(event.key.toLowerCase());
  const control = document.querySelector(`[aria-keyshortcuts="${key}"]`);
  if (!control) return;
  chosen = true;
  control.click();
});

const name = document.getElementById("labeller");
if (name) {
  name.value ||= localStorage.getItem("labeller") ?? "";
  name.form.addEventListener("submit", () => localStorage.setItem("labeller", name.value));
}
