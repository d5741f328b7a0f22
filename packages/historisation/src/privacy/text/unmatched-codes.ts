import type { Column, Transaction } from '@red/core';
import { isStorable, parseJson } from '@red/core/internal';
import { forgetUnmatched } from '@red/registry/internal';
import type { RejectRecord } from '../../model/records/records.js';

export function valuesOfReject({ fields }: RejectRecord): unknown[] {
  return Object.values(parseJson(fields) as object);
}

/** Removes the values of deleted rejects from the lists of unmatched codes, where they may have been noted too. */
export async function forgetUnmatchedCodes(
  tx: Transaction,
  columns: readonly Column[],
  values: readonly unknown[],
): Promise<void> {
  const storable = [...new Set(values.map(String))].filter(isStorable);
  for (const category of new Set(columns.flatMap(({ codes }) => codes ?? [])))
    await forgetUnmatched(tx, category, storable);
}
