// Fits each grid to the room that it has. Only its headings are looked at, never its answers.

import { el } from "./core/dom.js";

/** A table, then one that reaches beyond the page's column. If a word would break, a list. */
const LAYOUTS = [["table"], ["table", "wide"]];

/** @type {(grid: HTMLElement) => void} */
function fit(grid) {
  const heads = [...grid.querySelectorAll(".heads span")];
  const fits = (head) => head.clientWidth && head.scrollWidth <= head.clientWidth;
  for (const layout of heads.length ? LAYOUTS : []) {
    grid.classList.add(...layout);
    if (heads.every(fits)) break;
  }
  if (!heads.every(fits)) grid.classList.remove(...LAYOUTS.flat());
  // The question and its mark stay in view, unless they would fill the screen.
  const height = grid.firstChild.offsetHeight;
  const pinned = height < innerHeight / 3;
  grid.classList.toggle("pinned", pinned);
  grid.style.setProperty("--pinned", `${pinned ? height : 0}px`);
}

/** @type {(root: HTMLElement) => void} Now, and whenever one is shown or its room changes. */
export function fitGrids(root) {
  for (const grid of root.querySelectorAll(".grid")) {
    const refit = () => {
      grid.classList.remove(...LAYOUTS.flat());
      fit(grid);
    };
    // An observer must not change the size of what it watches, so it waits for the next frame.
    const ruler = grid.appendChild(el("div"));
    const observer = new ResizeObserver(() => requestAnimationFrame(refit));
    observer.observe(ruler);
    observer.observe(root.firstChild);
    refit();
  }
}
