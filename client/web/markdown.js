// Paragraphs, lists, emphasis and links. All else, HTML included, is shown as it was typed.

import { el } from "./core/dom.js";

const LINK = /\[([^[\]]+)\]\(((?:https?:\/\/|mailto:|tel:)(?:[^\s()]|\([^\s()]*\))+)\)/i;
const EMPHASIS = /(\*\*?)([^\s*](?:.{0,500}?[^\s*])??)\3(?!\*)/;
const MARKUP = new RegExp(`${LINK.source}|${EMPHASIS.source}`, "is");
const BULLET = /^\s*(?:-|(\d{1,3})\.) +/;

/** @type {(text: string) => any[]} */
function inline(text) {
  const nodes = [];
  let rest = text;
  for (let found = MARKUP.exec(rest); found; found = MARKUP.exec(rest)) {
    const [whole, label, href, stars, stressed] = found;
    // A link opens beside the page, so that no answers are lost, and is not told where it was.
    const link = { href, target: /^http/i.test(href) && "_blank", rel: "noreferrer" };
    const node = href ? el("a", link) : el(stars === "*" ? "em" : "strong");
    node.append(...inline(label ?? stressed));
    nodes.push(rest.slice(0, found.index), node);
    rest = rest.slice(found.index + whole.length);
  }
  return [...nodes, rest];
}

/** @type {(text: string) => HTMLElement[]} */
export function blocks(text) {
  const found = [];
  let open;
  for (const line of text.split(/\r?\n/)) {
    const [bullet, start] = BULLET.exec(line) ?? [""];
    const tag = !bullet ? "p" : start ? "ol" : "ul";
    if (!line.trim()) open = undefined;
    else if (open?.tag === tag) open.lines.push(line.slice(bullet.length));
    else {
      open = { tag, start, lines: [line.slice(bullet.length)] };
      found.push(open);
    }
  }
  return found.map(({ tag, start, lines }) => {
    if (tag === "p") return el(tag, {}, inline(lines.join("\n")));
    return el(
      tag,
      { start },
      lines.map((line) => el("li", {}, inline(line))),
    );
  });
}
