import { type KeyEraser, openKeyEraser } from '@red/surrogate-keys/internal';
import type { LedgerMatch } from '../../model/privacy/scrub-row.js';
import type { RecordPlace } from '../../model/records/privacy-records.js';
import { keyDomainOf } from '../../model/table/stored-table.js';
import type { LedgerMatcher } from '../matching/ledger-matcher.js';
import type { FoundName } from '../text/erase-names.js';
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

const noCounts: DomainCounts = { deleted: 0, anonymised: 0, held: 0, statements: 0 };

/** The state of an erasure in one table. */
export class TableErasure {
  /** What is still to be checked: all keys, or these keys and the records that have one of these mentions. */
  queue = { all: false, keys: new Set<number>(), mentions: new Set<string>() };
  /** The keys that a subject has owned. */
  readonly affected = new Set<number>();
  /** The names that those keys had in the key map. */
  readonly names = new Set<string>();
  /** The subjects' rejects that were removed from its parents, each by its mention. Their items go with them. */
  readonly parentRejects = new Map<string, LedgerMatch>();
  /** Its own such rejects, until its children have heard of them. */
  readonly removedRejects: (RecordPlace & { readonly match: LedgerMatch })[] = [];
  /** Whether anything was erased. It is set at the end. */
  changed = false;
  readonly counts: ErasureCounts = { ...noCounts, rejects: 0, staged: 0 };
  /** The domains in which it has found a subject's rows. */
  readonly domains = new Map<string, DomainCounts>();
  /** The keys whose rows or links have changed. */
  readonly rewritten = new Set<number>();
  readonly removedRows: string[] = [];
  /** The personal values that subjects' rows and rejects had. */
  readonly identifiers: PersonalIdentifier[] = [];
  /** The names that their rows gave them, as users and in key domains. */
  readonly personNames: FoundName[] = [];
  #eraser: Promise<KeyEraser> | undefined;

  constructor(
    readonly name: string,
    readonly matcher: LedgerMatcher,
  ) {}

  eraser(): Promise<KeyEraser> {
    this.#eraser ??= openKeyEraser(this.matcher.tx, keyDomainOf(this.name));
    return this.#eraser;
  }

  count(domain: string, what: keyof DomainCounts, amount: number = 1): void {
    const ofDomain = this.domains.get(domain) ?? { ...noCounts };
    this.domains.set(domain, ofDomain);
    ofDomain[what] += amount;
    this.counts[what] += amount;
  }
}
