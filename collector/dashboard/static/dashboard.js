// Every page works without this script. It saves page loads, and keeps figures up to date.

import { all, announce, byId, fields, inTurn, load } from "./page.js";

/** A form that redraws parts of its own page as it changes. @type {(form: any) => void} */
function keepLive(form) {
  const redraw = inTurn(async () => {
    if (!form.checkValidity()) return;
    const url = `?${fields(form)}`;
    const fresh = await load(url).catch(() => null);
    const ids = form.dataset.live.split(" ");
    if (!fresh) return showUnreachable(ids.map(byId));
    if (!ids.every((id) => fresh.getElementById(id))) return location.assign(url);
    for (const id of ids) byId(id).replaceWith(fresh.getElementById(id));
    history.replaceState(null, "", url);
    announce(document.body);
  });
  form.addEventListener("input", redraw);
}

/** Old figures must not pass for those of the new setting. @type {(parts: Element[]) => void} */
function showUnreachable(parts) {
  const notice = Object.assign(document.createElement("p"), {
    className: "notice warn",
    role: "alert",
    textContent: "The collector cannot be reached, so there are no figures. Try again.",
  });
  for (const part of parts) part.replaceChildren();
  parts.at(-1).append(notice);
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

/** Shows the saved times in this browser's zone. @type {(form: any) => void} */
function useOwnZone(form) {
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  if (![...form.zone.options].some((option) => option.value === timeZone)) return;
  form.zone.value = timeZone;
  for (const field of all("[data-instant]:not([data-instant=''])", form)) {
    const time = new Date(field.dataset.instant);
    field.value = new Date(time - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
  }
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

all("[data-slides]").forEach(slide);
all("[data-live]").forEach(keepLive);
all("[data-schedule]").forEach(useOwnZone);
for (const button of all("[data-copy]")) button.addEventListener("click", () => copy(button));
for (const form of all("[data-confirm]")) {
  form.addEventListener(
    "submit",
    (event) => confirm(form.dataset.confirm) || event.preventDefault(),
  );
}
