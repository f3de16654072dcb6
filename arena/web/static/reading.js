// Reading a long pair: the reader's place in each response, and folded prompts.
(() => {
  const page = document.documentElement;
  const all = (selector) => [...document.querySelectorAll(`#arena-stage ${selector}`)];
  const FOLD_PAST = 0.45; // of the window's height
  const FOLD_SHOWN_PAST = 0.16; // a source comes on top of the prompt, and the responses must still show
  let shown;
  let places = [];
  let unfolded = new Set();
  let reading;

  // On a phone the responses are stacked. Each one's heading stays in view, and leads to the other.
  function switchSides(pane) {
    const panes = all(".arena-pane");
    const from = panes.indexOf(pane);
    places[from] = pane.getBoundingClientRect().top;
    const other = panes[from ^ 1];
    window.scrollBy(0, other.getBoundingClientRect().top - (places[from ^ 1] ?? 0));
    other.querySelector(".arena-switch").focus({ preventScroll: true });
    notePlace();
  }

  // While A grows, B would slide away from whoever is reading it. Windows scroll by whole pixels.
  function notePlace() {
    const tops = all(".arena-pane").map((pane) => pane.getBoundingClientRect().top);
    const index = tops.findLastIndex((top) => top < window.innerHeight / 3);
    reading = index < 0 ? undefined : { index, top: Math.round(tops[index] + window.scrollY) };
  }

  function keepPlace() {
    const pane = all(".arena-pane")[reading?.index];
    const moved = pane ? Math.round(pane.getBoundingClientRect().top + window.scrollY) - reading.top : 0;
    if (window.scrollY && Math.abs(moved) >= 1) window.scrollBy(0, moved);
    notePlace();
  }

  function foldPrompts() {
    all(".arena-prompt").forEach((prompt, index) => {
      const past = prompt.matches(".arena-shown") ? FOLD_SHOWN_PAST : FOLD_PAST;
      const long = prompt.querySelector(".arena-text").scrollHeight > past * window.innerHeight;
      prompt.dataset.fold = !long ? "" : unfolded.has(index) ? "open" : "closed";
      prompt.querySelector(".arena-fold").ariaExpanded = unfolded.has(index);
    });
  }

  function toggleFold(prompt) {
    const index = all(".arena-prompt").indexOf(prompt);
    if (!unfolded.delete(index)) unfolded.add(index);
    foldPrompts();
    if (prompt.getBoundingClientRect().top < 0) prompt.scrollIntoView();
    notePlace();
  }

  document.addEventListener("click", ({ target }) => {
    if (target.closest(".arena-switch")) switchSides(target.closest(".arena-pane"));
    if (target.closest(".arena-fold")) toggleFold(target.closest(".arena-prompt"));
    if (target.closest("#arena-why")) target.closest("#arena-why").ariaExpanded = page.toggleAttribute("data-why");
  });
  window.addEventListener("scroll", notePlace, { passive: true });

  // A new pair is read from its top, by eye or by ear. In a chat the keyboard stays where it is,
  // and the newest prompt comes to the top.
  function begin(stage, first) {
    [places, unfolded, reading] = [[], new Set(), undefined];
    foldPrompts();
    if (page.hasAttribute("data-why")) document.getElementById("arena-why").click();
    const chat = "turn" in stage.dataset;
    const prompts = all(".arena-prompt");
    if (chat && prompts.length > 1) prompts.at(-1).scrollIntoView();
    else window.scrollTo(0, 0);
    if (!chat && !first) stage.querySelector("h1")?.focus({ preventScroll: true });
  }

  // The page leaves room for the buttons, however tall a message or a comment makes them.
  const dock = new ResizeObserver(([{ target }]) => page.style.setProperty("--arena-dock", `${target.offsetHeight}px`));

  new MutationObserver(() => {
    const stage = document.querySelector(".arena-stage");
    if (!stage) return;
    dock.observe(document.getElementById("arena-dock"));
    const now = stage.dataset.turn ?? stage.dataset.pair;
    if (now !== shown) begin(stage, shown === undefined);
    shown = now;
    foldPrompts();
    keepPlace();
  }).observe(page, { childList: true, characterData: true, subtree: true });
})();
