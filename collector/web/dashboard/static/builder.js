// The builder: its figures follow what is typed, and its buttons do not leave the page.

import { all, announce, byId, failure, fields, load, problem, serialized } from "./page.js";

const SIGNED_OUT = "You are signed out. Please sign in on another tab, and carry on here.";
const UNREACHABLE = "The collector cannot be reached. Your work is still here: try again.";
const TIMEOUT_MS = 60_000;

let timer = 0;
/** The request whose reply will replace the form. @type {{ redraw: boolean } | null} */
let pending = null;

/** Takes what is typed while a new question or page is on its way. */
const typeahead = Object.assign(document.createElement("textarea"), { ariaLabel: "New text" });

/** Why a reply is not the one that was asked for. @type {(page: any) => string | undefined} */
const trouble = (page) => (page?.ledTo ? SIGNED_OUT : problem(page));

/**
 * Sends the builder's form. Signing in again on another tab changes its guard, but loses no work.
 * @type {(form: any, body: URLSearchParams | FormData) => ReturnType<typeof load>}
 */
async function send(form, body) {
  const url = form.getAttribute("action");
  const post = () => load(url, { method: "POST", body, signal: AbortSignal.timeout(TIMEOUT_MS) });
  const page = await post();
  const guard = page.querySelector(".top [name=csrf]")?.value ?? form.csrf.value;
  if (guard === form.csrf.value) return page;
  for (const field of all("[name=csrf]")) field.value = guard;
  body.set("csrf", guard);
  return post();
}

/** @type {(action: string) => URLSearchParams} */
function builderFields(action) {
  const body = fields(byId("builder"));
  body.set("action", action);
  return body;
}

/** What the fields hold, for telling whether they changed. @type {(body: any) => string} */
const typed = (body) => JSON.stringify([...body].filter(([name]) => name !== "csrf"));

const replan = serialized(async () => {
  const form = byId("builder");
  const body = builderFields("plan");
  const sent = typed(body);
  for (const history of ["earlier", "later"]) body.delete(history);
  const page = await send(form, body).catch(() => null);
  if (!form.isConnected) return;
  if (sent !== typed(builderFields("plan"))) return replan();
  const plan = page?.getElementById("plan");
  const focused = byId("plan").querySelector(":focus")?.id;
  for (const figures of all("#plan, .live")) {
    figures.replaceChildren(...((plan && page.getElementById(figures.id)?.childNodes) || []));
    figures.ariaBusy = null;
  }
  if (!plan) byId("plan").append(failure(trouble(page)));
  byId(focused)?.focus();
  announce(byId("plan"));
});

/**
 * Presses one of the builder's buttons without leaving the page. The form stays usable meanwhile:
 * if its fields change before the reply, the request is made again, since only saving stores anything.
 * @type {(action: string, confirmed?: string) => Promise<void>}
 */
async function act(action, confirmed = "") {
  const form = byId("builder");
  const focused = document.activeElement;
  const request = { redraw: action.startsWith("show:") };
  const current = () => new URLSearchParams([...builderFields(action), ["confirmed", confirmed]]);
  pending = request;
  clearTimeout(timer);
  form.inert = action === "save";
  form.dataset.busy = "";
  let body, page;
  do {
    body = current();
    const sheet = action === "language-sheet" && form.sheet.files[0];
    page = await send(form, sheet ? withSheet(body, sheet) : body).catch(() => null);
    if (pending !== request) return;
  } while (page && !form.inert && typed(body) !== typed(current()));
  const fresh = page?.getElementById("builder");
  if (fresh && page.ledTo) {
    delete form.dataset.unsaved;
    return location.replace(page.ledTo);
  }
  pending = null;
  form.inert = false;
  delete form.dataset.busy;
  if (fresh) return replaceForm(form, fresh, action, focused);
  replan();
  alert(trouble(page) ?? UNREACHABLE);
}

