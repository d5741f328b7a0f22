import type { Fusion } from '../../model/records/records.js';
import type { StampedRun } from '../../model/timeline/key-history.js';

/** Which keys of a table were fused into others. */
export interface FusionStore {
  /**
   * As known at a stamp, or now if that is unset. `'ever'` includes the fusions that were reversed. With `keys`, only
   * those that have one of the keys on either side.
   */
  list(knownAt?: string, keys?: readonly number[]): Promise<(Fusion & { readonly openedRun: number })[]>;
  add(run: StampedRun, fusions: readonly Fusion[]): void;
  /** Ends the fusions of the run `reversed`. */
  close(reversed: number, by: StampedRun): void;
  /** Deletes the fusions of a run, or those that have one of these keys on either side. */
  remove(filter: { readonly run: number } | { readonly keys: readonly number[] }): void;
}
