import { createHash } from 'node:crypto';
import type { Fragment, SqlDatabase } from '@red/core';
import { withLiterals } from '@red/core/internal';

export interface DomainObjects {
  /** The map's name within `adm`. Its indexes and sequence are named after it. */
  readonly mapName: string;
  readonly map: Fragment;
  readonly sequence: Fragment;
  /** Quoted and qualified, for a `regclass` parameter. */
  readonly mapClass: string;
  readonly sequenceClass: string;
}

/** A domain's name need not fit an identifier, so its objects carry a readable part of it and a digest. */
export function domainObjects(db: SqlDatabase, domain: string): DomainObjects {
  const readable = domain.toLowerCase().replace(/[^a-z0-9]+/g, '_');
  const digest = createHash('sha256').update(domain).digest('hex');
  const mapName = `keys_${readable.slice(0, 28)}_${digest.slice(0, 24)}`;
  const map = db.name('adm', mapName);
  const sequence = db.name('adm', `${mapName}_seq`);
  return { mapName, map, sequence, mapClass: withLiterals(map), sequenceClass: withLiterals(sequence) };
}