/** @type {(body: URLSearchParams, sheet: File) => FormData} */
function withSheet(body, sheet) {
  const multipart = new FormData();
  for (const [name, value] of [...body, ["sheet", sheet]]) multipart.append(name, value);
  return multipart;
}

/**
 * Shows the reply to an action. The focus goes where the server says, unless it has left `focused`.
 * @type {(form: any, fresh: any, action: string, focused: Element) => void}
 */
function replaceForm(form, fresh, action, focused) {
  const active = document.activeElement;
  const { id, name, selectionStart, selectionEnd } = active;
  const place = all("[name]", form)
    .filter((it) => it.name === name)
    .indexOf(active);
  const hasMoved = active !== focused && form.contains(active) && !action.startsWith("question:");
  const wasTyping = typeahead.isConnected && /^(page|score):/.test(action);
  if (!action.startsWith("language")) keepFolds(form, fresh, /^page:\d+:/.test(action));
  const top = window.scrollY;
  form.replaceWith(fresh);
  if ("unsaved" in fresh.dataset) byId("done")?.classList.add("stale");
  window.scrollTo({ top });
  const same = byId(id) ?? all("[name]", fresh).filter((it) => it.name === name)[place];
  const pressed = all("button", fresh).findLast((it) => it.value === action);
  goTo(byId(fresh.dataset.focus) ?? pressed);
  if (wasTyping) flushTypeahead();
  if (hasMoved && same) {
    goTo(same);
    if (typeof selectionStart === "number") same.setSelectionRange(selectionStart, selectionEnd);
  }
  announce(fresh);
}

/** Moves the early typing into the focused field, and what follows each Tab into the next one. */
function flushTypeahead() {
  const first = document.activeElement;
  typeahead.remove();
  if (!first.matches("textarea")) return;
  for (const [place, text] of typeahead.value.split("\t").entries()) {
    const boxes = all("textarea, input:not([type], .marks *)", first.closest(".card"));
    const box = boxes.filter((it, at) => at <= place && it.checkVisibility()).at(-1);
    box.focus();
    if (!text) continue;
    box.value = box.matches("input") ? text : box.value + text;
    box.dispatchEvent(new Event("input", { bubbles: true }));
  }
  typeahead.value = "";
}

/** Fetches a file, so that a failure leaves the page as it is. @param {string} action */
async function download(action) {
  const page = await send(byId("builder"), builderFields(action)).catch(() => null);
  if (!page?.file) return alert(trouble(page) ?? UNREACHABLE);
  const href = URL.createObjectURL(page.file);
  Object.assign(document.createElement("a"), { href, download: page.file.name }).click();
}

/** @type {(event: SubmitEvent) => void} */
function submit(event) {
  const { name, value, dataset, parentElement } = event.submitter;
  if (event.target !== byId("builder") || value === "preview") return;
  event.preventDefault();
  if (value === "download" || value === "sheet") return download(value);
  // A button names places in the form as it is, which the pending reply may change.
  if (pending && !pending.redraw) return;
  if ("adds" in dataset) {
    parentElement.before(typeahead);
    typeahead.focus();
  }
  if (name === "confirmed") act("save", value);
  else act(value);
}

/**
 * Leaves open what was open. A new question closes the others, so that a long survey stays a list.
 * @type {(form: Element, fresh: Element, adding: boolean) => void}
 */
function keepFolds(form, fresh, adding) {
  const wasOpen = new Map(all("[data-fold]", form).map((it) => [it.dataset.fold, it.open]));
  for (const fold of all("[data-fold]", fresh)) {
    if (!wasOpen.has(fold.dataset.fold)) continue;
    fold.open = wasOpen.get(fold.dataset.fold) && !(adding && fold.matches(".question"));
  }
}

/** Opens whatever hides a control, and gives it the focus. @type {(control: any) => void} */
function goTo(control) {
  for (const fold of all("details")) fold.open ||= fold.contains(control ?? null);
  control?.focus();
  if (control?.ariaInvalid) control.scrollIntoView({ block: "center" });
}

