// What Gradio cannot be told to add: shortcuts, notes, and help for screen readers.
(() => {
  const KEYS = {
    "arena-model_a": ["a", "1"],
    "arena-model_b": ["b", "2"],
    "arena-tie": ["t", "3"],
    "arena-both_bad": ["x", "4"],
    "arena-skip": ["s"],
    "arena-next": ["n", "enter"],
    "arena-undo": ["u"],
  };

  // Where people type, a letter that misses the box must not cast a vote.
  const inChat = () => document.querySelector("#arena-composer");

  document.addEventListener("keydown", (event) => {
    if (inChat() || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target.closest("input:not([type=checkbox]), textarea, select, [contenteditable]")) return;
    if (event.key === "Enter" && event.target.closest("a, summary, [data-presses]")) return;
    for (const [id, keys] of Object.entries(KEYS)) {
      const button = document.getElementById(id);
      if (keys.includes(event.key.toLowerCase()) && button?.offsetParent) {
        event.preventDefault();
        button.click();
      }
    }
  });

  // Plain buttons stand in for Gradio's, which cannot be put inside a form or a line of text.
  document.addEventListener("click", (event) => {
    const id = event.target.closest(":is(#arena-notes, #arena-status) [data-presses]")?.dataset.presses;
    if (id) document.getElementById(id).click();
  });

  window.arenaNote = (id) => {
    const form = document.getElementById(id);
    return JSON.stringify({
      reasons: [...form.querySelectorAll(":checked")].map((box) => box.value),
      comment: form.querySelector("textarea")?.value ?? "",
    });
  };

  // Notes belong to one battle. They are cleared with it, and come back if its vote is undone.
  // The tab keeps a draft, which outlasts a reload.
  let noted;
  let lastNotes = [];
  const fields = () => [...document.querySelectorAll("#arena-notes :is(input, textarea)")];
  const part = (field) => (field.type === "checkbox" ? "checked" : "value");
  const notes = () => fields().map((field) => field[part(field)]);
  const keepDraft = () => sessionStorage.setItem("arena-notes", JSON.stringify({ [noted]: notes() }));
  document.addEventListener("input", (event) => event.target.closest("#arena-notes") && keepDraft());

  function followNotes() {
    const stage = document.querySelector(".arena-stage");
    const battle = stage?.dataset.pair ?? stage?.dataset.turn.replace(/-\d+$/, "");
    if (battle === noted || !fields().length) return;
    noted = battle;
    if (!stage) return;
    const draft = JSON.parse(sessionStorage.getItem("arena-notes"))?.[battle];
    const next = draft ?? (stage.dataset.again === undefined ? [] : lastNotes);
    lastNotes = notes();
    fields().forEach((field, i) => (field[part(field)] = next[i] ?? ""));
    document.getElementById("arena-report-form").open = false;
    keepDraft();
  }

  function label() {
    for (const [id, keys] of Object.entries(KEYS)) {
      const button = document.getElementById(id);
      if (button && !button.dataset.key && document.querySelector("[data-pair]")) {
        button.dataset.key = keys[0].toUpperCase();
        button.setAttribute("aria-keyshortcuts", keys.join(" ").replace("enter", "Enter"));
      }
    }
    const status = document.getElementById("arena-status");
    if (status && !status.role) status.role = "status";
  }

  // A new pair is read from its top, by eye or by ear.
  let shown;
  function followPair() {
    const stage = document.querySelector(".arena-stage");
    if (stage?.dataset.turn !== undefined) return followTurn(stage);
    if (!stage || stage.dataset.pair === shown) return;
    if (shown !== undefined) {
      stage.querySelector("h1")?.focus({ preventScroll: true });
      window.scrollTo(0, 0);
    }
    shown = stage.dataset.pair;
  }

  // In a chat the keyboard stays where it is, and the newest prompt comes to the top.
  function followTurn(stage) {
    if (stage.dataset.turn === shown) return;
    shown = stage.dataset.turn;
    const prompts = stage.querySelectorAll(".arena-prompt");
    if (prompts.length > 1) prompts[prompts.length - 1].scrollIntoView();
    else window.scrollTo(0, 0);
  }

  new MutationObserver(() => {
    label();
    followPair();
    followNotes();
  }).observe(document.documentElement, { childList: true, subtree: true });
})();
