// The builder: its figures follow what is typed, and its buttons do not leave the page.

import { all, announce, byId, fields, inTurn, load } from "./page.js";

/**
 * Sends the builder's form. Signing in again on another tab changes its guard, but loses no work.
 * @type {(form: any, body: URLSearchParams) => ReturnType<typeof load>}
 */
async function send(form, body) {
  const url = form.getAttribute("action");
  const page = await load(url, { method: "POST", body });
  const guard = page.querySelector(".top [name=csrf]")?.value ?? form.csrf.value;
  if (guard === form.csrf.value) return page;
  for (const field of all("[name=csrf]")) field.value = guard;
  body.set("csrf", guard);
  return load(url, { method: "POST", body });
}

/** @type {(action: string) => URLSearchParams} */
function builderFields(action) {
  const body = fields(byId("builder"));
  body.set("action", action);
  return body;
}

const replan = inTurn(async () => {
  const form = byId("builder");
  const plan = (await send(form, builderFields("plan"))).getElementById("plan");
  if (!plan || !form.isConnected) return;
  byId("plan").replaceWith(plan);
  for (const [place, odds] of all(".odds").entries()) {
    const fresh = plan.querySelector(`[data-odds="${place}"]`);
    odds.classList.toggle("stale", !fresh);
    if (fresh) odds.replaceChildren(fresh.content);
  }
  announce(plan);
});

/** Presses one of the builder's buttons without leaving the page. @type {(a: string) => void} */
async function act(action) {
  const form = byId("builder");
  const body = builderFields(action);
  form.inert = true;
  const page = await send(form, body).catch(() => null);
  const fresh = page?.getElementById("builder");
  if (fresh && page.ledTo) {
    delete form.dataset.unsaved;
    return location.replace(page.ledTo);
  }
  form.inert = false;
  if (!fresh) {
    alert(
      "The server did not take that. If you were signed out, sign in on another tab and retry.",
    );
    return;
  }
  if (!/^(up|down|remove)/.test(action)) {
    for (const { id } of all("details[open]", form)) {
      fresh.querySelector(`[id="${id}"]`)?.setAttribute("open", "");
    }
  }
  const top = window.scrollY;
  form.replaceWith(fresh);
  if ("unsaved" in fresh.dataset) byId("done")?.classList.add("stale");
  window.scrollTo({ top });
  byId(fresh.dataset.focus)?.focus();
  byId("tuned")?.scrollIntoView({ block: "nearest" });
  announce(fresh);
}

/** Typing in the last option makes room for another. @type {(field: HTMLElement) => void} */
function grow(field) {
  const options = all("textarea", field.closest("fieldset"));
  if (field !== options.at(-1)) return;
  const next = field.parentElement.cloneNode(true);
  Object.assign(next.firstChild, { value: "", ariaLabel: `Option ${options.length + 1}` });
  field.parentElement.after(next);
}

function runBuilder() {
  let timer = 0;
  let leaving = false;
  const unsaved = () => "unsaved" in byId("builder").dataset;
  addEventListener("input", ({ target }) => {
    if (!["prevalence", "margin"].includes(target.id)) byId("builder").dataset.unsaved = "";
    for (const outdated of all("#undo, #tuned")) outdated.remove();
    byId("done")?.classList.add("stale");
    clearTimeout(timer);
    if ("grows" in target.dataset) grow(target);
    if ("retypes" in target.dataset) act(`retype:${target.id}`);
    else timer = setTimeout(replan, 250);
  });
  addEventListener("keydown", (event) => {
    const { dataset, name, parentElement } = event.target;
    if (event.key !== "Enter" || event.isComposing) return;
    if (dataset.presses) byId(dataset.presses).click();
    else if (name?.endsWith(".option")) parentElement.nextElementSibling?.firstChild.focus?.();
    else if (name !== "title") return;
    event.preventDefault();
  });
  addEventListener("submit", (event) => {
    const { submitter, target } = event;
    if ("needsSaving" in submitter.dataset && unsaved()) {
      event.preventDefault();
      alert("Save your changes first.");
    } else if (target === byId("builder") && !/^(preview|download)$/.test(submitter.value)) {
      event.preventDefault();
      act(submitter.value);
    } else if (target === byId("builder")) {
      leaving = submitter.value === "download";
    }
  });
  addEventListener("beforeunload", (event) => {
    if (unsaved() && !leaving) event.preventDefault();
    leaving = false;
  });
}

runBuilder();
