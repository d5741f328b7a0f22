import type { Column, Transaction } from '@red/core';
import { isStorable, parseJson } from '@red/core/internal';
import { forgetUnmatched } from '@red/registry/internal';
import { removeRejects, replaceRejects } from '../../history/stored-rejects.js';
import { actionOf, applies, type Hit, isSubject } from '../../model/privacy/scrub-row.js';
import type { RejectRecord } from '../../model/records/records.js';
import { detachReject } from './detach-reject.js';
import { identifiersOfReject } from './identifiers.js';
import type { JudgedKey } from './judge-keys.js';
import { judgeRejects } from './judge-rejects.js';
import type { TableErasure } from './table-erasure.js';

/** A rejected or staged record that was a subject's. */
export interface RemovedRecord {
  readonly bsk: number | undefined;
  readonly hit: Hit;
  readonly ragged: boolean;
}

/** Removes the rejects that are a subject's, and takes the subject's key from other people's. Gives the first. */
export async function eraseRejects(
  { screen, stores, counts, identifiers }: TableErasure,
  keys: readonly JudgedKey[],
  rejects: readonly RejectRecord[],
): Promise<RemovedRecord[]> {
  const { table } = screen.layout;
  const holdsSubject = (hit: Hit): boolean =>
    applies(table.name, hit) && (!!hit.link || isSubject(hit.erased));
  const inKey = new Map<unknown, Hit | undefined>(
    keys.map(({ bsk, key }) => [bsk, key?.hits.find(holdsSubject)]),
  );
  const detached: RejectRecord[] = [];
  const removed = new Map<RejectRecord, Hit>();
  for (const { reject, mentioned, byKey } of await judgeRejects(screen, keys, rejects)) {
    const left = inKey.get(reject.bsk) ? undefined : detachReject(table, reject, mentioned);
    const hit = [...mentioned.values()][0] ?? inKey.get(reject.bsk) ?? byKey;
    if (left) detached.push(left);
    else if (hit) removed.set(reject, hit);
  }

  counts.rejects += detached.length + removed.size;
  replaceRejects(stores, detached);
  removeRejects(stores, [...removed.keys()]);
  if (removed.size === 0) return [];

  for (const [reject, hit] of removed)
    if (actionOf(table.name, hit) !== 'detach') identifiers.push(...identifiersOfReject(table, reject));
  await forgetCodesOf(screen.ownership.tx, table.columns, [...removed.keys()].flatMap(valuesOf));
  return [...removed].map(([{ bsk, code }, hit]) => ({ bsk, hit, ragged: code === 'FIELD_COUNT' }));
}

export function valuesOf({ fields }: RejectRecord): unknown[] {
  return Object.values(parseJson(fields) as object);
}

/** The values of rejects may be on the work lists of unmatched codes too. */
export async function forgetCodesOf(
  tx: Transaction,
  columns: readonly Column[],
  values: readonly unknown[],
): Promise<void> {
  const storable = [...new Set(values.map(String))].filter(isStorable);
  for (const category of new Set(columns.flatMap(({ codes }) => codes ?? [])))
    await forgetUnmatched(tx, category, storable);
}
