// Each true share starts at the recorded one, and moves once its question is on the screen.

import { all } from "./page.js";

const PAUSE_MS = 2000;
const MOVE_MS = 2500;

/** @type {(line: HTMLElement) => void} */
function reveal(line) {
  const [bar, figure] = [line.querySelector("progress"), line.querySelector("b")];
  const [from, to, text] = [Number(line.dataset.from), bar.value, figure.textContent];
  const show = (part) => {
    bar.value = from + (to - from) * part;
    figure.textContent = part < 1 ? `${Math.round(bar.value * 100)}%` : text;
    line.className = part === 0 ? "waiting" : part < 1 ? "moving" : "";
  };
  const move = (start) => (now) => {
    const part = Math.min(Math.max((now - start) / MOVE_MS, 0), 1);
    show(part);
    if (part < 1) requestAnimationFrame(move(start));
  };
  show(0);
  const watcher = new IntersectionObserver((entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    watcher.disconnect();
    requestAnimationFrame(move(performance.now() + PAUSE_MS));
  });
  watcher.observe(line);
}

if (!matchMedia("(prefers-reduced-motion)").matches) all("[data-from]").forEach(reveal);
