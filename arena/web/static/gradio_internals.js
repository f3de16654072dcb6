// All the script that relies on Gradio's undocumented behaviour: how its client sends an event.
(() => {
  // When a vote gets no answer, Gradio would reload the page and not say what became of the vote.
  // It is handed a status line instead, and the pair stays: a vote sent twice counts once.
  const PATIENCE_MS = 30_000;
  const UNANSWERED = {
    vote: "The connection was lost, so your vote may not have been saved. Please send it again: it will count once.",
    undo: "The connection was lost, so your vote may not have been undone. Please try again.",
  };
  const send = window.fetch.bind(window);
  let pressed;
  document.addEventListener("click", (event) => (pressed = event.target.id), true);

  window.fetch = async (address, options) => {
    // Of these events, only a vote and an undo take any input.
    const isEvent = String(address).includes("/gradio_api/run/");
    if (!isEvent || !JSON.parse(options.body).data?.length) return send(address, options);
    const message = UNANSWERED[pressed === "arena-do-undo" ? "undo" : "vote"];
    try {
      const answer = await send(address, { ...options, signal: AbortSignal.timeout(PATIENCE_MS) });
      await answer.clone().text(); // it can also break off halfway
      return answer.status < 500 ? answer : unanswered(message);
    } catch {
      return unanswered(message);
    }
  };

  function unanswered(message) {
    const line = document.querySelector(".arena-status").cloneNode(true);
    line.classList.add("arena-status-warning");
    line.firstElementChild.textContent = message;
    const same = { __type__: "update" };
    const outputs = [same, same, line.outerHTML, ...(document.querySelector("#arena-composer") ? [same] : [])];
    return new Response(JSON.stringify({ data: outputs }));
  }
})();
