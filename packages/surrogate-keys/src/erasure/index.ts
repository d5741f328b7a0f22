export { isErasedName } from '../erased-keys.js';
export { keyedDigest, requireSecret, type StoredSecret } from '../erasure-secret.js';
export { type KeyEraser, keyNames, openKeyEraser, storedErasureSecret } from '../key-eraser.js';
