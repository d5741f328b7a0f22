import type { Connection } from '../driver/driver.js';
import type { Holder } from '../pool/pool-usage.js';
import type { OutcomeHooks } from './outcome-hooks.js';

/** An open transaction in which RED's transactions run as parts: an application's, or one of RED's own. */
export interface Host<Lent = Connection> {
  /** The calls on all hosts with the same identity take turns. */
  readonly identity: object;
  /** How many parts enclose the transaction. */
  readonly depth: number;
  /** Set for RED's own transaction. RED does not see the end of any other. */
  readonly hooks?: OutcomeHooks;
  /** The client is known to be in a transaction: its object stands for one, or it has said so. */
  readonly isTransaction?: boolean;
  /** Runs `use` while the transaction sends nothing else, as far as the host can see to that. */
  lend<T>(borrower: Holder, use: (lent: Lent) => Promise<T>): Promise<T>;
}

/** Under this key RED's own transactions have their `Host`. It is registered, since both builds may be loaded. */
export const asHost: unique symbol = Symbol.for('@red/core/host');
