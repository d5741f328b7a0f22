import { type SqlTransaction, sql } from '@red/core';
import { allowLateAwait } from '@red/core/internal';
import { type DomainDefinition, maxUidOf } from '../model/domain-definition.js';
import { numberKeys } from '../model/number-keys.js';
import { indexMap, markUnfinished } from './domain-catalogue.js';
import { copyRows, domainObjects } from './map-table.js';
import { PackedKeys } from './packed-keys.js';

const maxKeys = 2_000_000;
const maxCharacters = 64_000_000;
/** How far the sequence is moved ahead. A rollback leaves those numbers unused. */
const batchesAhead = 16;
const maxAhead = 500_000;

/**
 * Writes the first keys of a domain, into a table without indexes. Building those at the end is several times cheaper
 * than maintaining them. Until then all keys of the domain are in memory, so nothing has to be looked up.
 */
export class FirstFill {
  readonly uidByKey = new PackedKeys();
  /** The value that the sequence was last asked to take, and the last one that it is known to have. */
  #requested = 0;
  #confirmed = 0;
  #confirmation: Promise<unknown> = Promise.resolve();

  private constructor(
    private readonly tx: SqlTransaction,
    private readonly domain: DomainDefinition,
    private lastUid: number,
  ) {}

  static async start(tx: SqlTransaction, domain: DomainDefinition): Promise<FirstFill> {
    void markUnfinished(tx, domain.name);
    const [sequence] = await tx.query(
      sql`select last_value from ${domainObjects(tx.db, domain.name).sequence}`,
    );
    return new FirstFill(tx, domain, Number(sequence?.last_value));
  }

  get full(): boolean {
    return this.uidByKey.size >= maxKeys || this.uidByKey.characters >= maxCharacters;
  }

  async resolve(keys: readonly string[]): Promise<number[]> {
    const before = this.lastUid;
    this.uidByKey.prefetch(keys);
    const { uids, added } = numberKeys(this.domain, keys, this.uidByKey, before);
    this.lastUid += added.length;
    await this.#reserve(added.length);
    copyRows(this.tx, this.domain, added, (index) => before + index + 1);
    return uids;
  }

  finish(): Promise<void> {
    // Moving back frees the numbers that were reserved and never handed out.
    this.#moveSequence(this.lastUid);
    return indexMap(this.tx, this.domain);
  }

  /**
   * A UID is handed out only after the sequence has passed it, so that a rollback cannot free it. The sequence is
   * moved early, so the writer seldom has to wait.
   */
  async #reserve(batchSize: number): Promise<void> {
    const { lastUid } = this;
    if (lastUid > this.#confirmed) await this.#confirmation;
    const ahead = Math.max(batchSize * batchesAhead, Math.min(this.uidByKey.size, maxAhead));
    if (lastUid + ahead / 2 > this.#requested)
      this.#moveSequence(Math.min(lastUid + ahead, maxUidOf(this.domain)));
    if (lastUid > this.#confirmed) await this.#confirmation;
  }

  #moveSequence(uid: number): void {
    this.#requested = uid;
    const { sequenceClass } = domainObjects(this.tx.db, this.domain.name);
    const moved = this.tx.query(sql`select setval(${sequenceClass}, ${uid})`);
    this.#confirmation = allowLateAwait(
      moved.then(() => {
        this.#confirmed = uid;
      }),
    );
  }
}
