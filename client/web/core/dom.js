/**
 * An element, named as "tag.class". Text is only ever added as text.
 * @type {(name: string, attributes?: object, ...children: any[]) => HTMLElement}
 */
export function el(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  // biome-ignore lint/style/noRestrictedGlobals: the one use of the document in the core.
  const node = document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") node[key] = value;
    else if (value) node.setAttribute(key, value);
  }
  node.append(...children.flat(9).filter(Boolean));
  return node;
}

/** @type {(label: string, figure: string, share: number) => HTMLElement} */
export function bar(label, figure, share) {
  const line = el("p.bar", {}, el("span", {}, label), " ", el("b", {}, figure));
  line.style.setProperty("--share", `${100 * share}%`);
  return line;
}

/**
 * A button changes the screen, so the second half of a double click on it would land on something
 * that the person has not seen. Any other quick second tap counts.
 * @type {(root: HTMLElement) => void}
 */
export function ignoreDoubleClicks(root) {
  let screenChanged = true;
  const filter = (event) => {
    if (event.detail > 1 && screenChanged) {
      event.preventDefault();
      event.stopPropagation();
    } else screenChanged = Boolean(event.target.closest("button:not(.practice *), .summary a"));
  };
  root.addEventListener("click", filter, true);
}
