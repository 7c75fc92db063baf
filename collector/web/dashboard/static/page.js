// What the dashboard's scripts share.

/** @type {(selector: string, within?: ParentNode) => any[]} */
export const all = (selector, within = document) => [...within.querySelectorAll(selector)];
/** @type {(id: string) => any} */
export const byId = (id) => document.getElementById(id);
/** A form's fields, without its files. @type {(form: HTMLFormElement) => URLSearchParams} */
export const fields = (form) =>
  new URLSearchParams([...new FormData(form)].filter(([, value]) => typeof value === "string"));

/**
 * The reply as a page, with the address that it `ledTo` if it was redirected, or its `file`.
 * @type {(url: string, options?: RequestInit) => Promise<Document & { ledTo: any, file: any }>}
 */
export async function load(url, options) {
  const reply = await fetch(url, options);
  const content = await reply.blob();
  const name = reply.headers.get("Content-Disposition")?.split("filename=")[1];
  const page = new DOMParser().parseFromString(name ? "" : await content.text(), "text/html");
  const file = name && new File([content], name, { type: content.type });
  return Object.assign(page, { ledTo: reply.redirected && reply.url, file });
}

/**
 * Runs `work` one call at a time, and once more if it was asked for meanwhile.
 * @type {(work: () => Promise<void>) => () => Promise<void>}
 */
export function serialized(work) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    while (wanted) {
      wanted = false;
      await work().catch(() => {});
    }
    running = false;
  };
}

/** What a reply says went wrong. @type {(page: Document | null) => string | undefined} */
export const problem = (page) => page?.getElementById("problem")?.textContent;

/** What stands in place of figures that cannot be had. @type {(why?: string) => Element} */
export function failure(why) {
  const textContent = why || "The collector cannot be reached, so there are no figures for this.";
  const notice = { id: "failure", className: "notice bad", role: "alert", textContent };
  return Object.assign(document.createElement("p"), notice);
}

/** Tells a screen reader the figures that changed. @type {(within: Element) => void} */
export function announce(within) {
  const said = all("[data-announce]", within).map(
    (it) => `${it.dataset.announce} ${it.textContent}`,
  );
  const announcer = byId("announcer");
  if (announcer && announcer.textContent !== said.join(". "))
    announcer.textContent = said.join(". ");
}
