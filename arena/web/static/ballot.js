// The ballot of an arena with criteria or a scale. Several questions take turns in the dock.
(() => {
  const DOUBLE_TAP_MS = 300;
  const all = (selector) => [...document.querySelectorAll(`#arena-ballot ${selector}`)];
  const questions = () => all("fieldset");
  const checked = (question) => question.querySelector(":checked");
  const firstUnanswered = () => questions().findIndex((question) => !checked(question));
  const scale = () => Number(document.getElementById("arena-ballot").dataset.scale) || null;
  const sendButton = () => document.getElementById("arena-ballot-send");
  let battle;
  let answers = {};
  let current = 0;
  let movedAt = -Infinity;
  let byArrow = false;

  window.arenaBallot = () => ({ scale: scale(), answers });

  function draw() {
    all(".arena-steps button").forEach((step, index) => {
      const question = questions()[index];
      const answer = checked(question);
      question.hidden = index !== current;
      step.ariaCurrent = index === current ? "step" : null;
      step.ariaLabel = `${index + 1}. ${step.title} ${answer?.nextSibling.textContent ?? ""}`;
      step.lastChild.textContent = answer?.dataset.mark ?? "";
    });
    sendButton().toggleAttribute("data-ready", firstUnanswered() < 0);
  }

  // The group takes the focus rather than a radio button, so that the arrows still scroll the page.
  function goTo(index) {
    current = index;
    draw();
    questions()[index].focus({ preventScroll: true });
  }

  function readRadios() {
    answers = Object.fromEntries(questions().filter(checked).map((one) => [one.dataset.name, checked(one).value]));
  }

  function fill(values) {
    all("input").forEach((radio) => (radio.checked = values[radio.closest("fieldset").dataset.name] === radio.value));
    readRadios();
  }

  // A draft is kept under its battle and its scale, so no other pair or scale can take it.
  const draftName = () => `${battle} ${scale()}`;

  function followBattle() {
    const stage = document.querySelector(".arena-open");
    const now = stage?.dataset.token.split(".")[0];
    if (!now || now === battle || !sendButton()) return;
    battle = now;
    fill(window.arenaDraftAnswers(draftName()) ?? JSON.parse(stage.dataset.undone ?? "{}"));
    if (stage.dataset.undone) window.arenaKeepAnswers(draftName(), answers);
    current = Math.max(firstUnanswered(), 0);
    draw();
  }

  // Gradio's own buttons send the vote. The server takes the answers from the form that goes with it.
  const cast = () => document.getElementById(`arena-${Object.values(answers)[0].split(":")[0]}`).click();

  function send() {
    if (firstUnanswered() < 0) return cast();
    window.arenaSay(window.arenaWords("script.unanswered"), true);
    goTo(firstUnanswered());
  }

  function pick(event) {
    const guard = 1000 * JSON.parse(document.querySelector("[data-arena]").dataset.arena).guard;
    // The second half of a double tap would answer the next question unread.
    if (event.detail && event.timeStamp - movedAt < Math.min(guard, DOUBLE_TAP_MS)) return event.preventDefault();
    readRadios();
    window.arenaKeepAnswers(draftName(), answers);
    if (document.querySelector(".arena-status-warning")) window.arenaSay("");
    if (byArrow) return draw();
    movedAt = event.timeStamp;
    const next = current + 1 < questions().length ? current + 1 : firstUnanswered();
    if (next >= 0) return goTo(next);
    draw();
    sendButton().focus({ preventScroll: true });
  }

  document.addEventListener("click", (event) => {
    const control = event.target.closest("#arena-ballot :is(input, button)");
    if (!control) return;
    if (control.matches("input")) pick(event);
    else if (control.matches(".arena-option")) {
      answers = { [control.closest("fieldset").dataset.name]: control.value };
      cast();
    } else if (control.closest(".arena-steps")) goTo(all(".arena-steps button").indexOf(control));
    else if (control.id === "arena-ballot-back") goTo(Math.max(current - 1, 0));
    else if (control === sendButton()) send();
  });

  // An arrow clicks the next radio button, and must not move on to the next question.
  document.addEventListener("keydown", ({ key }) => (byArrow = key.startsWith("Arrow")), true);
  for (const type of ["keyup", "pointerdown"]) document.addEventListener(type, () => (byArrow = false), true);

  window.arenaBallotControl = (key) =>
    all("[aria-keyshortcuts]").find(
      (control) => control.offsetParent && control.ariaKeyShortcuts.toLowerCase().split(" ").includes(key),
    );

  window.addEventListener("storage", () => {
    const draft = battle && window.arenaDraftAnswers(draftName());
    if (!draft) return;
    fill(draft);
    draw();
  });

  new MutationObserver(followBattle).observe(document.documentElement, { childList: true, subtree: true, attributeFilter: ["data-token"] });
})();
