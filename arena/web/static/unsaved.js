// The Study tab says when it has unsaved settings, and the browser asks before they are dropped.

const form = document.getElementById("settings");
const note = form.querySelector(".arena-unsaved");
const NOT_SETTINGS = ["people", "confirm"];
const typed = () => JSON.stringify([...new FormData(form)].filter(([name]) => !NOT_SETTINGS.includes(name)));
// A form that was sent back unsaved differs from the settings before anything is typed.
const saved = note.hidden ? typed() : null;
let meant = false;

form.addEventListener("input", () => (note.hidden = typed() === saved));
form.addEventListener("submit", () => (meant = true));
form.addEventListener("click", ({ target }) => (meant = target.matches("[data-discard]")));
addEventListener("pageshow", () => {
  meant = false;
  note.hidden = typed() === saved; // going back restores what was typed
});
addEventListener("beforeunload", (event) => {
  if (!note.hidden && !meant) event.preventDefault();
});
