// Each request's fate, told in the status line: being sent, slow, unanswered or refused.
(() => {
  const SLOW_MS = 4_000;
  const PATIENCE_MS = 20_000;
  const RETRY_MS = 2_000;
  const POLL_MS = 100;
  const [STAGE, STATUS] = [1, 2]; // their places among an event's outputs
  const STILL_WRITING = /^\s*<div class="[^"]*arena-writing/;
  const LOST = {
    skip: "script.lost_skip",
    report: "script.lost_report",
    undo: "script.lost_undo",
    send: "script.lost_send",
    stop: "script.lost_stop",
  };

  const settings = () => JSON.parse(document.querySelector("[data-arena]").dataset.arena);
  const page = document.documentElement;
  let waiting = 0;
  let polling = false;
  let said = 0;
  let lineIsOurs = false;

  // An entry of the catalogue in arena/words, with its values.
  function words(name, values = {}) {
    const entries = settings().words;
    const grouped = (number) => number.toLocaleString("en").split(",").join(entries["numbers.thousands"]);
    const text = [entries[name]].flat().at(values.count === 1 ? 0 : -1);
    return text.replace(/\{([a-z_]+)(:,)?\}/g, (_, key, group) => (group ? grouped(values[key]) : values[key]));
  }
  window.arenaWords = words;

  function say(message, warning = false) {
    const line = document.querySelector(".arena-status");
    if (!line) return;
    line.classList.toggle("arena-status-warning", warning);
    line.firstElementChild.textContent = message;
    lineIsOurs = true;
  }
  window.arenaSay = say;

  async function attempt(send) {
    try {
      const answer = await send(AbortSignal.timeout(PATIENCE_MS));
      const body = await answer.json(); // it can break off halfway, or be a proxy's own page
      return answer.ok ? { outputs: body.data } : { refusal: answer.status < 500 && body.error };
    } catch {
      return {};
    }
  }

  // What only reads is asked for until it comes, so the page outlasts a restart of the server.
  async function read(send, quietly) {
    for (;;) {
      const { outputs, refusal } = await attempt(send);
      if (outputs) return outputs;
      if (!quietly) say(refusal || words("script.reconnecting"), true);
      await new Promise((resume) => setTimeout(resume, RETRY_MS));
    }
  }

  // What writes is sent once. The voter may send it again, and the server counts it once.
  async function write(send, kind) {
    say(words("script.sending"));
    const slow = setTimeout(() => say(words("script.slow")), SLOW_MS);
    const { outputs, refusal } = await attempt(send);
    clearTimeout(slow);
    if (!outputs) say(refusal ? `${words("script.refused")} ${refusal}` : words(LOST[kind] ?? "script.lost_vote"), true);
    return outputs;
  }

  async function withButtonsHeld(request) {
    page.toggleAttribute("data-waiting", ++waiting > 0);
    const outputs = await request;
    page.toggleAttribute("data-waiting", --waiting > 0);
    return outputs;
  }

  // Gives an event's outputs. What is missing from them stays as it is.
  window.arenaDeliver = async (name, send) => {
    if (name.endsWith("masthead")) return read(send, true);
    const kind = name.replace(/^live_/, "");
    let outputs;
    if (kind === "poll") {
      polling = true;
      outputs = await read(send);
      polling = false;
      if (!lineIsOurs && STILL_WRITING.test(outputs[STAGE])) outputs[STATUS] = null; // a warning stays to be read
    } else if (kind === "show") {
      if (document.querySelector(".arena-stage")) say(words("script.loading"));
      outputs = await withButtonsHeld(read(send));
    } else {
      outputs = await withButtonsHeld(write(send, kind));
    }
    if (lineIsOurs && typeof outputs?.[STATUS] === "string") {
      outputs[STATUS] += `<!--${++said}-->`; // Gradio would not draw a line that it drew last time
      lineIsOurs = false;
    }
    return outputs;
  };

  // The server's click guard cannot know how long a pair took to arrive, so the page has one too.
  let pair;
  let shownAt = 0;
  new MutationObserver(() => {
    const now = document.querySelector(".arena-open[data-pair]")?.dataset.pair;
    if (now !== pair) [pair, shownAt] = [now, performance.now()];
  }).observe(page, { childList: true, subtree: true, attributeFilter: ["data-pair"] });

  // Why an answer is not sent, if it is not. The server would turn a very long paste away unread.
  function objection(button) {
    const { guard, longest_comment: limit } = settings();
    if (pair && performance.now() - shownAt < 1000 * guard) return words("status.too_soon");
    const unready = !button.matches("#arena-skip, #arena-do-report") && window.arenaMediaObjection();
    if (unready) return unready;
    const { length } = [...window.arenaComment(button.id === "arena-do-report")];
    return length > limit && words("refusal.comment_too_long", { length, limit });
  }

  document.addEventListener("click", (event) => {
    const answers = event.target.closest("#arena-choices button, #arena-do-report, #arena-ballot input");
    if (!answers && !event.target.closest("#arena-next, #arena-do-undo, #arena-send")) return;
    const warning = !waiting && answers && objection(answers);
    if (waiting || warning) {
      event.stopPropagation();
      event.preventDefault(); // or a radio button would stay checked
    }
    if (warning) say(warning, true);
  }, true);

  setInterval(() => {
    if (!polling && document.querySelector(".arena-writing")) document.getElementById("arena-do-poll").click();
  }, POLL_MS);
})();
