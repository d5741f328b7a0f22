import { type SqlTransaction, sql } from '@red/core';
import type { TextRow } from '@red/core/internal';
import { type DomainDefinition, maxUidOf } from '../model/domain-definition.js';
import { withErased } from '../model/erased-keys.js';
import type { StoredSecret } from '../model/erasure-secret.js';
import { fillGaps } from '../model/fill-gaps.js';
import type { Found } from '../model/key-map.js';
import { keySizes } from '../model/key-sizes.js';
import { type KnownKeys, numberKeys } from '../model/number-keys.js';
import { keyLines } from '../packed/key-lines.js';
import { PackedKeys } from '../packed/packed-keys.js';
import { parseSecret, secretOf } from './domain-catalogue.js';
import { parseUids } from './indexed-reader.js';
import { copyRows, domainObjects, entryLines } from './map-table.js';
import { UidReserve } from './uid-reserve.js';

/** What Postgres holds of a domain. It stays true while the transaction has the domain's lock and writes nothing. */
export interface MapState {
  readonly bytes: number;
  readonly pages: number;
  readonly lastUid: number;
  readonly secret: StoredSecret | undefined;
}

export async function readMapState(tx: SqlTransaction, domain: string): Promise<MapState> {
  const { map, mapClass, sequence } = domainObjects(tx.db, domain);
  // Naming the table locks it until the transaction ends, so that no rewrite moves its rows to other pages.
  const [row] = await tx.query(sql`
    select pg_relation_size(${mapClass}::regclass) as bytes, current_setting('block_size') as page_bytes,
           last_value, ${secretOf(tx.db, domain)} as erasure, exists (select from ${map} limit 0)
    from ${sequence}`);
  const bytes = Number(row?.bytes);
  const pages = bytes / Number(row?.page_bytes);
  return { bytes, pages, lastUid: Number(row?.last_value), secret: parseSecret(row?.erasure) };
}

/**
 * All keys of a domain in the writer's memory, so that nothing has to be looked up. New keys are also sent to
 * Postgres. Close it before the map is written in any other way.
 */
export class MapInMemory {
  readonly #keys = new PackedKeys();
  readonly #reserve: UidReserve;
  readonly #secret: StoredSecret | undefined;

  /** It starts empty. */
  constructor(
    private readonly tx: SqlTransaction,
    private readonly domain: DomainDefinition,
    { lastUid, secret }: MapState,
  ) {
    const { sequenceClass } = domainObjects(tx.db, domain.name);
    this.#reserve = new UidReserve(tx, sequenceClass, maxUidOf(domain), lastUid);
    this.#secret = secret;
  }

  /** Reads the table's pages, as two long texts for each range of them. False if the keys do not fit. */
  async fetch(pages: number): Promise<boolean> {
    const { map } = domainObjects(this.tx.db, this.domain.name);
    const step = keySizes.pagesPerFetch;
    const ask = (first: number): Promise<TextRow[]> | undefined =>
      first < pages
        ? this.tx.query(sql`
            select string_agg(key, chr(10)) as keys, array_agg(uid) as uids from ${map}
            where ctid >= ${`(${first},0)`}::tid and ctid < ${`(${first + step},0)`}::tid`)
        : undefined;
    for (let first = 0, asked = ask(0); asked; first += step) {
      const answer = asked;
      // Postgres works on the next range while this one is entered.
      asked = ask(first + step);
      const [range] = await answer;
      const uids = parseUids(range?.uids?.slice(1, -1));
      if (!this.#keys.hasRoomFor(uids.length)) return false;
      this.#keys.setAll(keyLines(`${range?.keys}\n`, uids.length), uids);
    }
    return true;
  }

  async uidsOf(keys: readonly string[]): Promise<Found> {
    const find = async (names: readonly string[]): Promise<Found> => names.map(this.#known(names).get);
    const lookup = { db: this.tx.db, domain: this.domain.name, stored: this.#secret, writing: true, find };
    return withErased(keys, await find(keys), lookup);
  }

  /** Gives nothing, and numbers no key, if they might not fit. */
  async resolve(keys: readonly string[]): Promise<number[] | undefined> {
    if (!this.#keys.hasRoomFor(keys.length)) return undefined;
    if (!this.#secret) return this.#number(keys);
    return fillGaps(keys, await this.uidsOf(keys), (unknown) => this.#number(unknown));
  }

  /** Frees the numbers that were reserved and not used. */
  releaseUids(): void {
    this.#reserve.release();
  }

  close(): void {
    this.#keys.close();
  }

  async #number(keys: readonly string[]): Promise<number[]> {
    const before = this.#reserve.lastUid;
    const { uids, added } = numberKeys(this.domain, keys, this.#known(keys), before);
    const taken = this.#reserve.take(added.length);
    copyRows(this.tx, this.domain, added, (index) => before + index + 1);
    await taken;
    return uids;
  }

  #known(keys: readonly string[]): KnownKeys {
    const lines = keyLines(entryLines(keys), keys.length);
    return {
      get: (_, position) => this.#keys.get(lines, position),
      set: (_, uid, position) => this.#keys.set(lines, position, uid),
    };
  }
}
