// Language tags. client/languages.py matches them by the same rule.

/**
 * The interface in one language. `names` lists the languages that `load` can give.
 * @typedef {{tag: string, strings: object, names: object, load: (tag: string) => Promise<object>}} Language
 */

/** @type {(tag: string) => string} */
export const base = (tag) => tag.toLowerCase().split("-")[0];

/** @type {(tag: string) => string} Such as "zh-Hant" for "zh-TW". */
function withScript(tag) {
  try {
    const { language, script } = new Intl.Locale(tag).maximize();
    return `${language}-${script}`;
  } catch {
    return tag;
  }
}

/**
 * For the first wish that can be met: that very tag, else its language in its script, else its
 * language in any script.
 * @type {(wishes: string[], tags: string[]) => string | undefined}
 */
export function nearest(wishes, tags) {
  for (const wish of wishes) {
    for (const key of [(tag) => tag.toLowerCase(), withScript, base]) {
      const found = tags.find((tag) => key(tag) === key(wish));
      if (found) return found;
    }
  }
}

/** @type {(tag: string) => string} */
export const direction = (tag) =>
  /^(ar|ckb|dv|fa|he|ks|prs|ps|sd|syr|ug|ur|yi)\b(?!-Latn|-Deva)|-(Arab|Hebr)/.test(tag)
    ? "rtl"
    : "ltr";

/** @type {(language: Language, tag: string) => string} In that language itself. */
export function languageName({ names }, tag) {
  try {
    return names[tag] ?? new Intl.DisplayNames(tag, { type: "language" }).of(tag);
  } catch {
    return tag;
  }
}

/** @type {(language: Language, tag: string) => Promise<Language>} Rejects if it cannot be loaded. */
export async function switchLanguage(language, tag) {
  const file = nearest([tag, "en"], Object.keys(language.names));
  const strings = file === language.strings.tag ? language.strings : await language.load(file);
  return { ...language, tag, strings };
}

/**
 * A survey that brings its own strings starts in its own language, unless it has the reader's.
 * @type {(tag: string, definition: object, query: URLSearchParams) => string}
 */
export function startingTag(tag, { language: own, languages = [], strings }, query) {
  return !strings?.[own] || query.has("lang") || nearest([tag], languages) ? tag : own;
}
