export { isErasedName } from '../erased-keys.js';
export { keyedDigest, requireSecret, type StoredSecret } from '../erasure-secret.js';
export { type KeyEraser, keyNames, openKeyEraser, storedErasureSecret } from '../key-eraser.js';
export { eraseFromDomains } from './erase-from-domains.js';
export { anyKeyIsErased, erasedKeysIn, hasErasedKeys, withoutErasedKeys } from './erased-in-text.js';
export {
  always,
  asJson,
  asJsonBy,
  asName,
  asText,
  changeableColumns,
  redactColumns,
  type SearchedTable,
  type TextPlace,
} from './redact-columns.js';
export {
  concealedName,
  erasedMark,
  type Identifier,
  isConcealed,
  Redactor,
  type TextKind,
} from './redactor.js';
