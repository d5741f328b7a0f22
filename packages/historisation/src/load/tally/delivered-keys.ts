import { KeySet } from './key-set.js';

/** The keys for which a delivery has records. */
export class DeliveredKeys {
  readonly all: KeySet = new KeySet();
  /** The keys that are classified only after a second reading of the delivery. */
  readonly postponed: KeySet = new KeySet();

  /** Says whether the key is new. If not, it is postponed, since all records of a key must be classified together. */
  add(bsk: number): boolean {
    if (this.all.add(bsk)) return true;
    this.postponed.add(bsk);
    return false;
  }
}
