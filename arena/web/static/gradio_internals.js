// All the script that relies on Gradio's undocumented behaviour.
(() => {
  // When an event gets no answer, Gradio would reload the page and not say what became of a vote.
  // So each goes through connection.js, and Gradio is always handed outputs that it can use.
  const send = window.fetch.bind(window);
  const UNCHANGED = { __type__: "update" };

  window.fetch = async (address, options) => {
    if (!String(address).includes("/gradio_api/run/")) return send(address, options);
    const { fn_index: index, ...fields } = JSON.parse(options.body);
    const event = window.gradio_config.dependencies.find(({ id }) => id === index);
    // It goes by name, as its number may mean another event once the settings have changed.
    const preview = new URLSearchParams(location.search).has("_preview") ? "?_preview=vote" : "";
    const named = String(address).replace(/[^/]*$/, event.api_name + preview);
    const body = JSON.stringify(fields);
    const outputs = await window.arenaDeliver(event.api_name, (signal) => send(named, { ...options, body, signal }));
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
