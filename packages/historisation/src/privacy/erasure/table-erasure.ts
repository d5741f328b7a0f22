import { type KeyEraser, openKeyEraser } from '@red/surrogate-keys/internal';
import { keyDomainOf } from '../../model/table/stored-table.js';
import { storageOf } from '../../store/storage-of.js';
import type { TableStores } from '../../store/stores.js';
import type { ErasureScreen } from './erasure-screen.js';
import type { PersonalIdentifier } from './identifiers.js';

/** What an erasure did in one business domain. */
export interface DomainCounts {
  /** Versions. */
  deleted: number;
  anonymised: number;
  held: number;
  /** Rows of evidence. */
  statements: number;
}

export interface ErasureCounts extends DomainCounts {
  rejects: number;
  staged: number;
}

/** One table's part in an erasure, and what it has gathered so far. */
export interface TableErasure {
  readonly screen: ErasureScreen;
  readonly stores: TableStores;
  readonly eraser: () => Promise<KeyEraser>;
  readonly counts: ErasureCounts;
  /** The domains in which it has found a subject's rows. */
  readonly domains: Map<string, DomainCounts>;
  /** The keys whose rows or links have changed. */
  readonly rewritten: Set<number>;
  readonly removedRows: string[];
  /** The personal values that subjects' rows and rejects had. */
  readonly identifiers: PersonalIdentifier[];
}

export function openTableErasure(screen: ErasureScreen): TableErasure {
  const { tx } = screen.ownership;
  const { table } = screen.layout;
  let eraser: Promise<KeyEraser> | undefined;
  return {
    screen,
    stores: storageOf(tx).table(table),
    eraser: () => (eraser ??= openKeyEraser(tx, keyDomainOf(table.name))),
    counts: { deleted: 0, anonymised: 0, held: 0, statements: 0, rejects: 0, staged: 0 },
    domains: new Map(),
    rewritten: new Set(),
    removedRows: [],
    identifiers: [],
  };
}
