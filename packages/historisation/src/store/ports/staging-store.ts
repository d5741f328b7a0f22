import type { PlacedStaged, RecordPlace } from '../../model/records/privacy-records.js';
import type { StagedRecord } from '../../model/records/records.js';

/** The conditions that staged records and rejects have in common. */
export interface PlaceFilter {
  readonly runs?: readonly number[] | undefined;
  readonly places?: readonly RecordPlace[];
}

/** Selects the staged records that meet all the conditions that are set. */
export interface StagedFilter extends PlaceFilter {
  /** A hint: no selected record has a higher line. */
  readonly lastLine?: number | undefined;
  readonly keys?: readonly number[];
  readonly except?: readonly RecordPlace[];
  /** Records that have one of these among their `mentions`, or that have any at all. */
  readonly mentions?: readonly string[] | 'any';
  /** Records that have a key, and that no version or stored statement names as the source of its row. */
  readonly withoutStoredRow?: true;
  /** Only the records that are shown from history, or only the others. Rejected records are never shown. */
  readonly shown?: boolean;
}

/** TSA: the delivered records, as text. */
export interface StagingStore {
  /**
   * True if a record need not be added where it opened exactly one version, and its run's `template` writes it from
   * that version's row. The store then finds it in history.
   */
  readonly showsHistory: boolean;
  add(run: number, records: readonly StagedRecord[]): void;
  /** In order of run and line. */
  find(filter: StagedFilter): Promise<PlacedStaged[]>;
  count(filter: StagedFilter): Promise<number>;
  remove(filter: StagedFilter): void;
  /** The two in one pass over the table. */
  removeAndCount(filter: StagedFilter): Promise<number>;

  /** The runs that have records which are shown from history. */
  runsShown(): Promise<number[]>;
  /** Stores all records that are shown from history, and shows none from now on. */
  storeAllShown(): void;
  /** Stores the run's shown records of these keys, before their versions change. Call `stopShowing` afterwards. */
  storeShown(run: number, keys: readonly number[]): void;
  /** From now on, no version of these keys counts as a record of the run. */
  stopShowing(run: number, keys: readonly number[]): void;
}
