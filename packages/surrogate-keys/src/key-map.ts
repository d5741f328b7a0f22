import type { DomainDefinition } from './domain-definition.js';

/** A key in its stored form, with its UID. */
export type Mapping = readonly [key: string, uid: number];

/** Both ends included. */
export type UidRange = readonly [first: number, last: number];

export interface GeneratorState {
  readonly lastUid: number;
  /** What imports made it pass over. It has given out every other number up to the last. */
  readonly skipped: readonly UidRange[];
}

/** Answers come in the order of the questions. */
export interface KeyMapReader {
  uidsOf(keys: readonly string[]): Promise<(number | undefined)[]>;
  /** The key that each UID was first given to, never an alias. */
  keysOf(uids: readonly number[]): Promise<(string | undefined)[]>;
}

/**
 * What the package needs from storage: one domain, within one transaction. Whoever writes holds the domain's lock,
 * makes one call at a time, and calls `finish` before the commit.
 */
export interface KeyMap extends KeyMapReader {
  readonly domain: DomainDefinition;
  resolve(keys: readonly string[]): Promise<number[]>;
  generator(): Promise<GeneratorState>;
  /** Moves the generator past a range that starts at its next number. A rollback undoes this. */
  skip(range: UidRange): Promise<void>;
  /** Adds unknown keys with unused UIDs that the generator has skipped. */
  addMappings(mappings: readonly Mapping[]): Promise<void>;
  /** Adds an unknown key as a further name for a UID in use. */
  addAlias(alias: Mapping): Promise<void>;
  finish(): Promise<void>;
}
