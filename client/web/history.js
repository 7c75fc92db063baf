// The browser's Back turns the page. The history gains one entry, on the first touch and whatever
// the answers are, so neither its length nor its times show a branch.

const [BELOW, ABOVE] = ["twocoin: start", "twocoin: questions"];

/** @type {(view: View) => void} */
export function turnPagesWithBack(view) {
  const addEntry = () => {
    if (!view.form || view.survey.sections.length < 2 || history.state === ABOVE) return;
    history.scrollRestoration = "manual";
    history.replaceState(BELOW, "");
    history.pushState(ABOVE, "");
  };
  for (const type of ["click", "keydown"]) addEventListener(type, addEntry, true);
  addEventListener("popstate", ({ state }) => {
    if (state === BELOW) history.go(view.form?.back() ? 1 : -1);
  });
}
