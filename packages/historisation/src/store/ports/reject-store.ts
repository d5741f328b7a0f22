import type { RecordPlace } from '../../model/records/privacy-records.js';
import type { RejectRecord } from '../../model/records/records.js';
import type { PlaceFilter } from './staging-store.js';

/** Selects the rejects that meet all the conditions that are set. */
export interface RejectFilter extends PlaceFilter {
  /** Rejects that come after this one, in order of run and line. */
  readonly after?: RecordPlace | undefined;
  /** Rejects that have one of these keys, or one of these among their `mentions`. */
  readonly about?: { readonly keys: readonly number[]; readonly mentions: readonly string[] };
  /** Rejects whose key could not be read. */
  readonly keyless?: true;
  /** Keyless rejects that have no `mentions` either. */
  readonly ownerless?: true;
  /** Rejects that no run has replayed. */
  readonly open?: true;
}

export interface RejectQuery extends RejectFilter {
  /** A Postgres regular expression. It only saves work: a store may also give rejects whose text does not match it. */
  readonly mayMatch?: string;
  readonly limit?: number | undefined;
}

export interface RejectsOfRun {
  readonly count: number;
  /** False if the run has no record in CTL, because it was held. */
  readonly committed: boolean;
}

/** ERR: the rejected records. */
export interface RejectStore {
  add(records: readonly RejectRecord[]): void;
  /** In order of run and line. */
  find(query: RejectQuery): Promise<RejectRecord[]>;
  /** Has an entry for each run that has such rejects. */
  byRun(filter?: RejectFilter): Promise<Map<number, RejectsOfRun>>;
  markReplayed(filter: RejectFilter, by: number): void;
  remove(filter: RejectFilter): void;
}
