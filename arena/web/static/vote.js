// The buttons: their shortcuts, and what screen readers are told of them.
(() => {
  const KEYS = {
    "arena-model_a": ["a", "1"],
    "arena-model_b": ["b", "2"],
    "arena-tie": ["t", "3"],
    "arena-both_bad": ["x", "4"],
    "arena-skip": ["s"],
    "arena-next": ["n", "enter"],
    "arena-undo": ["u"],
    "arena-play": ["p"],
  };

  // Where people type, a letter that misses the box must not cast a vote.
  const inChat = () => document.querySelector("#arena-composer");

  // Nor must the rest of a sentence, when a new pair takes the keyboard from the comment.
  const TYPING_PAUSE_MS = 2_000;
  let typedAt = -Infinity;
  function isTyping({ key, target, timeStamp }) {
    const typing = key !== "Tab" && (target.matches("textarea") || timeStamp - typedAt < TYPING_PAUSE_MS);
    typedAt = typing ? timeStamp : -Infinity;
    return typing;
  }
  document.addEventListener("pointerdown", ({ target, timeStamp }) => {
    typedAt = target.matches("textarea") ? timeStamp : -Infinity;
  });

  // A keyboard for another script gives its own letters and digits, but has the Latin ones printed too.
  function keyOf({ key, code }) {
    const printed = /^(?!\p{Script=Latin})\P{ASCII}$/u.test(key) && /^(?:Key|Digit)(.)$/.exec(code)?.[1];
    return (printed || key).toLowerCase();
  }

  document.addEventListener("keydown", (event) => {
    if (isTyping(event) || inChat() || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target.closest("input:not([type=checkbox], [type=radio]), textarea, select, [contenteditable]")) return;
    if (event.key === "Enter" && event.target.closest("a, summary, button[type=button]")) return;
    const control = window.arenaBallotControl?.(keyOf(event));
    if (control) {
      event.preventDefault();
      control.click();
    }
    for (const [id, keys] of Object.entries(KEYS)) {
      const button = document.getElementById(id);
      if (keys.includes(keyOf(event)) && button?.offsetParent) {
        event.preventDefault();
        button.click();
      }
    }
  });

  // Enter presses Send, so it too waits while a request or the two responses are under way.
  document.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || !event.target.closest("#arena-box")) return;
    event.preventDefault();
    const send = document.getElementById("arena-send");
    if (send.offsetParent) send.click();
  }, true);

  // Plain buttons stand in for Gradio's, which cannot be put inside a form or a line of text.
  document.addEventListener("click", (event) => {
    const id = event.target.closest(":is(#arena-notes, #arena-status, #arena-ballot) [data-presses]")?.dataset.presses;
    if (id) document.getElementById(id).click();
  });

  new MutationObserver(() => {
    for (const [id, keys] of Object.entries(KEYS)) {
      const button = document.getElementById(id);
      if (button && !button.dataset.key && document.querySelector("[data-pair]")) {
        button.dataset.key = keys[0].toUpperCase();
        button.setAttribute("aria-keyshortcuts", keys.join(" ").replace("enter", "Enter"));
      }
    }
    const status = document.getElementById("arena-status");
    if (status && !status.hasAttribute("role")) status.setAttribute("role", "status");
  }).observe(document.documentElement, { childList: true, subtree: true });
})();
