import { type KeyEraser, openKeyEraser } from '@red/surrogate-keys/internal';
import { keyDomainOf } from '../../model/table/stored-table.js';
import type { TableStores } from '../../store/stores.js';
import type { LedgerMatcher } from '../matching/ledger-matcher.js';
import type { PersonalIdentifier } from '../text/identifiers.js';

/** What an erasure did in one business domain. */
export interface DomainCounts {
  /** `deleted`, `anonymised` and `held` count versions. */
  deleted: number;
  anonymised: number;
  held: number;
  /** Stored statements that were changed. */
  statements: number;
}

/** What an erasure did in one table. */
export interface ErasureCounts extends DomainCounts {
  rejects: number;
  staged: number;
}

/** The state of an erasure in one table. */
export interface TableErasure {
  readonly name: string;
  readonly matcher: LedgerMatcher;
  readonly stores: TableStores;
  readonly eraser: () => Promise<KeyEraser>;
  /** What is still to be checked: all keys, or these keys and the records that have one of these mentions. */
  queue: { all: boolean; readonly keys: Set<number>; readonly mentions: Set<string> };
  /** The keys that a subject has owned. */
  readonly affected: Set<number>;
  /** The names that those keys had in the key map. */
  readonly names: Set<string>;
  /** Whether anything was erased. It is set at the end. */
  changed: boolean;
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
  const { tx, stores } = matcher;
  const { table } = matcher.layout;
  let eraser: Promise<KeyEraser> | undefined;
  return {
    name: table.name,
    matcher,
    stores,
    eraser: () => (eraser ??= openKeyEraser(tx, keyDomainOf(table.name))),
    queue: { all: false, keys: new Set(), mentions: new Set() },
    affected: new Set(),
    names: new Set(),
    changed: false,
    counts: { deleted: 0, anonymised: 0, held: 0, statements: 0, rejects: 0, staged: 0 },
    domains: new Map(),
    rewritten: new Set(),
    removedRows: [],
    identifiers: [],
  };
}
