// All the script that relies on Gradio's undocumented behaviour.
(() => {
  // When an event gets no answer, Gradio would reload the page and not say what became of a vote.
  // So each goes through connection.js, and Gradio is always handed outputs that it can use.
  const send = window.fetch.bind(window);
  const UNCHANGED = { __type__: "update" };

  window.fetch = async (address, options) => {
    if (!String(address).includes("/gradio_api/run/")) return send(address, options);
    const index = JSON.parse(options.body).fn_index;
    const event = window.gradio_config.dependencies.find(({ id }) => id === index);
    const outputs = await window.arenaDeliver(event.api_name, (signal) => send(address, { ...options, signal }));
    return new Response(JSON.stringify({ data: event.outputs.map((_, index) => outputs?.[index] ?? UNCHANGED) }));
  };

  // Gradio marks the page as being in the browser's language, whatever it is written in.
  const page = document.documentElement;
  function keepLanguage() {
    if (page.lang !== page.dataset.language) page.lang = page.dataset.language;
  }
  keepLanguage();
  new MutationObserver(keepLanguage).observe(page, { attributeFilter: ["lang"] });
})();
