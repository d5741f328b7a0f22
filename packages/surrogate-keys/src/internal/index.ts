// For RED's other packages, which are released together with this one. It can change in any release.

export { addAlias } from '../domain/add-alias.js';
export { isErasedName } from '../model/erased-keys.js';
export type { StoredSecret } from '../model/erasure-secret.js';
export { keySizes } from '../model/key-sizes.js';
export { uidLookup } from '../postgres/uid-lookup.js';
export {
  eraseFromDomains,
  eraseUids,
  isUsersDomain,
  plainKeysAmong,
} from '../redaction/erase-from-domains.js';
export { type ActorNames, ensureActorDomain, setActors } from '../redaction/erased-actors.js';
export {
  anyKeyIsErased,
  erasedKeysIn,
  hasErasedKeys,
  readableDomains,
  withoutErasedKeys,
} from '../redaction/erased-in-text.js';
export {
  asJson,
  asJsonBy,
  asName,
  asText,
  asUser,
  changeableColumns,
  redactColumns,
  type SearchedTable,
  type TextPlace,
  withKind,
} from '../redaction/redact-columns.js';
export {
  actorPseudonym,
  concealedName,
  erasedMark,
  type Identifier,
  isConcealed,
  Redactor,
  type TextKind,
} from '../redaction/redactor.js';
export { addKey } from '../transaction/add-key.js';
export { indexKeyDomain } from '../transaction/ensure-key-domain.js';
export {
  domainSecrets,
  erasureDigester,
  type KeyEraser,
  keyNames,
  openKeyEraser,
  storedErasureSecret,
} from '../transaction/key-eraser.js';
export { renameKeys } from '../transaction/rename-keys.js';
