export { type DomainDefinition, keyDomainLock } from './domain-definition.js';
export { ensureKeyDomain } from './ensure-key-domain.js';
export { type KeyWriter, openKeyWriter } from './key-writer.js';
export { lookupEncodedKeys } from './lookup-encoded-keys.js';
export { keysFormat } from './postgres/keys-format.js';
export { keyMapRelation } from './postgres/map-rows.js';
