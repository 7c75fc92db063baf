// Every page works without this script. It saves page loads, and keeps the count up to date.

import { all, announce, byId, failure, fields, load, problem, serialized } from "./page.js";

/**
 * A form that redraws parts of its own page as it changes. Figures never stay under an input that
 * they were not made for: they fade while it waits, and a failure takes their place.
 * @type {(form: any) => void}
 */
function keepLive(form) {
  const ids = form.dataset.live.split(" ");
  const redraw = serialized(async () => {
    const url = `?${fields(form)}`;
    const invalid = form.querySelector("input:invalid");
    const fresh = invalid ? null : await load(url).catch(() => null);
    if (fresh?.ledTo) return location.assign(url);
    if (ids.every((id) => fresh?.getElementById(id))) {
      for (const id of ids) byId(id).replaceWith(fresh.getElementById(id));
      if (url !== `?${fields(form)}`) fade();
      history.replaceState(null, "", url);
      return announce(document.body);
    }
    const mistake = invalid && `${invalid.labels[0].textContent}: ${invalid.validationMessage}`;
    for (const id of ids) Object.assign(byId(id), { textContent: "", ariaBusy: null });
    byId(ids.at(-1)).append(failure(mistake || problem(fresh)));
  });
  const fade = () => {
    for (const id of ids) byId(id).ariaBusy = "true";
  };
  // A browser that restored the fields on Back would put them over other figures.
  form.autocomplete = "off";
  form.addEventListener("input", fade);
  form.addEventListener("input", redraw);
  addEventListener("online", () => byId("failure") && redraw());
}

const COUNT_EVERY_MS = 5000;

/**
 * Keeps the number of responses up to date, and nothing else: figures that followed each one
 * would show what it said. New figures are offered only once there are enough new responses.
 */
async function keepCounting() {
  const count = byId("count");
  if (count?.dataset.source && !document.hidden) {
    const reply = await fetch(count.dataset.source).catch(() => null);
    const { reports: responses } = (await reply?.json().catch(() => null)) ?? {};
    if (count.isConnected) showCount(count, responses);
  }
  setTimeout(keepCounting, COUNT_EVERY_MS);
}

/** @type {(count: HTMLElement, responses?: number) => void} */
function showCount(count, responses) {
  const known = responses !== undefined;
  byId("counting").textContent = known
    ? "The count updates by itself."
    : "The count cannot be updated just now.";
  if (!known || count.textContent === responses.toLocaleString("en")) return;
  count.textContent = responses.toLocaleString("en");
  for (const bar of all("progress", count.parentElement)) bar.value = responses;
  byId("each-arm")?.remove();
  byId("arrived")?.toggleAttribute("hidden", responses < Number(count.dataset.enough));
}

/** Ties a slider to its number field. @type {(slider: HTMLInputElement) => void} */
function slide(slider) {
  const field = byId(slider.dataset.slides);
  const logarithmic = "logarithmic" in slider.dataset;
  const follow = () => {
    slider.value = logarithmic ? Math.log10(field.value) : field.value;
    slider.ariaValueText = field.value;
  };
  slider.addEventListener("input", () => {
    field.value = logarithmic ? Number((10 ** slider.value).toPrecision(2)) : slider.value;
    slider.ariaValueText = field.value;
  });
  field.addEventListener("input", follow);
  follow();
}

/** Offers this browser's zone, for a schedule that has none yet. @type {(form: any) => void} */
function offerOwnZone(form) {
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  if ([...form.zone.options].some(({ value }) => value === timeZone)) form.zone.value = timeZone;
}

/** @type {(button: HTMLElement) => Promise<void>} */
async function copy(button) {
  const field = byId(button.dataset.copy);
  const label = button.querySelector("[aria-live]");
  field.select();
  // The clipboard interface exists only under HTTPS and on this machine.
  await (navigator.clipboard?.writeText(field.value) ?? document.execCommand("copy"));
  label.textContent = "Copied";
  setTimeout(() => label.replaceChildren("Copy"), 2000);
}

/** Refuses a file before it is sent in vain. @type {(field: HTMLInputElement) => void} */
function limitSize(field) {
  const most = Number(field.dataset.mostBytes);
  field.addEventListener("change", () => {
    const tooLarge = `This list is over ${most / 1e6} MB. Divide it, or leave out some columns.`;
    field.setCustomValidity(field.files[0]?.size > most ? tooLarge : "");
    field.reportValidity();
  });
}

/** Posts a form whenever it changes, and redraws its `.live` parts. @type {(form: any) => void} */
function recalculate(form) {
  const redraw = serialized(async () => {
    const options = { method: "POST", body: new FormData(form) };
    const fresh = await load(form.getAttribute("action"), options).catch(() => null);
    for (const part of all(".live", form)) {
      part.replaceChildren(...(fresh?.getElementById(part.id)?.childNodes ?? []));
      part.ariaBusy = null;
    }
    if (!fresh?.getElementById(form.id)) all(".side .live", form)[0].append(failure());
  });
  form.addEventListener("change", () => {
    for (const part of all(".live", form)) part.ariaBusy = "true";
    redraw();
  });
}

/**
 * A download leaves its page as it was, so this asks until the server has a new state for the form.
 * @type {(form: any) => void}
 */
function followDownload(form) {
  form.addEventListener("submit", async () => {
    for (let wait = 250; wait < 100_000 && form.isConnected; wait *= 2) {
      await new Promise((resume) => setTimeout(resume, wait));
      const options = { method: "POST", body: new FormData(form) };
      const fresh = (await load(form.dataset.then, options).catch(() => null))?.forms[form.id];
      if (fresh && !fresh.dataset.then) form.replaceWith(fresh);
    }
  });
}

/** Leaving the page asks first while a form has `data-unsaved`, and no other form is sent. */
function guardUnsaved() {
  const unsaved = () => document.querySelector("form[data-unsaved]");
  for (const form of all("form[data-guarded]")) {
    form.addEventListener("input", () => form.toggleAttribute("data-unsaved", true));
    form.addEventListener("submit", (event) => {
      if (!event.defaultPrevented) delete form.dataset.unsaved;
    });
  }
  const refuseOthers = (event) => {
    if (!unsaved() || unsaved() === event.target || event.target.closest(".top")) return;
    event.preventDefault();
    event.stopPropagation();
    alert("Save your changes first.");
  };
  addEventListener("submit", refuseOthers, { capture: true });
  addEventListener("beforeunload", (event) => unsaved() && event.preventDefault());
}

guardUnsaved();
all("[data-recalculates]").forEach(recalculate);
all("[data-then]").forEach(followDownload);
all("[data-most-bytes]").forEach(limitSize);
all("[data-slides]").forEach(slide);
all("[data-live]").forEach(keepLive);
if (byId("count")) setTimeout(keepCounting, COUNT_EVERY_MS);
all("[data-unchosen]").forEach(offerOwnZone);
// The second click of a double click would press whatever button has come to lie there.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form button")) event.preventDefault();
});
for (const button of all("[data-copy]")) button.addEventListener("click", () => copy(button));
for (const form of all("[data-confirm]")) {
  form.addEventListener(
    "submit",
    (event) => confirm(form.dataset.confirm) || event.preventDefault(),
  );
}
