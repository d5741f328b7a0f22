import { type SqlTransaction, sql } from '@red/core';
import { type DomainDefinition, maxUidOf } from '../model/domain-definition.js';
import { numberKeys } from '../model/number-keys.js';
import { copyRows } from './copy-rows.js';
import { indexMap, markUnfinished } from './domain-catalogue.js';
import { type DomainObjects, domainObjects } from './domain-objects.js';
import { PackedKeys } from './packed-keys.js';
import { Reservation } from './reservation.js';

const maxKeys = 2_000_000;
const maxCharacters = 64_000_000;

/**
 * Writes the first keys of a domain, into a table without indexes. Building those at the end is several times cheaper
 * than maintaining them. Until then all keys of the domain are in memory, so nothing has to be looked up.
 */
export class FirstFill {
  readonly uidByKey = new PackedKeys();
  readonly #tx: SqlTransaction;
  readonly #domain: DomainDefinition;
  readonly #objects: DomainObjects;
  readonly #reservation: Reservation;
  #lastUid = 0;

  private constructor(tx: SqlTransaction, domain: DomainDefinition) {
    this.#tx = tx;
    this.#domain = domain;
    this.#objects = domainObjects(tx.db, domain.name);
    this.#reservation = new Reservation(tx, this.#objects, maxUidOf(domain));
  }

  static async start(tx: SqlTransaction, domain: DomainDefinition): Promise<FirstFill> {
    const fill = new FirstFill(tx, domain);
    void markUnfinished(tx, domain.name);
    const [sequence] = await tx.query(sql`select last_value from ${fill.#objects.sequence}`);
    fill.#lastUid = Number(sequence?.last_value);
    return fill;
  }

  get full(): boolean {
    return this.uidByKey.size >= maxKeys || this.uidByKey.characters >= maxCharacters;
  }

  async resolve(keys: readonly string[]): Promise<number[]> {
    const before = this.#lastUid;
    this.uidByKey.prefetch(keys);
    const { uids, added } = numberKeys(this.#domain, keys, this.uidByKey, before);
    this.#lastUid += added.length;
    await this.#reservation.cover(this.#lastUid, added.length);
    copyRows(this.#tx, this.#domain, { keys: added, uidAt: (index) => before + index + 1 });
    return uids;
  }

  finish(): Promise<void> {
    this.#reservation.moveTo(this.#lastUid);
    return indexMap(this.#tx, this.#domain);
  }
}
