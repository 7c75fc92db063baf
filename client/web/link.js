/** @typedef {{api: URL, query: URLSearchParams, invitation?: string, preview: boolean, shared: boolean}} Link */

/**
 * This page's address, repaired where a mailer has escaped its "#" or added a second query.
 * @type {() => URL}
 */
export function address() {
  let { href } = location;
  // A second round of escaping turns every "%" in the link into "%25".
  if (/%2523invitation/i.test(href)) href = href.replace(/%25/g, "%");
  const url = new URL(href.replace(/(#|%23)invitation(=|%3D)/i, "#invitation="));
  if (url.search) url.search = url.search.slice(1).replace(/\?(?=[\w.-]+=)/g, "&");
  return url;
}

/**
 * Takes what the survey needs from a link. All else, such as a panel's ids, is left unread.
 * @type {(api: URL, query: URLSearchParams) => Link}
 */
export const readLink = (api, query) => ({
  api,
  query,
  preview: query.get("preview") === "1",
  shared: query.get("shared") === "1",
  invitation: /[#&]invitation=([\da-f]{32})/.exec(address().hash.toLowerCase())?.[1],
});

/** Another invitation opened in this tab changes only the fragment, as a host's anchors do. */
export function reloadForNewInvitation() {
  const first = address().hash;
  addEventListener("hashchange", () => {
    const { hash } = address();
    if (hash !== first && hash.includes("invitation=")) location.reload();
  });
}

/** @type {(survey: Survey, link: Link) => object | undefined} */
export function readGroups(survey, { query, preview }) {
  const groups = Object.entries(survey.groups).map(([name, labels]) => [
    name,
    labels.find((label) => label === query.get(name)) ?? (preview && labels[0]),
  ]);
  return groups.length ? Object.fromEntries(groups) : undefined;
}

/** @type {(survey: Survey, link: Link) => string | undefined} */
export function linkProblem(survey, link) {
  if (Object.values(readGroups(survey, link) ?? {}).includes(false)) return "group";
  if (!survey.invite_only || link.invitation) return;
  return address().hash.includes("invitation=") ? "group" : "uninvited";
}

/** @type {(survey: Survey) => string | undefined} */
export const notOpen = (survey) => ({ closed: "closed", scheduled: "early" })[survey.status];
