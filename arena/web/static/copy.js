// Copy buttons. navigator.clipboard is missing over plain HTTP, where a team's arena often runs.

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-copy]");
  if (!button) return;
  const field = Object.assign(document.createElement("textarea"), { value: button.dataset.copy, readOnly: true });
  button.after(field);
  field.select();
  const copied = document.execCommand("copy");
  field.remove();
  button.focus();
  button.dataset.label ??= button.textContent;
  button.textContent = copied ? "Copied" : "Select the link to copy it";
  document.querySelector(".arena-copied").textContent = button.textContent;
  setTimeout(() => (button.textContent = button.dataset.label), 2000);
});
