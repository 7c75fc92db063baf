// What the device keeps, in IndexedDB.

/** @typedef {((change?: (kept: any[]) => any[]) => Promise<any[]>) & {lasts: boolean}} Memory */

/**
 * A transaction is a lock that all tabs share, and unlike a Web Lock it exists over plain HTTP.
 * @type {(keys: string[], change: (kept: any[]) => any[]) => Promise<void>}
 */
function transact(keys, change) {
  return new Promise((resolve, reject) => {
    const opening = indexedDB.open("twocoin");
    opening.onerror = reject;
    opening.onupgradeneeded = () => opening.result.createObjectStore("memory");
    opening.onsuccess = () => resolve(opening.result);
  }).then(
    (database) =>
      new Promise((resolve, reject) => {
        const transaction = database.transaction("memory", "readwrite", { durability: "strict" });
        const store = transaction.objectStore("memory");
        const reads = keys.map((key) => store.get(key));
        transaction.oncomplete = resolve;
        transaction.onabort = reject;
        reads[reads.length - 1].onsuccess = () => {
          change(reads.map(({ result }) => result)).forEach((value, place) => {
            if (value !== reads[place].result) store.put(value, keys[place]);
          });
        };
        database.close();
      }),
  );
}

/**
 * A function that changes the values under `keys` in one transaction, and gives the result. Unless
 * it `lasts`, as it does not once storage fails, they are kept only as long as the page.
 * @type {(keys: string[], options?: {lasts?: boolean, onBlocked?: () => void}) => Memory}
 */
export function memory(keys, { lasts = true, onBlocked } = {}) {
  let values = keys.map(() => undefined);
  const remember = async (change = (kept) => kept) => {
    let changed = false;
    const apply = (kept) => {
      values = change(kept.map((value, place) => value ?? values[place]));
      changed = true;
      return values;
    };
    try {
      if (remember.lasts) await transact(keys, apply);
    } catch {
      remember.lasts = false;
      onBlocked?.();
    }
    return changed ? values : apply(values);
  };
  return Object.assign(remember, { lasts });
}

/** @type {(isUnsaved: () => boolean) => void} Has the browser ask before a response is lost. */
export function warnOnLeaving(isUnsaved) {
  addEventListener("beforeunload", (event) => {
    if (isUnsaved()) event.preventDefault();
  });
}

/** Unless it is asked, a browser may drop what a site has stored. Safari may even then. */
export const askToKeep = () => navigator.storage?.persist?.().catch(() => {});

/** @type {() => Promise<boolean>} Firefox and Safari deny these to a private window. */
export async function isPrivateWindow() {
  const denied = await navigator.storage?.getDirectory?.().then(() => false, Boolean);
  return denied || (isSecureContext && !navigator.serviceWorker);
}
