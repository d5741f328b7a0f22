import { type KeyEraser, openKeyEraser } from '@red/surrogate-keys/internal';
import { keyDomainOf } from '../../model/table/stored-table.js';
import { storageOf } from '../../store/storage-of.js';
import type { TableStores } from '../../store/stores.js';
import type { LedgerMatcher } from '../matching/ledger-matcher.js';
import type { PersonalIdentifier } from '../text/identifiers.js';

/** What an erasure did in one business domain. */
export interface DomainCounts {
  /** These three count versions. */
  deleted: number;
  anonymised: number;
  held: number;
  /** Stored statements that were changed. */
  statements: number;
}

export interface ErasureCounts extends DomainCounts {
  rejects: number;
  staged: number;
}

/** The state of an erasure in one table. */
export interface TableErasure {
  readonly matcher: LedgerMatcher;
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

export function openTableErasure(matcher: LedgerMatcher): TableErasure {
  const { tx } = matcher.ownership;
  const { table } = matcher.layout;
  let eraser: Promise<KeyEraser> | undefined;
  return {
    matcher,
    stores: storageOf(tx).table(table),
    eraser: () => (eraser ??= openKeyEraser(tx, keyDomainOf(table.name))),
    counts: { deleted: 0, anonymised: 0, held: 0, statements: 0, rejects: 0, staged: 0 },
    domains: new Map(),
    rewritten: new Set(),
    removedRows: [],
    identifiers: [],
  };
}
