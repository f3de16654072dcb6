// What a voter has typed, kept in the browser until the server has it.
(() => {
  const load = (storage, key) => JSON.parse(storage.getItem(key)) ?? {};
  const change = (storage, key, values) => storage.setItem(key, JSON.stringify({ ...load(storage, key), ...values }));

  // Notes belong to one battle, under its token, and every tab shares them.
  const NOTES = "arena-notes";
  const BATTLES_KEPT = 5;
  const fields = () => [...document.querySelectorAll(":is(#arena-vote-form, #arena-report-form) :is(input, textarea)")];
  const part = (field) => (field.type === "checkbox" ? "checked" : "value");
  const battleOf = (token) => token.split(".")[0];
  let battle;

  function keepNotes() {
    const { [battle]: _, ...others } = load(localStorage, NOTES).drafts ?? {};
    const latest = [...Object.entries(others), [battle, fields().map((field) => field[part(field)])]];
    change(localStorage, NOTES, { drafts: Object.fromEntries(latest.slice(-BATTLES_KEPT)) });
    const count = fields().filter((field) => field.closest("#arena-vote-form") && field[part(field)]).length;
    document.getElementById("arena-why")?.setAttribute("data-count", count);
  }

  // An undone vote's pair returns under a new token, and takes that vote's notes.
  function showNotes() {
    const { drafts, undoing } = load(localStorage, NOTES);
    const draft = drafts?.[battle] ?? drafts?.[undoing] ?? [];
    fields().forEach((field, i) => (field[part(field)] = draft[i] ?? ""));
  }

  function followBattle() {
    const token = document.querySelector(".arena-open")?.dataset.token;
    if (!token || battleOf(token) === battle || !fields().length) return;
    battle = battleOf(token);
    showNotes();
    keepNotes();
    document.getElementById("arena-report-form").open = false;
  }

  document.addEventListener("input", (event) => fields().includes(event.target) && keepNotes());

  // Notes cannot change while a vote is on its way, as the change would not go with it.
  const sending = () => document.documentElement.hasAttribute("data-waiting");
  document.addEventListener("click", (event) => sending() && event.target.closest(".arena-reason") && event.preventDefault());
  new MutationObserver(() => fields().forEach((field) => (field.readOnly = sending())))
    .observe(document.documentElement, { attributeFilter: ["data-waiting"] });

  window.addEventListener("storage", (event) => event.key === NOTES && showNotes());

  window.arenaUndo = () => {
    const token = document.getElementById("arena-undo")?.value ?? "";
    change(localStorage, NOTES, { undoing: battleOf(token) });
    return token;
  };

  window.arenaComment = (reporting) => {
    const typed = (form) => document.querySelector(`#arena-${form}-form textarea`)?.value.trim();
    return [reporting && typed("report"), typed("vote")].filter(Boolean).join("\n\n");
  };

  window.arenaNote = (reporting) => {
    change(localStorage, NOTES, { undoing: null });
    return JSON.stringify({
      reasons: [...document.querySelectorAll("#arena-vote-form :checked")].map((box) => box.value),
      comment: window.arenaComment(reporting),
      ballot: window.arenaBallot?.(),
    });
  };

  // The answers to a ballot's questions, under a name that is their battle's alone.
  const ANSWERS = "arena-answers";
  window.arenaDraftAnswers = (name) => load(localStorage, ANSWERS)[name];
  window.arenaKeepAnswers = (name, answers) => {
    const { [name]: _, ...others } = load(localStorage, ANSWERS);
    const latest = [...Object.entries(others), [name, answers]].slice(-BATTLES_KEPT);
    localStorage.setItem(ANSWERS, JSON.stringify(Object.fromEntries(latest)));
  };

  // A prompt leaves its box once it is on the page, and returns if its responses never come.
  // It stays with its tab, since the next person at this browser should not find it.
  const PROMPT = "arena-prompt";
  const box = () => document.querySelector("#arena-box textarea");
  const remember = (values) => change(sessionStorage, PROMPT, values);
  let restored = false;

  function fillBox(text) {
    box().value = text;
    box().dispatchEvent(new Event("input", { bubbles: true }));
  }

  function giveBack(text) {
    if (text === load(sessionStorage, PROMPT).returned) return; // they may have edited it since
    if (!box().value.includes(text)) fillBox([text, box().value].filter(Boolean).join("\n\n"));
    remember({ returned: text });
  }

  function followPrompt() {
    if (!box()) return;
    const { typed = "", sent, after, arrived } = load(sessionStorage, PROMPT);
    if (!restored) fillBox(typed + box().value);
    restored = true;
    const stage = document.querySelector(".arena-stage");
    if (!stage) return;
    if (sent && stage.dataset.asked === sent && stage.dataset.turn !== after) {
      if (!arrived) fillBox(box().value.replace(sent, "").trimStart());
      remember({ arrived: true, returned: null, sent: stage.matches(".arena-writing") ? sent : null });
    } else if (sent && arrived) {
      remember({ sent: null });
      if (!stage.dataset.draft) giveBack(sent);
    }
    if (stage.dataset.draft) giveBack(stage.dataset.draft);
  }

  document.addEventListener("input", (event) => event.target === box() && remember({ typed: box().value }));

  window.arenaPrompt = () => {
    change(localStorage, NOTES, { undoing: null });
    const after = document.querySelector(".arena-stage")?.dataset.turn;
    remember({ sent: box().value.trim(), after, arrived: false });
    return box().value;
  };

  new MutationObserver(() => {
    followBattle();
    followPrompt();
  }).observe(document.documentElement, { childList: true, subtree: true, attributeFilter: ["data-token", "data-draft"] });
})();