/** A mistake goes once its field is changed. @type {(field: HTMLElement) => void} */
function clearMistake(field) {
  const around = byId("problem")?.closest(".panel-range, .field, fieldset");
  if (!around?.contains(field)) return;
  byId("problem").remove();
  for (const wrong of all("[aria-invalid]", around)) wrong.ariaInvalid = null;
}

/** Typing in the last row makes room for another. @type {(field: HTMLElement) => void} */
function grow(field) {
  const rows = all("textarea", field.closest("fieldset"));
  if (field !== rows.at(-1)) return;
  const next = field.parentElement.cloneNode(true);
  next.firstChild.value = "";
  next.firstChild.removeAttribute("id");
  for (const control of all("textarea, button, input", next)) {
    for (const key of ["id", "name", "value", "ariaLabel", "title"].filter((key) => control[key])) {
      control[key] = control[key].replace(/\d+$/, (number) => Number(number) + 1);
    }
  }
  field.parentElement.after(next);
}

/** Offers a label for each point of a scale whose ends changed. @type {(name: string) => void} */
function offerLabels(name) {
  const [low, high] = ["min", "max"].map((end) => Number(byId(`${name}.${end}`).value || NaN));
  const list = byId(`${name}.labels`);
  if (!(list && Number.isSafeInteger(low) && Number.isSafeInteger(high) && low < high)) return;
  const rows = new Map(all("label", list).map((row) => [Number(row.firstChild.textContent), row]));
  const between = Array.from({ length: high - low <= 10 ? high - low : 0 }, (_, i) => low + i);
  const offered = new Set([low, ...between, high]);
  for (const point of [...new Set([...rows.keys(), ...offered])].sort((a, b) => a - b)) {
    const row = rows.get(point) ?? labelRow(`${name}.label.${point}`, point);
    // A row is hidden and not removed, as 20 is typed by way of 2.
    row.hidden = !(offered.has(point) || (row.lastChild.value && low < point && point < high));
    list.append(row);
  }
}

/** @type {(name: string, point: number) => HTMLElement} */
function labelRow(name, point) {
  const make = (tag, values) => Object.assign(document.createElement(tag), values);
  const row = make("label", {});
  row.append(make("span", { textContent: point }), make("input", { name, dir: "auto" }));
  return row;
}

function runBuilder() {
  addEventListener("input", ({ target }) => {
    if (target === typeahead || target.type === "file") return;
    byId("builder").dataset.unsaved = "";
    byId("redo")?.remove();
    byId("done")?.classList.add("stale");
    clearMistake(target);
    if (!byId("builder").shown_language?.value && /^q\d+\.text$/.test(target.id)) {
      byId(target.id.replace("text", "gist")).textContent = target.value;
    }
    if ("wording" in target.dataset) return;
    for (const figures of all("#plan, .live")) figures.ariaBusy = "true";
    clearTimeout(timer);
    if ("grows" in target.dataset) grow(target);
    if (/\.(min|max)$/.test(target.id)) offerLabels(target.id.split(".")[0]);
    if ("redraws" in target.dataset && !pending) act(`show:${target.id}`);
    else timer = setTimeout(replan, 250);
  });
  addEventListener("online", replan);
  addEventListener("click", (event) => {
    const link = event.target.closest("#plan a");
    if (!link) return;
    event.preventDefault();
    goTo(byId(link.hash.slice(1)));
  });
  addEventListener("keydown", (event) => {
    const { dataset, name, parentElement } = event.target;
    if (event.target === typeahead && event.key === "Tab" && pending) {
      typeahead.value += "\t";
      event.preventDefault();
    }
    if (event.key !== "Enter" || event.isComposing) return;
    if (dataset.presses) byId(dataset.presses).click();
    else if (event.target.matches(".rows textarea"))
      parentElement.nextElementSibling?.firstChild.focus?.();
    else if (name !== "title") return;
    event.preventDefault();
  });
  addEventListener("submit", submit);
}

runBuilder();
