// Images and clips: no vote until they have loaded and been heard, one clip at a time, and enlarging.
(() => {
  const NEARLY = 0.95; // of a clip's time, as a player may report its end a moment early
  const ANSWERS = "#arena-choices button:not(#arena-skip), #arena-ballot :is(.arena-option input, button.arena-option)";
  const page = document.documentElement;
  const all = (selector) => [...document.querySelectorAll(`#arena-stage ${selector}`)];
  const images = () => all(".arena-image img");
  const clips = () => all("audio");
  const words = (...entry) => window.arenaWords(...entry);
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const button = (textContent, onclick, id = "") => make("button", { type: "button", textContent, onclick, id });
  let lastPlayed;
  let objected;

  const failed = () => [...images().filter((one) => one.complete && !one.naturalWidth), ...clips().filter((one) => one.error)];
  const loading = () => images().some((one) => !one.complete);

  // What has been skipped over is not among the played ranges.
  function secondsLeft({ played, duration, dataset }) {
    const heard = Array.from(played, (_, n) => played.end(n) - played.start(n)).reduce((sum, part) => sum + part, 0);
    return NEARLY * Math.min(Number(dataset.listen), duration || Infinity) - heard;
  }
  const unheard = () => clips().filter((clip) => secondsLeft(clip) > 0);

  function stillToHear() {
    const time = new Intl.NumberFormat(page.dataset.language, { style: "unit", unit: "second" });
    const each = unheard().map((clip) => `${clip.dataset.label} (${time.format(Math.round(secondsLeft(clip)) || 1)})`.replaceAll(" ", "\u00a0"));
    return words("script.to_hear", { clips: new Intl.ListFormat(page.dataset.language).format(each) });
  }

  function objection() {
    if (!document.querySelector(".arena-open")) return "";
    if (failed().length) return words("script.not_loaded");
    if (loading()) return words("script.images_loading");
    return unheard().length ? stillToHear() : "";
  }
  window.arenaMediaObjection = () => (objected = objection());

  function playNext() {
    const turn = clips().indexOf(lastPlayed) + 1;
    const next = unheard().find((clip) => clip.paused) ?? clips()[turn % clips().length];
    if (secondsLeft(next) <= 0) next.currentTime = 0;
    next.play().catch(draw);
  }

  function loadAgain() {
    for (const file of failed()) file.setAttribute("src", file.getAttribute("src"));
    draw();
  }

  // The line above the buttons. An arena of texts never gets one.
  function note() {
    if (!document.getElementById("arena-media-note")) {
      const line = make("div", { id: "arena-media-note" });
      line.append(make("span"), button(words("script.play"), playNext, "arena-play"), button(words("script.try_again"), loadAgain));
      document.getElementById("arena-status").after(line);
    }
    return document.getElementById("arena-media-note");
  }

  function draw() {
    if (!all(":is(.arena-image, audio)").length && !document.getElementById("arena-media-note")) return;
    const [line, why, broken] = [note(), objection(), failed().length > 0];
    const [text, play, again] = line.children;
    const said = broken ? words("script.not_loaded") : why || words("script.heard");
    if (text.textContent !== said) text.textContent = said;
    line.hidden = !document.querySelector(".arena-open") || !(broken || clips().length);
    line.classList.toggle("arena-unready", Boolean(why));
    [play.hidden, again.hidden] = [broken, !broken];
    // The images appear together, so that neither is seen first, nor an old one under a new pair.
    page.toggleAttribute("data-images-unready", images().some((one) => !one.complete || !one.naturalWidth));
    for (const answer of document.querySelectorAll(ANSWERS)) answer.ariaDisabled = why ? "true" : null;
    if (objected && objected !== why) {
      if (document.querySelector(".arena-status > span").textContent === objected) window.arenaSay("");
      objected = "";
    }
  }

  // None of these events bubbles.
  const on = (type, act) => document.addEventListener(type, ({ target }) => target.closest?.("#arena-stage") && act(target), true);
  for (const type of ["load", "error", "durationchange", "timeupdate", "ended"]) on(type, draw);
  on("play", (clip) => {
    [lastPlayed, clip.muted] = [clip, false];
    for (const other of clips()) if (other !== clip) other.pause();
  });
  on("ratechange", (clip) => (clip.playbackRate = 1));
  // One volume for all keeps them level, and a silenced clip is not being heard.
  on("volumechange", (clip) => {
    if (clip.muted || !clip.volume) return clip.pause();
    for (const other of clips()) other.volume = clip.volume;
  });

  // The images take turns in one place, at one zoom, so that the eye can compare a detail.
  function enlarge(first) {
    const dialog = make("dialog", { id: "arena-enlarged", ariaLabel: words("script.enlarged"), onclose: () => dialog.remove() });
    const [bar, picture] = [make("div"), make("img")];
    const frame = make("div", { tabIndex: 0, role: "group", ariaLabel: words("script.enlarged") });
    const choices = images().map((image) => button(image.dataset.label, () => show(image)));
    const zoom = Object.assign(button(words("script.zoom"), () => toggleZoom(0.5, 0.5)), { ariaPressed: false });

    function show(image) {
      Object.assign(picture, { src: image.src, alt: image.alt });
      images().forEach((one, index) => (choices[index].ariaPressed = one === image));
    }

    function toggleZoom(x, y) {
      const { naturalWidth: width, naturalHeight: height } = picture;
      const fitted = Math.min(frame.clientWidth, (frame.clientHeight * width) / height);
      zoom.ariaPressed = frame.classList.toggle("arena-zoomed");
      frame.style.setProperty("--arena-zoomed", `${Math.max(width, 2 * fitted)}px`);
      const leftwards = page.dir === "rtl" ? frame.scrollWidth - frame.clientWidth : 0;
      frame.scrollTo(x * frame.scrollWidth - frame.clientWidth / 2 - leftwards, y * frame.scrollHeight - frame.clientHeight / 2);
      frame.focus();
    }

    picture.onclick = ({ offsetX, offsetY }) => toggleZoom(offsetX / picture.width, offsetY / picture.height);
    bar.append(...choices, zoom, button(words("script.close"), () => dialog.close()));
    frame.append(picture);
    dialog.append(bar, frame);
    document.body.append(dialog);
    show(first);
    dialog.showModal();
    choices[images().indexOf(first)].focus();
  }

  document.addEventListener("click", ({ target }) => {
    const image = target.closest(".arena-image")?.querySelector("img");
    if (image && !page.hasAttribute("data-images-unready")) enlarge(image);
  });

  // While an image is enlarged no key votes, and A and B choose which is shown.
  window.addEventListener("keydown", (event) => {
    const dialog = document.getElementById("arena-enlarged");
    if (!dialog?.open) return;
    event.stopPropagation();
    [...dialog.querySelectorAll("button")].find((one) => one.textContent === event.key.toUpperCase())?.click();
  }, true);

  let shown;
  new MutationObserver(() => {
    const now = document.querySelector(".arena-stage")?.dataset.pair;
    if (now !== shown) document.getElementById("arena-enlarged")?.close();
    shown = now;
    draw();
  }).observe(page, { childList: true, subtree: true, attributeFilter: ["src"] });
})();
