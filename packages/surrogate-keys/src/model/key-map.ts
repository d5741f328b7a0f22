import type { Fragment } from '@red/core';
import type { DomainDefinition } from './domain-definition.js';
import type { StoredSecret } from './erasure-secret.js';

/** A key in its stored form, with its UID. */
export type Mapping = readonly [key: string, uid: number];

/** Both ends included. */
export type UidRange = readonly [first: number, last: number];

/** For each key that was asked for, its UID if it has one. */
export type Found = (number | undefined)[];

export interface AddedKey {
  readonly uid: number;
  /** False if the key had its UID already, perhaps from a transaction that has just committed. */
  readonly isNew: boolean;
}

export interface GeneratorState {
  readonly lastUid: number;
  /** The ranges that imports skipped. Every other number up to `lastUid` has been given out. */
  readonly skipped: readonly UidRange[];
}

/** Answers come in the order of the questions. */
export interface KeyMapReader {
  uidsOf(keys: readonly string[]): Promise<Found>;
  /** The key that each UID was first given to, never an alias. */
  keysOf(uids: readonly number[]): Promise<(string | undefined)[]>;
}

/**
 * The storage port: one domain, within one transaction. A writer holds the domain's lock, makes one call at a time,
 * and calls `finish` before the commit.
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
  /** Also forgets the keys that are held in memory. The map may be used again afterwards. */
  finish(): Promise<void>;
}

/** The storage port for erasure. The names of a UID are its natural key, its aliases and the digests of erased ones. */
export interface KeyNames {
  /** The map's table, where there is one. */
  readonly relation?: Fragment;
  /** The names of each UID, the natural key first. */
  of(uids: readonly number[]): Promise<Map<number, string[]>>;
  all(): Promise<number[]>;
  /** The UIDs with a name whose fields at these positions are one of `parts`. */
  withParts(positions: readonly number[], parts: readonly string[]): Promise<number[]>;
  /** The names that equal one of these, apart from the case of their letters. It reads all keys. */
  inAnyCase(names: readonly string[]): Promise<string[]>;
  /** Replaces all names of these UIDs. With a `secret`, an unknown key is from now on also looked up by its digest. */
  replace(names: ReadonlyMap<number, readonly string[]>, secret: StoredSecret | undefined): Promise<void>;
}
