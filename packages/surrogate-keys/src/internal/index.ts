// For RED's other packages, which are released together with this one. It can change in any release.

export { isErasedName } from '../erased-keys.js';
export { eraseFromDomains } from '../erasure/erase-from-domains.js';
export { anyKeyIsErased, erasedKeysIn, hasErasedKeys, withoutErasedKeys } from '../erasure/erased-in-text.js';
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
} from '../erasure/redact-columns.js';
export {
  concealedName,
  erasedMark,
  type Identifier,
  isConcealed,
  Redactor,
  type TextKind,
} from '../erasure/redactor.js';
export { keyedDigest, requireSecret, type StoredSecret } from '../erasure-secret.js';
export { indexKeyDomain } from '../index-key-domain.js';
export { type KeyEraser, keyNames, openKeyEraser, storedErasureSecret } from '../key-eraser.js';
export { uidLookup } from '../postgres/uid-lookup.js';
