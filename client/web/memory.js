/**
 * A transaction is a lock that all tabs share, and unlike a Web Lock it exists over plain HTTP.
 * @type {(key: string, change: (kept: any) => any) => Promise<void>}
 */
function transact(key, change) {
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
        transaction.oncomplete = resolve;
        transaction.onabort = reject;
        store.get(key).onsuccess = ({ target }) => {
          const value = change(target.result);
          if (value !== target.result) store.put(value, key);
        };
        database.close();
      }),
  );
}

/**
 * A function that changes one remembered value atomically, and gives the result. Without a key,
 * or once storage fails, the value lasts only as long as the page.
 * @type {(key?: string, onBlocked?: () => void) => (change?: (kept: any) => any) => Promise<any>}
 */
export function memory(key, onBlocked) {
  let lasting = key;
  let value;
  return async (change = (kept) => kept) => {
    let changed = false;
    const apply = (kept) => {
      value = change(kept ?? value);
      changed = true;
      return value;
    };
    try {
      if (lasting) await transact(key, apply);
    } catch {
      lasting = false;
      onBlocked?.();
    }
    return changed ? value : apply();
  };
}

/** Unless it is asked, a browser may drop what a site has stored. Safari does after seven days. */
export const askToKeep = () => navigator.storage?.persist?.().catch(() => {});

/** @type {() => Promise<boolean>} Firefox and Safari deny these to a private window. */
export async function isPrivateWindow() {
  const denied = await navigator.storage?.getDirectory?.().then(() => false, Boolean);
  return denied || (isSecureContext && !navigator.serviceWorker);
}
