import type { Link, NewLink } from '../../model/records/records.js';
import type { Keys } from './history-store.js';

/** HT: the parents that each key has ever referred to. */
export interface LinkStore {
  of(keys: Keys): Promise<Link[]>;
  /** The keys that have a link to one of these parents, in order. */
  referring(reference: string, parents: readonly number[]): Promise<number[]>;
  add(links: readonly NewLink[]): void;
  remove(keys: readonly number[]): void;
  /** Removes just these links, which are not blank. */
  removeEach(links: readonly Link[]): void;
  /** Indexes the links by parent after a change of references. After a first load, `buildIndexes` does that. */
  indexParents(): void;
}
