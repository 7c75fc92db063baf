// Encrypts a response so that only the collector can read it, by HPKE (RFC 9180) in its base mode,
// with DHKEM(P-256, HKDF-SHA256), HKDF-SHA256 and AES-128-GCM. collector/store/sealing.py opens it.

const CURVE = { name: "ECDH", namedCurve: "P-256" };
const KEM_SUITE = "KEM\0\x10";
const HPKE_SUITE = "HPKE\0\x10\0\x01\0\x01";
const NO_SALT = new Uint8Array(32);

/** @type {(...parts: (string | ArrayBuffer | Uint8Array | number[])[]) => Uint8Array} */
function concat(...parts) {
  const bytes = (part) => (typeof part === "string" ? new TextEncoder().encode(part) : part);
  return new Uint8Array(parts.flatMap((part) => [...new Uint8Array(bytes(part))]));
}

/** @type {(key: BufferSource, ...parts: any[]) => Promise<ArrayBuffer>} */
async function hmac(key, ...parts) {
  const algorithm = { name: "HMAC", hash: "SHA-256" };
  const imported = await crypto.subtle.importKey("raw", key, algorithm, false, ["sign"]);
  return crypto.subtle.sign("HMAC", imported, concat(...parts));
}

/** The RFC's LabeledExtract. */
const extract = (suite, salt, label, input = "") => hmac(salt, "HPKE-v1", suite, label, input);

/** The RFC's LabeledExpand, for at most one block. */
const expand = async (suite, key, label, info, length) =>
  (await hmac(key, [0, length], "HPKE-v1", suite, label, info, [1])).slice(0, length);

/** @type {(survey: Survey) => boolean} A page that came over plain HTTP has no WebCrypto. */
export const canSeal = (survey) => Boolean(crypto.subtle && survey.sealing_key);

/** @type {(survey: Survey, body: string) => Promise<{sealed: string}>} */
export async function seal(survey, body) {
  const { subtle } = crypto;
  const theirs = concat([...atob(survey.sealing_key)].map((char) => char.charCodeAt(0)));
  const recipient = await subtle.importKey("raw", theirs, CURVE, false, []);
  const { publicKey, privateKey } = await subtle.generateKey(CURVE, false, ["deriveBits"]);
  const ours = await subtle.exportKey("raw", publicKey);
  const agreed = await subtle.deriveBits({ name: "ECDH", public: recipient }, privateKey, 256);
  const mixed = await extract(KEM_SUITE, NO_SALT, "eae_prk", agreed);
  const shared = await expand(KEM_SUITE, mixed, "shared_secret", concat(ours, theirs), 32);
  const context = concat(
    [0],
    await extract(HPKE_SUITE, NO_SALT, "psk_id_hash"),
    await extract(HPKE_SUITE, NO_SALT, "info_hash", `twocoin ${survey.id}`),
  );
  const secret = await extract(HPKE_SUITE, shared, "secret");
  const iv = await expand(HPKE_SUITE, secret, "base_nonce", context, 12);
  const keyBytes = await expand(HPKE_SUITE, secret, "key", context, 16);
  const key = await subtle.importKey("raw", keyBytes, "AES-GCM", false, ["encrypt"]);
  const bytes = concat(ours, await subtle.encrypt({ name: "AES-GCM", iv }, key, concat(body)));
  return { sealed: btoa([...bytes].map((byte) => String.fromCharCode(byte)).join("")) };
}
