import type { Transaction } from '@red/core';
import { lookupEncodedKeys } from '@red/surrogate-keys';
import { addKey } from '@red/surrogate-keys/internal';
import type { TableState } from '../model/records/privacy-records.js';
import type { Link } from '../model/records/records.js';
import type { RowLayout } from '../model/table/row-layout.js';
import { keyDomainOf } from '../model/table/stored-table.js';
import type { KeyHistory } from '../model/timeline/key-history.js';
import { noHistory } from '../model/timeline/key-history.js';
import type { FoundKey } from '../store/ports/edited-keys.js';
import type { Keys } from '../store/ports/history-store.js';
import type { Storage, TableStores } from '../store/stores.js';
import { noRow } from './check-effect.js';
import type { EditPlan, EditRequest } from './edit-request.js';
import type { NamedKeys } from './edit-statement.js';

/** A key as an edit finds it once it has the key's lock, with the table's state and the time just after that. */
export interface LockedKey extends FoundKey, StoredRows {
  readonly state: TableState;
  readonly now: string;
}

interface StoredRows extends KeyHistory {
  readonly links: readonly Link[];
}

const nothingStored: StoredRows = { ...noHistory, links: [] };

/** What the steps of one edit share. */
export interface EditScope {
  readonly tx: Transaction;
  readonly storage: Storage;
  readonly stores: TableStores;
  readonly layout: RowLayout;
  readonly request: EditRequest;
  readonly plan: EditPlan;
  readonly keys: NamedKeys;
  /** The stamp of `ifUnchangedSince`. */
  readonly since: string | undefined;
}

/** The order matters: the last stamp must include the edit that held the lock, and be read after this one is announced. */
export async function lockKey(scope: EditScope, key: string | number): Promise<LockedKey> {
  const {
    storage,
    stores,
    layout: { table },
  } = scope;
  const [found, now, state, rows] = await Promise.all([
    storage.editedKeys.lock(table.name, key),
    storage.clock.stamp([table.name], undefined),
    stores.control.state(),
    table.distributed ? undefined : readRows(scope, typeof key === 'string' ? key : [key]),
  ]);
  return {
    ...found,
    now,
    state,
    ...(rows ?? (found.bsk === undefined ? nothingStored : await readRows(scope, [found.bsk]))),
  };
}

/** Gives a new key its number. A key that was not found may also have been added meanwhile, or be stored as a digest. */
export async function withNumber(
  scope: EditScope,
  locked: LockedKey,
): Promise<LockedKey & { readonly bsk: number }> {
  const { tx, layout, request, plan, keys } = scope;
  if (locked.bsk !== undefined) return { ...locked, bsk: locked.bsk };
  const keyDomain = keyDomainOf(layout.table.name);
  if (request.kind === 'put' || request.isCorrection) {
    const { uid, isNew } = await addKey(tx, keyDomain, keys.own);
    // No other edit can use a key that this transaction has added.
    return { ...(isNew ? locked : await lockKey(scope, uid)), bsk: uid };
  }
  const [bsk] =
    locked.state.erasedTables.length > 0 ? await lookupEncodedKeys(tx, keyDomain, [keys.own]) : [];
  if (bsk === undefined) throw noRow(request, layout, plan);
  return { ...(await lockKey(scope, bsk)), bsk };
}

/**
 * The date from which the rule needs older statements and full runs. The usual edit ranks above all that is stored, so
 * it needs none, however many there are.
 */
export function rivalsSince({ layout, request, plan }: EditScope): string | undefined {
  if (request.kind === 'put' && layout.earlier?.lacksColumns) return layout.time.beginning;
  return plan.mode === 'delta' ? plan.rankDate : undefined;
}

async function readRows(scope: EditScope, key: Keys): Promise<StoredRows> {
  const { stores, layout, request, plan, keys, since } = scope;
  const { domain } = request;
  const rivals = rivalsSince(scope);
  const [versions, stored, links] = await Promise.all([
    stores.history.versions(domain, key, since ? layout.time.beginning : plan.from, since),
    rivals ? stores.history.storedStatements(domain, key, rivals) : new Map(),
    keys.parents.length > 0 ? stores.links.of(key) : [],
  ]);
  return { versions: [...versions.values()].flat(), storedStatements: [...stored.values()].flat(), links };
}
